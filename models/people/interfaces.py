"""What a back end provides. Pictures in one call may differ in size; results are in their pixels."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from models.records import Detections

MIN_BALL_SCORE = 0.05  # low, since a ball is judged by how it moves
SOURCE_SIDE_PX = 1080  # a detector gets larger frames with this shorter side


class Detector(Protocol):
    def __call__(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        """The people and balls in each RGB picture."""


class KeypointModel(Protocol):
    def __call__(self, pictures: Sequence[np.ndarray], boxes_xyxy: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each RGB picture and its N boxes, (N, 17, 3) keypoints as in People."""
