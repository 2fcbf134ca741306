"""Person and ball boxes from a network of DETR's kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.people.crops import Crops
from models.people.runtime import Network
from models.records import Detections, Size

# The same work for a frame of any shape. 640x360 is a third cheaper, and finds 1 in 100 fewer people.
INPUT_PIXELS = 768 * 432
TRACKING_PIXELS = 608 * 342  # a tracker bridges the few misses that this costs
MIN_INPUT_SIDE_PX = 64


@dataclass(frozen=True)
class QueryDetector:
    network: Network
    input_pixels: int = INPUT_PIXELS

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        whole = [np.array([[0, 0, picture.shape[1], picture.shape[0]]]) for picture in pictures]
        sizes = [self.network.input_size or _input_size(picture, self.input_pixels) for picture in pictures]
        inputs = Crops(pictures, whole, sizes, smooth=True)
        return [
            _detections(picture, *outputs)
            for picture, outputs in zip(pictures, self.network(inputs), strict=True)
        ]


def _input_size(picture: np.ndarray, pixels: int) -> Size:
    rows, columns = picture.shape[:2]
    scale = (pixels / (rows * columns)) ** 0.5
    return max(round(columns * scale), MIN_INPUT_SIDE_PX), max(round(rows * scale), MIN_INPUT_SIDE_PX)


def _detections(
    picture: np.ndarray, scores: np.ndarray, ball_scores: np.ndarray, boxes_cxcywh: np.ndarray
) -> Detections:
    centres, halves = boxes_cxcywh[:, :2], boxes_cxcywh[:, 2:] / 2
    corners = np.hstack([centres - halves, centres + halves]).clip(0, 1)
    rows, columns = picture.shape[:2]
    boxes = (corners * [columns, rows, columns, rows]).astype(np.float32)
    people, balls = scores > 0, ball_scores > 0
    return Detections(boxes[people], scores[people], boxes[balls], ball_scores[balls])
