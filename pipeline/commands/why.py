"""What the person in a picture is doing, and why: the best few sentences."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from models.errors import UnreadableSource, UserError
from pipeline.commands import add_settings
from storage.core.workdir import read_remembered
from storage.video.pictures import read_picture
from tasks.why_reading import explain

MAX_READINGS = 1000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("picture", type=Path)
    parser.add_argument("--top", type=int, default=5, metavar="K", help="How many sentences. Default: 5.")
    parser.add_argument("--workdir", type=Path, help="RunWhy's folder. Default: the built-in vocabulary.")
    add_settings(parser, ["models"])


def run(args: Namespace) -> None:
    if not 1 <= args.top <= MAX_READINGS:
        raise UserError(f"--top cannot be {args.top}; write a whole number from 1 to {MAX_READINGS}.")
    if not args.picture.is_file():
        raise UserError(f"{args.picture} is not a file; name a picture.")
    try:
        pixels = read_picture(args.picture)
    except UnreadableSource as error:
        raise UserError(f"{error}.") from error
    remembered = read_remembered(args.workdir.resolve()) if args.workdir else None
    models = args.models or (remembered or {}).get("models", "")
    for place, reading in enumerate(explain(pixels, k=args.top, workdir=args.workdir, models=models), 1):
        print(f"{place}. {reading.sentence}")
