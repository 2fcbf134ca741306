"""The egopass command. Each subcommand is a module of pipeline.commands, with add_arguments() and run()."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from models.errors import UserError
from pipeline.luigi_setup import Once
from storage.core.errors import explaining_os_errors

COMMANDS = ("status", "show", "compare", "predict", "label", "export", "why", "submit", "fetch", "clean")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`.\n")


def parser(names: Sequence[str]) -> Parser:
    root = Parser(prog="egopass", description="To train, run: luigi --module pipeline RunAll --help")
    root.add_argument("--version", action="version", version=f"egopass {version('egopass')}")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for name in names:
        module = import_module(f"pipeline.commands.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.register("action", None, Once)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return root


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Only the chosen command is imported, so that it starts quickly.
    args = parser([name for name in COMMANDS if name in arguments[:1]] or COMMANDS).parse_args(arguments)
    try:
        with explaining_os_errors(Path.cwd()):
            args.run(args)
    except UserError as error:
        sys.exit(str(error))
    except BrokenPipeError:  # as after `| head`
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
