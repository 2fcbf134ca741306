"""Person and ball boxes from a network of DETR's kind."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.people.crops import Crops
from models.people.nms import is_referee
from models.people.padding import Padding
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
    padding: Padding | None = None  # the network adds it

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        whole = [np.array([[0, 0, picture.shape[1], picture.shape[0]]]) for picture in pictures]
        sizes = [self.network.input_size or self._input_size(picture) for picture in pictures]
        inputs = Crops(pictures, whole, sizes, smooth=True)
        return [
            _detections(picture, *outputs)
            for picture, outputs in zip(pictures, self.network(inputs), strict=True)
        ]

    def _input_size(self, picture: np.ndarray) -> Size:
        rows, columns = picture.shape[:2]
        if self.padding:
            scale = min(self.padding.largest_size[0] / columns, self.padding.largest_size[1] / rows)
            return max(int(columns * scale), 1), max(int(rows * scale), 1)  # rounded as transformers does
        scale = (self.input_pixels / (rows * columns)) ** 0.5
        return max(round(columns * scale), MIN_INPUT_SIDE_PX), max(round(rows * scale), MIN_INPUT_SIDE_PX)


def _detections(
    picture: np.ndarray,
    scores: np.ndarray,
    ball_scores: np.ndarray,
    boxes_cxcywh: np.ndarray,
    referee_scores: np.ndarray | None = None,
) -> Detections:
    centres, halves = boxes_cxcywh[:, :2], boxes_cxcywh[:, 2:] / 2
    corners = np.hstack([centres - halves, centres + halves]).clip(0, 1)
    rows, columns = picture.shape[:2]
    boxes = (corners * [columns, rows, columns, rows]).astype(np.float32)
    visible = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)  # a box may lie wholly in the padding
    people, balls = visible & (scores > 0), visible & (ball_scores > 0)
    if referee_scores is not None:
        people[people] = ~is_referee(boxes[people], scores[people], boxes, referee_scores)
    return Detections(boxes[people], scores[people], boxes[balls], ball_scores[balls])
