"""Tells a wrong team-mate from a wrong opponent, by their clothes."""

import numpy as np

from models.evaluation.scoring import matches
from models.records import PosedFrame
from models.tracking.clothes import clothes, kit_likeness

MIN_LIKENESS = 0.75  # lower than the tracker asks, which averages over frames


def dressed_like(pixels: np.ndarray, frame: PosedFrame, box_xyxy: np.ndarray) -> np.ndarray | None:
    """For each detected player, whether their kit is that of the one in this box.

    None where that is unknown: nobody is in the box, or no two people are dressed alike.
    """
    if not (is_answer := matches(frame, box_xyxy)).any():
        return None
    worn = clothes(pixels, frame.people.resized(frame.source_size, pixels.shape[1::-1]).boxes_xyxy)
    alike = kit_likeness(worn, worn) >= MIN_LIKENESS
    return alike[is_answer].any(axis=0) if np.triu(alike, 1).any() else None
