"""The egopass command. Each subcommand imports what it needs, so that the others start quickly."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from models.errors import UserError
from pipeline.planning import stored_plan
from pipeline.status import status
from storage.errors import explaining_os_errors


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`.\n")


def _status(args: argparse.Namespace) -> None:
    """Each stage of a work folder: done, stale or missing, and why."""
    print(status(stored_plan(args.workdir)))


def _show(args: argparse.Namespace) -> None:
    """The layout, provenance and counts of an HDF5 file."""
    from pipeline.show import describe, draw

    print(describe(args.file))
    if args.png is not None:
        png = Path(args.png or f"{args.file.stem}.png")
        if png.suffix.lower() != ".png":
            raise UserError(f"--png writes a picture, and {png} does not end in .png; name another file.")
        draw(args.file, png)
        print(f"\nDrew {png}")


def parser() -> Parser:
    root = Parser(prog="egopass", description="To train, run: luigi --module pipeline RunAll --help")
    root.add_argument("--version", action="version", version=f"egopass {version('egopass')}")
    commands = root.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], None]) -> Parser:
        added = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        added.set_defaults(run=run)
        return added

    command("status", _status).add_argument("workdir")

    show = command("show", _show)
    show.add_argument("file", type=Path)
    show.add_argument("--png", nargs="?", const="", help="Draws a contact sheet, by default in this folder.")
    return root


def main(arguments: Sequence[str] | None = None) -> None:
    args = parser().parse_args(arguments)
    try:
        with explaining_os_errors(Path.cwd()):
            args.run(args)
    except UserError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
