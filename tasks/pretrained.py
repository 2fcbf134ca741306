"""The files of the networks that find people."""

from collections.abc import Mapping
from pathlib import Path

from models.errors import UserError
from models.people.interfaces import BALL_NAMES
from models.people.openmmlab.catalogue import DETECTORS, KEYPOINT_MODELS, PublishedModel
from models.settings import DINO, Settings
from storage.core.downloads import blazepose_file, hub_folder, url_file
from tasks.core.devices import use_torch_threads


def fetch_people_models(settings: Settings) -> None:
    hub_folder(DINO, settings.models)
    if settings.poses:
        return
    if settings.detector == "mmdet":
        mmdet_files(settings)
    else:
        folder = hub_folder(settings.detector, settings.models)
        if (
            settings.detector != Settings.detector
        ):  # the default is known to load, which saves importing torch
            from models.people.hf_network import read_classes

            read_classes(folder)
    if settings.keypoints == "mmpose":
        mmpose_files(settings)
    else:
        blazepose_file(settings.models)


def fetch_ball_models(settings: Settings) -> None:
    """Those of FindPasses, which needs no keypoints, and a detector even where poses are imported."""
    hub_folder(DINO, settings.models)
    if settings.detector == "mmdet":
        from models.people.openmmlab.detector import MMDetector

        use_torch_threads(1)  # a worker that is forked after torch has started threads hangs
        knows_balls = bool(MMDetector(*mmdet_files(settings), "cpu").ball_labels)
    else:
        folder = hub_folder(settings.detector, settings.models)
        if settings.detector == Settings.detector:
            return
        from models.people.hf_network import read_classes

        knows_balls = read_classes(folder)[1] is not None
    if not knows_balls:
        raise UserError(
            f"The detector {settings.detector} has no class called {' or '.join(BALL_NAMES)}, "
            f"so it cannot find passes; pass --detector {Settings.detector}."
        )


def mmdet_files(settings: Settings) -> tuple[Path, Path]:
    return _config_and_checkpoint(
        "mmdet", settings.mmdet_model, settings.mmdet_checkpoint, DETECTORS, settings
    )


def mmpose_files(settings: Settings) -> tuple[Path, Path]:
    return _config_and_checkpoint(
        "mmpose", settings.mmpose_model, settings.mmpose_checkpoint, KEYPOINT_MODELS, settings
    )


def _config_and_checkpoint(
    tool: str, model: str, checkpoint: str, published: Mapping[str, PublishedModel], settings: Settings
) -> tuple[Path, Path]:
    if model in published:
        entry = published[model]
        config = entry.config_path()
        return config, Path(checkpoint or url_file(entry.url, entry.sha256_prefix, settings.models))
    if not Path(model).is_absolute():
        raise UserError(
            f'--{tool}-model cannot be "{model}"; choose {", ".join(published)} or a config file.'
        )
    if not checkpoint:
        raise UserError(f"{model} is a config without weights; name them with --{tool}-checkpoint.")
    return Path(model), Path(checkpoint)
