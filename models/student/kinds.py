"""What sets each kind of student apart. Nothing here imports torch."""

import math
from dataclasses import dataclass, field
from typing import Any, Protocol

from models.records import Size
from models.settings import DINO


@dataclass(frozen=True)
class StudentKind:
    module: str  # has parts(config) and start(student, pretrained), and imports only its own libraries
    uses: tuple[str, ...]  # the settings that it reads beside those of every training
    input_size: Size
    short_input_size: Size | None = None  # on the short schedule
    epochs: int = 0  # on long footage; 0 for those that follow the paper's schedule
    finetune_from_frames: float = 0
    decoder_rate: float = 3e-3
    about: dict[str, Any] = field(default_factory=dict)  # what timm's config would say of its backbone


DINO_LIGHT = StudentKind(
    "dino",
    ("backbone",),
    (448, 252),
    epochs=12,
    finetune_from_frames=math.inf,
    about={"architecture": DINO, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]},
)
CONVOLUTIONAL = StudentKind("convolutional", ("backbone",), (384, 216), epochs=3, finetune_from_frames=200)
POSE = StudentKind(
    "pose_network",
    ("pose_weights", "schedule"),
    (656, 368),
    (192, 112),
    decoder_rate=2e-4,  # its stages are as deep and as unnormalised as a backbone
    about={"architecture": "OpenPose's body network", "mean": [128 / 255] * 3, "std": [256 / 255] * 3},
)
SEGMENTER = StudentKind("segmenters", ("backbone", "schedule"), (656, 368), (320, 176))


class NamesAStudent(Protocol):
    @property
    def student(self) -> str: ...
    @property
    def backbone(self) -> str: ...


def kind_of(named: NamesAStudent) -> StudentKind:
    """For the settings, or for a trained student's config."""
    if named.student == "light":
        return DINO_LIGHT if named.backbone == DINO else CONVOLUTIONAL
    return POSE if named.student == "pose" else SEGMENTER
