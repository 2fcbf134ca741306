"""Keypoints from Google's BlazePose, run on a square crop around each box."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.people.crops import Crops
from models.people.runtime import Network

OUTPUTS = ("Identity",)
CROP_PX = 256
CROP_MARGIN = 1.35
COCO_ROWS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
MIN_VISIBILITY = 0.5


@dataclass(frozen=True)
class BlazePose:
    network: Network

    def __call__(self, pictures: Sequence[np.ndarray], boxes_xyxy: Sequence[np.ndarray]) -> list[np.ndarray]:
        squares = [_squares(boxes) for boxes in boxes_xyxy]
        windows = [np.hstack([some[:, :2], some[:, :2] + some[:, 2:]]) for some in squares]
        outputs = iter(
            self.network(Crops(pictures, windows, [(CROP_PX, CROP_PX)] * len(pictures), smooth=False))
        )
        return [
            np.array([_keypoints(next(outputs)[0], square) for square in some], np.float32).reshape(-1, 17, 3)
            for some in squares
        ]


def _squares(boxes_xyxy: np.ndarray) -> np.ndarray:
    """(N, 3): each crop's left, top and side."""
    sides = CROP_MARGIN * np.maximum((boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).max(axis=1, keepdims=True), 1)
    return np.hstack([(boxes_xyxy[:, :2] + boxes_xyxy[:, 2:] - sides) / 2, sides])


def _keypoints(landmarks: np.ndarray, square: np.ndarray) -> np.ndarray:
    rows = landmarks.reshape(-1, 5)[COCO_ROWS]
    xy = rows[:, :2] * (square[2] / CROP_PX) + square[:2]
    visibility = 1 / (1 + np.exp(-rows[:, 3:4].clip(-30, 30)))
    return np.where(visibility >= MIN_VISIBILITY, np.hstack([xy, visibility]), 0)
