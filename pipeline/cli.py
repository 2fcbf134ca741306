"""The egopass command. Each subcommand imports what it needs, so that the others start quickly."""

import argparse
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from models.errors import UserError
from pipeline.commands.status import status
from pipeline.planning import stored_plan
from pipeline.settings import FIELDS, flag
from pipeline.unattended_cli import add_commands
from storage.core.errors import explaining_os_errors

# A model finds people as its training did, unless these say otherwise.
PEOPLE_FLAGS = (
    "models",
    "detector",
    "keypoints",
    "mmdet_model",
    "mmdet_checkpoint",
    "mmpose_model",
    "mmpose_checkpoint",
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`.\n")


def _status(args: argparse.Namespace) -> None:
    """Each stage of a work folder: done, stale or missing, and why."""
    from pipeline.slurm.overview import overview

    plan = stored_plan(args.workdir)
    print(status(plan), *overview(plan.workdir), sep="\n")


def _show(args: argparse.Namespace) -> None:
    """The layout, provenance and counts of an HDF5 file."""
    from pipeline.commands.show import describe, draw

    print(describe(args.file))
    if args.png is not None:
        png = Path(args.png or f"{args.file.stem}.png")
        if png.suffix.lower() != ".png":
            raise UserError(f"--png writes a picture, and {png} does not end in .png; name another file.")
        draw(args.file, png)
        print(f"\nDrew {png}")


def _predict(args: argparse.Namespace) -> None:
    """Whom the wearer will pass to, in videos or pictures: a table, maps and an overlay."""
    from pipeline.commands.predict import gather, predict, reader
    from pipeline.predictor import Predictor

    if not 1 <= args.fps <= 240:
        raise UserError(f"--fps cannot be {args.fps:g}; write a number from 1 to 240.")
    sources = gather(args.inputs)
    flags = {name: value for name in PEOPLE_FLAGS if (value := getattr(args, name)) is not None}
    predictor = Predictor(args.model, args.device, **flags)
    why = (
        None if args.why is None else reader(Path(args.why) if args.why else None, predictor.settings.models)
    )
    predict(predictor, sources, args.out, args.fps, why)


def _label(args: argparse.Namespace) -> None:
    """Writes a page on which to label passes, or the page of the human study."""
    from pipeline.commands.label import label_page, study_page

    (study_page if args.study else label_page)(args.path, args.out, args.labels)


def _export(args: argparse.Namespace) -> None:
    """Writes the student as ONNX, with its preprocessing inside."""
    from models.student.export import onnx_bytes
    from storage.core.atomic import write_if_changed
    from tasks.core.devices import Machine, cores
    from tasks.student.train import find_model, load_student

    model = find_model(args.model)
    out = args.out or model.with_suffix(".onnx")
    if out.suffix.lower() != ".onnx":
        raise UserError(f"{out} does not end in .onnx; give --out a file such as model.onnx.")
    write_if_changed(out, onnx_bytes(load_student(model, Machine("cpu", cores()))))
    print(f"Wrote {out}")


def _why(args: argparse.Namespace) -> None:
    """What the person in a picture is doing, and why: the best few sentences."""
    from pipeline.why import why_text

    print(why_text(args.picture, args.top, args.workdir, args.models))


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

    predict = command("predict", _predict)
    predict.add_argument("model", type=Path, help="A work folder, or a model.safetensors.")
    predict.add_argument("inputs", type=Path, nargs="+", help="Videos, pictures, or folders of them.")
    predict.add_argument("--out", type=Path, default=Path("predictions"), help="Default: predictions.")
    predict.add_argument(
        "--fps", type=float, default=1.0, help="Frames a second that the networks see. Default: 1."
    )
    predict.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
    predict.add_argument(
        "--why",
        nargs="?",
        const="",
        metavar="WORKDIR",
        help="Adds what the chosen player is doing and why, by RunWhy's model or the built-in vocabulary.",
    )
    for name in PEOPLE_FLAGS:
        predict.add_argument(flag(name), help=FIELDS[name].metadata["help"])

    label = command("label", _label)
    label.add_argument("path", type=Path, help="A folder of videos or pictures, one video, or a work folder.")
    label.add_argument("--out", type=Path, help="Default: label in the work folder, or else runs/label.")
    label.add_argument("--labels", type=Path, help="Labels to go on from. Default: the work folder's.")
    label.add_argument("--study", action="store_true", help="Shows the test frames to a participant instead.")

    export = command("export", _export)
    export.add_argument("model", type=Path, help="A work folder, or a model.safetensors.")
    export.add_argument("--out", type=Path, help="Default: model.onnx, beside the model.")

    why = command("why", _why)
    why.add_argument("picture", type=Path)
    why.add_argument("--top", type=int, default=5, metavar="K", help="How many sentences. Default: 5.")
    why.add_argument("--workdir", type=Path, help="RunWhy's folder. Default: the built-in vocabulary.")
    why.add_argument("--models", default="", help=FIELDS["models"].metadata["help"])

    add_commands(command)
    return root


def main(arguments: Sequence[str] | None = None) -> None:
    args = parser().parse_args(arguments)
    try:
        with explaining_os_errors(Path.cwd()):
            args.run(args)
    except UserError as error:
        sys.exit(str(error))
    except BrokenPipeError:  # as after `| head`
        sys.exit(141)
    except KeyboardInterrupt:
        sys.exit(130)
