"""Import mmdet and mmpose without their compiled parts. Where the real parts exist, they are used."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import NoReturn

import torch
import torchvision

from models.errors import UserError
from models.people.openmmlab.catalogue import INSTALL_CURE


class _MmcvOperators(ModuleType):
    """Stands in for mmcv._ext, in which mmcv.ops looks up every operator on import. Only NMS works."""

    @staticmethod
    def nms(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float, offset: int) -> torch.Tensor:
        return torchvision.ops.nms(boxes + boxes.new_tensor([0, 0, offset, offset]), scores, iou_threshold)

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*args: object, **kwargs: object) -> NoReturn:
            raise UserError(
                f"This model needs mmcv's compiled operator {name}. Replace mmcv-lite with a full build "
                "of mmcv 2.1, or choose a model that needs none, such as RTMDet, DETR or RTMPose."
            )

        return refuse


def _supply_missing_modules() -> None:
    if find_spec("mmcv._ext") is None:
        operators = _MmcvOperators("mmcv._ext")
        operators.__spec__ = ModuleSpec("mmcv._ext", None)
        sys.modules["mmcv._ext"] = operators
    if find_spec("xtcocotools") is None:
        for part in ("", ".coco", ".cocoeval", ".mask"):
            sys.modules[f"xtcocotools{part}"] = import_module(f"pycocotools{part}")


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the libraries' deprecation warnings and chatter, which a user can do nothing about."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)


@cache
def import_library(library: str) -> None:
    """Import "mmdet" or "mmpose" with its models and transforms."""
    try:
        with quiet():
            _supply_missing_modules()
            import_module(f"{library}.models")
            import_module(f"{library}.datasets")
    except (ImportError, AssertionError) as error:  # they check each other's versions with assert
        cure = INSTALL_CURE
        if "libGL" in str(error):
            cure = (
                "Run `pip uninstall opencv-python` and then "
                "`pip install --force-reinstall --no-deps opencv-python-headless`."
            )
        raise UserError(f"Cannot import {library} ({error}). {cure}") from error
