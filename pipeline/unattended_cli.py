"""The flags of egopass submit, fetch and clean."""

import argparse
from collections.abc import Callable
from pathlib import Path

from models.errors import UserError
from pipeline.goal import goals
from pipeline.planning import Request
from pipeline.settings import FIELDS, SWITCH, flag, help_text

AddCommand = Callable[[str, Callable[[argparse.Namespace], None]], argparse.ArgumentParser]


def _submit(args: argparse.Namespace) -> None:
    """Queues on Slurm what a goal still needs, and returns."""
    from pipeline.slurm.scripts import Cluster
    from pipeline.slurm.submit import submit

    if args.goal not in goals():
        raise UserError(f"{args.goal} is not a goal; choose one of {', '.join(goals())}.")
    gpus = "" if args.gpus == "0" else args.gpus
    if args.gpu_partition and not gpus:
        raise UserError("--gpu-partition is for the jobs that get a GPU; add --gpus 1.")
    if stray := [option for option in args.sbatch if not option.startswith("-")]:
        raise UserError(f'--sbatch cannot be "{stray[0]}"; write one whole option, as in --sbatch=--qos=low.')
    cluster = Cluster(args.partition, args.gpu_partition, args.account, gpus, args.time, args.sbatch)
    request = Request(args.workdir, _flags(args), args.preset, on_gpu=bool(gpus))
    submit(goals()[args.goal], request, args.only, SWITCH[args.force], cluster, args.dry_run)


def _fetch(args: argparse.Namespace) -> None:
    """Gets, checks and prepares the models of a run, which then needs no network."""
    from pipeline.commands.fetch import fetch

    fetch(args.workdir, _flags(args), args.preset, args.why, args.experiments)


def _clean(args: argparse.Namespace) -> None:
    """Lists the files that the current settings no longer use, and on request removes them."""
    from pipeline.commands.clean import clean

    print(clean(args.workdir, args.remove))


def _flags(args: argparse.Namespace) -> dict[str, object]:
    return {name: value for name in FIELDS if (value := getattr(args, name)) is not None}


def _add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings, as for luigi")
    group.add_argument("--preset", default="", metavar="NAME", help="`paper` or `default`.")
    for name, field in FIELDS.items():
        group.add_argument(flag(name), metavar="VALUE", help=help_text(field).replace("%", "%%"))


def add_commands(command: AddCommand) -> None:
    submit = command("submit", _submit)
    submit.add_argument("goal", nargs="?", default="RunAll", help="Default: RunAll.")
    submit.add_argument(
        "--workdir", default="", help="The folder for the results, which every node must see."
    )
    submit.add_argument("--only", metavar="VIDEO", help="Narrows a per-video stage to this video.")
    submit.add_argument(
        "--force", nargs="?", const="true", default="false", choices=SWITCH, help="Redoes the stage."
    )
    submit.add_argument("--dry-run", action="store_true", help="Prints the jobs; writes and queues nothing.")
    slurm = submit.add_argument_group("Slurm")
    slurm.add_argument("--partition", default="", metavar="NAME")
    slurm.add_argument("--account", default="", metavar="NAME")
    slurm.add_argument(
        "--gpus", default="", metavar="[TYPE:]1", help="Gives a GPU to the stages that can use one."
    )
    slurm.add_argument("--gpu-partition", default="", metavar="NAME", help="For those stages' jobs.")
    slurm.add_argument("--time", default="", help="Each job's limit, at which it saves and is queued again.")
    slurm.add_argument(
        "--sbatch",
        action="append",
        default=[],
        metavar="OPTION",
        help="One more option for every job, as in --sbatch=--qos=low. It may be repeated.",
    )
    _add_settings(submit)

    fetch = command("fetch", _fetch)
    fetch.add_argument("workdir", nargs="?", type=Path, help="A work folder whose settings name the models.")
    fetch.add_argument("--why", action="store_true", help="Also the models of RunWhy.")
    fetch.add_argument("--experiments", action="store_true", help="Also the models of RunExperiments.")
    _add_settings(fetch)

    clean = command("clean", _clean)
    clean.add_argument("workdir")
    clean.add_argument("--remove", action="store_true", help="Removes them.")
