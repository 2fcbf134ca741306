"""egopass fetch: gets, checks and prepares a run's models, so that the run needs no network."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.errors import UserError
from models.evaluation.experiments import rows
from models.settings import DINO, Settings
from pipeline.settings import check_paths, resolve
from storage.core.atomic import atomic_path
from storage.core.downloads import CONVERTED_FOLDER, HUB_FILES, blazepose_file, hub_folder
from storage.core.hashing import sha256
from storage.core.workdir import SETTINGS_FILE, read_remembered
from tasks import networks
from tasks.core.devices import cores
from tasks.pretrained import fetch_people_models, mmdet_files, mmpose_files
from tasks.student.starting import hub_name
from tasks.student.train import TrainStudent
from tasks.why.networks import GPT2, SIGLIP


def fetch(
    workdir: Path | None, flags: Mapping[str, object], preset: str, why: bool, experiments: bool = False
) -> None:
    settings = _settings(workdir, flags, preset)
    # Only RunWhy's work folders have labels and no videos.
    only_why = bool(workdir and settings.labels and not settings.videos)
    students = [settings, *(row.settings for row in rows(settings) if experiments)]
    if any(each.teacher == "hindsight" for each in students):
        settings = replace(settings, poses="")  # FindPasses needs the detector
    names = ([] if only_why else _hub_names(settings, students)) + ([SIGLIP, GPT2] if why or only_why else [])
    names = [name for name in names if not Path(name).is_absolute()]
    if settings.models:
        _fill(settings, names, with_files=not only_why)
    for name in names:
        print(f"{name}: {hub_folder(name, settings.models)}", flush=True)
    if not only_why:
        fetch_people_models(settings)
        TrainStudent.fetch_models(settings)
        _convert(settings)
    with_flag = f" with --models {settings.models}" if settings.models else ""
    print(f"The models are ready: a run{with_flag} needs no network.")


def _settings(workdir: Path | None, flags: Mapping[str, object], preset: str) -> Settings:
    remembered = read_remembered(workdir.expanduser().resolve()) if workdir else {}
    if remembered is None:
        raise UserError(f"{workdir} is not a work folder, since it has no {SETTINGS_FILE}; check its name.")
    settings = resolve(flags, preset, remembered, (workdir or Path()) / SETTINGS_FILE)
    # The machine with the network may not see the footage.
    check_paths(replace(settings, videos="", labels="", study="", poses="", models=""))
    return settings


def _hub_names(settings: Settings, students: list[Settings]) -> list[str]:
    detectors = [] if settings.poses or settings.detector == "mmdet" else [settings.detector]
    return list(dict.fromkeys([*detectors, DINO, *map(hub_name, students)]))


def _fill(settings: Settings, hub_names: list[str], with_files: bool) -> None:
    """Copies from the cache what the folder lacks, or holds damaged."""
    folder = Path(settings.models)
    (folder / CONVERTED_FOLDER).mkdir(parents=True, exist_ok=True)
    for name in hub_names:
        if not _holds(name, settings.models):
            cached = hub_folder(name)
            # The weights come last, so a folder that has them is whole.
            files = {path for pattern in HUB_FILES for path in cached.glob(pattern)}
            for path in sorted(files, key=lambda path: (path.suffix == ".safetensors", path)):
                _copy(path, folder / name / path.name)
    if with_files and not settings.poses:
        for path in _lacking_files(settings):
            _copy(path, folder / path.name)


def _holds(name: str, models: str) -> bool:
    try:
        folder = hub_folder(name, models)
    except UserError:
        return False
    shards = [path.stem.rpartition("-of-")[2] for path in folder.glob("model-*-of-*.safetensors")]
    return (folder / "model.safetensors").exists() or bool(shards and len(shards) == int(shards[0]))


def _lacking_files(settings: Settings) -> list[Path]:
    """The cached copies of the models that are a single file."""

    def blazepose_files(some: Settings) -> tuple[Path]:
        return (blazepose_file(some.models),)

    detector = [mmdet_files] if settings.detector == "mmdet" else []
    lacking = []
    for files in (*detector, mmpose_files if settings.keypoints == "mmpose" else blazepose_files):
        try:
            files(settings)
        except UserError:
            lacking.append(files(replace(settings, models=""))[-1])
    return lacking


def _copy(source: Path, target: Path) -> None:
    if not target.is_file() or sha256(target) != sha256(source):
        with atomic_path(target) as partial:
            shutil.copyfile(source, partial)


def _convert(settings: Settings) -> None:
    """Loading the networks makes their OpenVINO form, and a blank frame shows that the detector works."""
    if settings.poses:
        networks.candidates(settings, "cpu", cores())
    else:
        networks.people_finder(settings, "cpu", cores())([np.zeros((360, 640, 3), np.uint8)])
