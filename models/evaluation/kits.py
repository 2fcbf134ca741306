"""Tells a wrong team-mate from a wrong opponent, by their clothes."""

import numpy as np

from models.evaluation.scoring import matches
from models.records import PosedFrame
from models.tracking.clothes import SAME_KIT, clothes, kit_likeness


def dressed_like(pixels: np.ndarray, frame: PosedFrame, box_xyxy: np.ndarray) -> np.ndarray | None:
    """For each detected player, whether their kit is that of the one in this box. None if none is in it."""
    if not (is_answer := matches(frame, box_xyxy)).any():
        return None
    worn = clothes(pixels, frame.people.resized(frame.source_size, pixels.shape[1::-1]).boxes_xyxy)
    return kit_likeness(worn, worn[is_answer]).max(axis=1) >= SAME_KIT
