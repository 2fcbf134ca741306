"""Sets scored variants side by side."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from models.evaluation.intervals import paired_difference
from models.evaluation.records import FrameScore
from models.evaluation.summary import alike


def differing(variants: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Of each variant's settings, those to which another gives another value."""
    return [
        {
            name: value
            for name, value in own.items()
            if any(each.get(name, value) != value for each in variants)
        }
        for own in variants
    ]


def on_shared_frames(ours: Sequence[FrameScore], theirs: Sequence[FrameScore]) -> dict[str, Any] | None:
    """The paired difference between the two headline methods, and the `n` frames that it is on."""
    others = {_question(each): each for each in theirs}
    if not (shared := [each for each in ours if _question(each) in others]):
        return None
    right = np.array([(each.headline.right, others[_question(each)].headline.right) for each in shared])
    return {"n": len(shared), **paired_difference(right[:, 0], right[:, 1], alike(shared))}


def _question(frame: FrameScore) -> Hashable:
    """The label tells frames apart, so work folders may reach a video by different paths."""
    return PurePosixPath(frame.video).name, round(frame.time_s, 2), *np.round(frame.answer_xyxy).tolist()
