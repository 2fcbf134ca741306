"""The settings and the model files of the networks that find people."""

from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from models.errors import UserError
from models.people import shipped
from models.people.openmmlab.catalogue import DETECTORS, KEYPOINT_MODELS, PublishedModel
from models.settings import DINO, Settings
from storage.core.downloads import BLAZEPOSE_SHA256, blazepose_file, hub_folder, url_file
from storage.core.model_files import DownloadedFile, HubModel, LocalFile, ModelFile
from tasks.core.devices import use_torch_threads


def detector_settings(settings: Settings) -> list[str]:
    return ["detector", *(["mmdet_model", "mmdet_checkpoint"] if settings.detector == "mmdet" else [])]


def people_settings(settings: Settings) -> list[str]:
    """The names of those that decide who is found."""
    mmpose = ["mmpose_model", "mmpose_checkpoint"] if settings.keypoints == "mmpose" else []
    return [*detector_settings(settings), "keypoints", *mmpose, "facing"]


def conversion() -> dict[str, Any]:
    return {"conversion_version": shipped.CONVERSION_VERSION}


def appearance_files(settings: Settings) -> dict[str, ModelFile]:
    return {**_hub_files("appearance", DINO, settings), "heads": LocalFile(shipped.HEADS_FILE)}


def detector_files(settings: Settings) -> dict[str, ModelFile]:
    if settings.detector == "mmdet":
        return _published("detector", settings.mmdet_model, settings.mmdet_checkpoint, DETECTORS, settings)
    return _hub_files("detector", settings.detector, settings)


def keypoint_files(settings: Settings) -> dict[str, ModelFile]:
    if settings.keypoints == "mmpose":
        return _published(
            "keypoint", settings.mmpose_model, settings.mmpose_checkpoint, KEYPOINT_MODELS, settings
        )
    return {"keypoint_weights": DownloadedFile(BLAZEPOSE_SHA256[:16], blazepose_file, settings.models)}


def _hub_files(role: str, name: str, settings: Settings) -> dict[str, ModelFile]:
    files: dict[str, ModelFile] = {f"{role}_weights": HubModel(name, settings.models)}
    if not Path(name).is_absolute() and (ranges := shipped.ranges_file(name)).exists():
        files[f"{role}_int8_ranges"] = LocalFile(ranges)
    return files


def _published(
    role: str, model: str, checkpoint: str, published: Mapping[str, PublishedModel], settings: Settings
) -> dict[str, ModelFile]:
    """A user's own config and checkpoint are known through their settings."""
    if checkpoint or model not in published:
        return {}
    url, prefix = published[model].url, published[model].sha256_prefix
    return {f"{role}_weights": DownloadedFile(prefix, partial(url_file, url, prefix), settings.models)}


def check_detector(settings: Settings, needs_ball: bool = False) -> None:
    if settings.detector == "mmdet" and not needs_ball:
        mmdet_files(settings)
    elif not knows_ball(settings) and needs_ball:
        raise UserError(
            f"The detector {settings.detector} has no class called ball, basketball or sports ball, "
            f"so it cannot find passes; pass --detector {Settings.detector}."
        )


def knows_ball(settings: Settings) -> bool:
    """The default is known to, which saves importing torch."""
    if settings.detector == "mmdet":
        # Importing mmengine starts CUDA, which would then fail in the workers that Luigi forks.
        with ProcessPoolExecutor(1) as child:
            return child.submit(_mmdet_knows_ball, *mmdet_files(settings)).result()
    if settings.detector == Settings.detector:
        return True
    from models.people.hf_network import read_classes

    return bool(read_classes(hub_folder(settings.detector, settings.models)).balls)


def _mmdet_knows_ball(config: Path, checkpoint: Path) -> bool:
    from models.people.openmmlab.detector import MMDetector

    use_torch_threads(1)  # more would hang in the fork of a process that has started its own
    return bool(MMDetector(config, checkpoint, "cpu").classes.balls)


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
