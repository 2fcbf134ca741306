"""The files of the networks that find people."""

from collections.abc import Mapping
from pathlib import Path

from models.errors import UserError
from models.people.openmmlab.catalogue import DETECTORS, KEYPOINT_MODELS, PublishedModel
from models.settings import Settings
from storage.downloads import blazepose_file, hub_folder, url_file


def fetch_people_models(settings: Settings) -> None:
    from models.people.looks import LOOKS_MODEL

    hub_folder(LOOKS_MODEL, settings.models)
    if settings.poses:
        return
    if settings.detector == "mmdet":
        mmdet_files(settings)
    else:
        folder = hub_folder(settings.detector, settings.models)
        if (
            settings.detector != Settings.detector
        ):  # the default is known to load, which saves importing torch
            from models.people.hf_network import read_person_class

            read_person_class(folder)
    if settings.keypoints == "mmpose":
        mmpose_files(settings)
    else:
        blazepose_file(settings.models)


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
