"""The rows of the paper's Tables 2 and 3, and their figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from models.evaluation import intervals
from models.evaluation.records import RANKER, STUDENT, TEACHER
from models.settings import GROWN_RESNET101, PAPER, PAPER_FORMULA, PAPER_STUDENT, RESNET50, Settings

SALIENCY, CONFIDENCE = "saliency", "confidence"
# Each prior, and the paper's figures for its teacher and its student without it.
ABLATIONS = {"location": (0.481, 0.560), "pose": (0.557, 0.694), "size": (0.571, 0.731)}
PAPER_TEACHER_ACCURACY, PAPER_STUDENT_ACCURACY = 0.665, 0.775


@dataclass(frozen=True)
class Row:
    table: int
    name: str
    settings: Settings
    method: str = STUDENT  # one of METHOD_NAMES, SALIENCY or CONFIDENCE
    paper_accuracy: float | None = None
    paper_name: str = ""  # where the paper's method is not quite ours

    @property
    def is_trained(self) -> bool:
        return self.method in (STUDENT, RANKER)

    @property
    def is_supervised(self) -> bool:
        return self.settings.teacher == "labels"


def rows(settings: Settings) -> list[Row]:
    """`teacher` and `student` are those of these settings."""
    own = replace(settings, teacher="priors", ranker=False)
    default = replace(own, **{name: getattr(Settings, name) for name in (*PAPER_STUDENT, "backbone")})
    paper, resnet101 = replace(own, **PAPER), settings.resnet101 or GROWN_RESNET101

    if own.batch_size != Settings.batch_size:  # as for a small GPU
        paper = replace(paper, batch_size=own.batch_size)
    if own.student == "light":
        default = replace(default, batch_size=own.batch_size)

    def supervised(student: str, backbone: str) -> Settings:
        return replace(paper, teacher="labels", student=student, backbone=backbone, optimiser="adamw")

    from_paper = [
        Row(2, "teacher, the paper's formula", paper, TEACHER, PAPER_TEACHER_ACCURACY),
        Row(2, "student, the paper's recipe", paper, STUDENT, PAPER_STUDENT_ACCURACY),
    ]
    # Another detector may know no ball, so with one this row has to be asked for.
    hindsight = Row(2, "student with hindsight", replace(own, teacher="hindsight"))
    found = [
        Row(2, "spectral residual saliency", own, SALIENCY, 0.222, "DCL"),
        Row(2, "largest box", own, "largest"),
        Row(2, "nearest the centre", own, "centre"),
        Row(2, "pose network as it comes", own, CONFIDENCE, 0.586),
        *(from_paper if own != paper else []),
        Row(2, "default student on the paper's formula", replace(default, **PAPER_FORMULA)),
        Row(2, "teacher", own, TEACHER, PAPER_TEACHER_ACCURACY),
        Row(2, "student", own, STUDENT, PAPER_STUDENT_ACCURACY),
        *([hindsight] if settings.detector == Settings.detector or settings.teacher == "hindsight" else []),
        *([Row(2, "ranker", settings, RANKER)] if settings.ranker else []),
        Row(2, "DeepLabv3 on ResNet-50", supervised("deeplabv3", RESNET50), STUDENT, 0.644, "DeepLab"),
        Row(2, "ResNet-50 FCN", supervised("fcn", RESNET50), STUDENT, 0.675),
        Row(2, "PSPNet on ResNet-50", supervised("pspnet", RESNET50), STUDENT, 0.695),
        Row(2, "ResNet-101 FCN", supervised("fcn", resnet101), STUDENT, 0.706),
        Row(
            2, "DeepLabv3+ on ResNet-50", supervised("deeplabv3plus", RESNET50), STUDENT, 0.757, "DeepLab-v2"
        ),
        Row(2, "pose network, fine-tuned", replace(paper, teacher="labels"), STUDENT, 0.778),
        Row(2, "default student on the true labels", replace(default, teacher="labels")),
    ]
    for prior, figures in (ABLATIONS | {"": (PAPER_TEACHER_ACCURACY, PAPER_STUDENT_ACCURACY)}).items():
        changes: dict[str, Any] = {f"{each}_prior": each != prior for each in ABLATIONS}
        for who, method, figure in zip(("teacher", "student"), (TEACHER, STUDENT), figures, strict=True):
            name = f"{who}, no {prior} prior" if prior else f"{who}, full"
            found.append(Row(3, name, replace(own, **changes), method, figure))
    return found


def figures(right: np.ndarray, reference: np.ndarray, videos: Sequence[str]) -> dict[str, Any]:
    """Each is (seeds, frames). The seeds share their frames, so an interval counts each frame once."""
    hits = right.mean(axis=0)
    return {
        "accuracy": float(hits.mean()),
        "ci95": list(intervals.share_interval(hits, videos)),
        "by_seed": right.mean(axis=1).tolist(),
        "minus_reference": intervals.paired_difference(hits, reference.mean(axis=0), videos),
    }
