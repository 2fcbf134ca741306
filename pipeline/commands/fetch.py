"""Gets, checks and prepares the models of a run, which then needs no network."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.records import WHOLE, Label, Source
from models.settings import Settings
from models.split import Split
from pipeline.commands import add_settings, given_settings
from pipeline.goals import RunAll, RunExperiments, RunWhy
from storage.core.downloads import CONVERTED_FOLDER
from storage.core.model_files import HubModel
from storage.labels.why_table import WhyTable
from tasks import networks
from tasks.core.devices import cores
from tasks.core.flags import check_paths, resolve
from tasks.core.graph import prepare, walk
from tasks.core.project import Project, check_is_workdir
from tasks.core.stage import Stage


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("workdir", nargs="?", type=Path, help="A work folder whose settings name the models.")
    parser.add_argument("--why", action="store_true", help="Also the models of RunWhy.")
    parser.add_argument("--experiments", action="store_true", help="Also the models of RunExperiments.")
    parser.add_argument("--preset", default="", metavar="NAME", help="`paper` or `default`.")
    add_settings(parser)


def run(args: Namespace) -> None:
    if args.workdir:
        check_is_workdir(args.workdir)
    settings = resolve(
        given_settings(args), args.preset, args.workdir and args.workdir.expanduser().resolve()
    )
    # The machine with the network may not see the footage.
    check_paths(replace(settings, videos="", labels="", video_table="", study="", poses="", models=""))
    only_why = bool(args.workdir and settings.labels and not settings.videos)
    wanted = {
        RunAll: not only_why,
        RunExperiments: args.experiments and not only_why,
        RunWhy: args.why or only_why,
    }
    stages = walk(_standing_in(goal, settings) for goal, is_wanted in wanted.items() if is_wanted)
    files = {model.id: model for stage in stages for model in stage.model_files().values()}
    if settings.models:
        (Path(settings.models) / CONVERTED_FOLDER).mkdir(parents=True, exist_ok=True)
    for model in files.values():
        if settings.models:
            model.fill_models_folder()
        if isinstance(model, HubModel):
            print(f"{model.name}: {model.fetch()}", flush=True)
    prepare(stages)
    if not only_why:
        _convert(settings, needs_detector=any("detector_weights" in each.model_files() for each in stages))
    with_flag = f" with --models {settings.models}" if settings.models else ""
    print(f"The models are ready: a run{with_flag} needs no network.")


def _standing_in(goal: type[Stage], settings: Settings) -> Stage:
    """The goal on made-up footage, since which models it needs does not depend on the footage."""
    sources = [Source(name, Path(name), name) for name in ("train", "test")]
    labels = [Label(source.name, 0.0, (0, 0, 1, 1)) for source in sources]
    split, table = Split({"train": WHOLE}, {"test": WHOLE}, ""), WhyTable([], [], [], "")
    return goal(
        project=Project(Path(), settings, False, sources, labels, split, why_table=table), device="cpu"
    )


def _convert(settings: Settings, needs_detector: bool) -> None:
    """Loading the networks makes their OpenVINO form, and a blank frame shows that the detector works."""
    networks.candidates(settings, "cpu", cores())
    if needs_detector:
        networks.detector(settings, "cpu", cores())([np.zeros((360, 640, 3), np.uint8)])
