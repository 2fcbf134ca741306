"""What is in a box, as features of a frozen network, and the linear heads that read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from models.people.crops import Crops
from models.people.runtime import Network
from models.people.shipped import HEADS_FILE

CROP_SIZE = (84, 168)
BANDS = 3  # in a standing person: head and shoulders, trunk, legs
FEATURES = 384 * (1 + BANDS)


@dataclass(frozen=True)
class Appearance:
    network: Network

    def __call__(self, pictures: Sequence[np.ndarray], boxes_xyxy: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each RGB picture and its N boxes, (N, FEATURES)."""
        windows = [_windows(picture, boxes) for picture, boxes in zip(pictures, boxes_xyxy, strict=True)]
        outputs = iter(self.network(Crops(pictures, windows, [CROP_SIZE] * len(pictures), smooth=True)))
        return [
            np.array([next(outputs)[0] for _ in boxes], np.float32).reshape(-1, FEATURES)
            for boxes in boxes_xyxy
        ]


def _windows(picture: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    """The part of each box that is in the picture, a pixel at least."""
    size = np.array(picture.shape[1::-1])
    starts = boxes_xyxy[:, :2].round().astype(int).clip(0, size - 1)
    return np.hstack([starts, boxes_xyxy[:, 2:].round().astype(int).clip(starts + 1, size)])


def probability(weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """A logistic head, whose last weight is its bias, on (N, len(weights) - 1) inputs."""
    logits = inputs @ weights[:-1] + weights[-1]
    return (0.5 + 0.5 * np.tanh(logits / 2)).astype(np.float32)


@cache
def head(name: str) -> np.ndarray:
    with np.load(HEADS_FILE) as heads:
        return heads[name]
