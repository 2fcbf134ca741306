"""Builds the networks that the settings ask for. Heavy libraries are imported only when they are needed."""

import logging
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from models.errors import UserError
from models.people import blazepose
from models.people.appearance import Appearance
from models.people.candidates import Candidates
from models.people.detector import INPUT_PIXELS, TRACKING_PIXELS, QueryDetector
from models.people.finder import BoxFinder, PeopleFinder
from models.people.interfaces import Detector, KeypointModel
from models.people.padding import read_padding
from models.people.runtime import Network, OpenVinoNetwork, weight_bits
from models.people.shipped import CONVERSION_VERSION, ranges_file
from models.people.tiles import TiledDetector
from models.settings import DINO, Settings
from storage.core.downloads import blazepose_file, converted_folder, hub_folder, hub_id
from storage.core.hashing import digest
from tasks.core.devices import keep_freed_memory, use_torch_threads
from tasks.pretrained import mmdet_files, mmpose_files

log = logging.getLogger("egopass")


def people_finder(settings: Settings, device: str, threads: int) -> PeopleFinder:
    return PeopleFinder(
        _tiled(detector(settings, device, threads)),
        keypoint_model(settings, device, threads),
        candidates(settings, device, threads),
    )


def box_finder(settings: Settings, device: str, threads: int) -> BoxFinder:
    """For tracking. Around passes, the detector sees fewer pixels than for poses."""
    input_pixels = INPUT_PIXELS if settings.track == "all" else TRACKING_PIXELS
    by_pairs = Settings(models=settings.models, facing="pairs")
    whole = detector(settings, device, threads, input_pixels)
    return BoxFinder(_tiled(whole), whole, candidates(by_pairs, device, threads))


def candidates(settings: Settings, device: str, threads: int) -> Candidates:
    cv2.setNumThreads(threads)  # or each worker would crop and resize on every core
    return Candidates(appearance(settings, device, threads), settings.facing_by_appearance)


def detector(settings: Settings, device: str, threads: int, input_pixels: int = INPUT_PIXELS) -> Detector:
    if settings.detector == "mmdet":
        from models.people.openmmlab.detector import MMDetector

        use_torch_threads(threads)
        return MMDetector(*mmdet_files(settings), device)

    def load() -> Any:
        from models.people.hf_network import PersonNetwork

        return PersonNetwork(hub_folder(settings.detector, settings.models))

    network = _frozen_network(settings.detector, settings.models, load, device, threads)
    if settings.detector == Settings.detector:
        return QueryDetector(network, input_pixels)
    return QueryDetector(network, input_pixels, read_padding(hub_folder(settings.detector, settings.models)))


def _tiled(whole: Detector) -> Detector:
    """A model with an input size of its own is left as it is, to give just what its makers' code gives."""
    takes_any_size = isinstance(whole, QueryDetector) and not (whole.network.input_size or whole.padding)
    return TiledDetector(whole) if takes_any_size else whole


def keypoint_model(settings: Settings, device: str, threads: int) -> KeypointModel:
    if settings.keypoints == "mmpose":
        from models.people.openmmlab.keypoints import MMKeypoints

        use_torch_threads(threads)
        keep_freed_memory()
        return MMKeypoints(*mmpose_files(settings), device)
    path = blazepose_file(settings.models)
    if device == "cpu":
        return blazepose.BlazePose(OpenVinoNetwork(path, threads, blazepose.OUTPUTS))
    from models.people.blazepose_network import BlazePoseNetwork
    from models.people.torch_runtime import TorchNetwork

    return blazepose.BlazePose(TorchNetwork(BlazePoseNetwork(path), device, None))


def appearance(settings: Settings, device: str, threads: int) -> Appearance:
    def load() -> Any:
        from models.people.appearance_network import AppearanceNetwork

        return AppearanceNetwork(hub_folder(DINO, settings.models))

    return Appearance(_frozen_network(DINO, settings.models, load, device, threads))


def _frozen_network(name: str, models: str, load: Callable[[], Any], device: str, threads: int) -> Network:
    """The torch module from `load` on a GPU; on the CPU its OpenVINO form, which is made once."""
    if device != "cpu":
        from models.people.torch_runtime import TorchNetwork

        module = load()
        return TorchNetwork(module, device, module.input_size)

    # Only the networks that have ranges are known to bear rounding. The others are users' detectors.
    exact = not ranges_file(name).exists()
    ranges = dict(np.load(ranges_file(name))) if weight_bits() and not exact else {}

    def convert(folder: Path) -> None:
        from models.people.conversion import check_detector_conversion, save_for_openvino

        module = load()
        log.info("Preparing %s for this CPU%s, once.", name, " in int8" if ranges else "")
        try:
            save_for_openvino(module, module.input_size, folder / "network.xml", ranges)
            if exact:
                check_detector_conversion(module, folder / "network.xml")
        except Exception as error:
            raise UserError(
                f"OpenVINO cannot run {name} ({str(error).strip().splitlines()[-1]}); "
                "choose another model, or use --device cuda."
            ) from error

    rounding = [{layer: ends.tolist() for layer, ends in ranges.items()}, weight_bits()]
    precision = "float32" if exact else rounding
    folder = converted_folder(
        digest([hub_id(name, models), CONVERSION_VERSION, version("openvino"), precision]), convert, models
    )
    return OpenVinoNetwork(folder / "network.xml", threads, exact=exact)
