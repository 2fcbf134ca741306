"""Keypoints from Google's BlazePose, run on a square crop around each box."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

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
        crops = (
            _crop(picture, square) for picture, some in zip(pictures, squares, strict=True) for square in some
        )
        outputs = iter(self.network(crops))
        return [
            np.array([_keypoints(next(outputs)[0], square) for square in some], np.float32).reshape(-1, 17, 3)
            for some in squares
        ]


def _squares(boxes_xyxy: np.ndarray) -> np.ndarray:
    """(N, 3): each crop's left, top and side."""
    sides = CROP_MARGIN * np.maximum((boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).max(axis=1, keepdims=True), 1)
    return np.hstack([(boxes_xyxy[:, :2] + boxes_xyxy[:, 2:] - sides) / 2, sides])


def _crop(picture: np.ndarray, square: np.ndarray) -> np.ndarray:
    left, top, side = square
    scale = CROP_PX / side
    to_crop = np.array([[scale, 0, -left * scale], [0, scale, -top * scale]])
    return cv2.warpAffine(picture, to_crop, (CROP_PX, CROP_PX)) * np.float32(1 / 255)


def _keypoints(landmarks: np.ndarray, square: np.ndarray) -> np.ndarray:
    rows = landmarks.reshape(-1, 5)[COCO_ROWS]
    xy = rows[:, :2] * (square[2] / CROP_PX) + square[:2]
    visibility = 1 / (1 + np.exp(-rows[:, 3:4].clip(-30, 30)))
    return np.where(visibility >= MIN_VISIBILITY, np.hstack([xy, visibility]), 0)
