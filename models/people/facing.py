"""Facing judged by appearance, for keypoint models that see a face on a back."""

import numpy as np

from models.people.appearance import head, probability
from models.people.pairs import facing_from_pairs
from models.records import KEYPOINT_NAMES

SHOULDERS = [KEYPOINT_NAMES.index("left_shoulder"), KEYPOINT_NAMES.index("right_shoulder")]


def facing_from_appearance(features: np.ndarray, boxes_xyxy: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """(N,) from 0, away from the camera, to 1, toward it."""
    return probability(head("facing"), np.hstack([features, keypoint_hints(boxes_xyxy, keypoints)]))


def keypoint_hints(boxes_xyxy: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """(N, 2): the paper's share of pairs, and the signed span of the shoulders in box widths.

    Keypoints and appearance go wrong on different people, so the head weighs both.
    """
    left, right = keypoints[:, SHOULDERS].swapaxes(0, 1)
    span = (left[:, 0] - right[:, 0]) / np.maximum(boxes_xyxy[:, 2] - boxes_xyxy[:, 0], 1)
    seen = (left[:, 2] > 0) & (right[:, 2] > 0)
    return np.column_stack([facing_from_pairs(keypoints), np.where(seen, span.clip(-1, 1), 0)])
