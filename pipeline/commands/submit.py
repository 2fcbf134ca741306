"""Queues on Slurm what a stage still needs, and returns."""

from argparse import ArgumentParser, Namespace

from models.errors import UserError
from pipeline.command import Command
from pipeline.commands import add_settings, given_settings
from pipeline.luigi_setup import stage_classes
from pipeline.slurm.scripts import Cluster
from pipeline.slurm.submit import submit
from tasks.core.flags import SWITCH


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("stage", nargs="?", default="RunAll", help="Default: RunAll.")
    parser.add_argument(
        "--workdir", default="", help="The folder for the results, which every node must see."
    )
    parser.add_argument("--only", metavar="VIDEO", help="Narrows a per-video stage to this video.")
    parser.add_argument(
        "--force", nargs="?", const="true", default="false", choices=SWITCH, help="Redoes the stage."
    )
    parser.add_argument("--dry-run", action="store_true", help="Prints the jobs; writes and queues nothing.")
    parser.add_argument("--preset", default="", metavar="NAME", help="`paper` or `default`.")
    slurm = parser.add_argument_group("Slurm")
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
    add_settings(parser)


def run(args: Namespace) -> None:
    if args.stage not in stage_classes():
        raise UserError(f"{args.stage} is not a stage; choose one of {', '.join(sorted(stage_classes()))}.")
    gpus = "" if args.gpus == "0" else args.gpus
    if args.gpu_partition and not gpus:
        raise UserError("--gpu-partition is for the jobs that get a GPU; add --gpus 1.")
    if stray := [option for option in args.sbatch if not option.startswith("-")]:
        raise UserError(f'--sbatch cannot be "{stray[0]}"; write one whole option, as in --sbatch=--qos=low.')
    parameters = {
        "workdir": args.workdir,
        "only": args.only,
        "preset": args.preset,
        "force": SWITCH[args.force],
    }
    command = Command.parse(
        stage_classes()[args.stage], parameters | given_settings(args), cluster_gpus=bool(gpus)
    )
    submit(
        command,
        Cluster(args.partition, args.gpu_partition, args.account, gpus, args.time, args.sbatch),
        args.dry_run,
    )
