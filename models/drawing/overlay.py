"""Carries a prediction from one sampled frame to the next, for a video that is pleasant to watch.

A head turns too far between two samples for boxes to be matched by overlap alone. So OpenCV's DIS
optical flow tracks the picture frame by frame, and the map and the boxes ride on it.
"""

import math

import cv2
import numpy as np

from models.boxes import iou, normalised
from models.drawing import paint
from models.records import Prediction

FLOW_SIZE = (320, 180)
EASE_S = 0.15  # how quickly what is shown follows a new prediction
MIN_SAME_PLAYER_IOU = 0.2


class Overlay:
    """Call draw() for every frame in order, with a prediction for the first and whenever there is one."""

    def __init__(self, note: str = "") -> None:
        self._note, self._text, self._in_play = note, "", True
        self._chosen: int | None = None
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._cells = np.dstack(np.meshgrid(*(np.arange(cells, dtype=np.float32) for cells in FLOW_SIZE)))
        self._grey: np.ndarray | None = None
        self._time_s = -math.inf
        # Each is a pair: what was last predicted, and what is shown.
        self._heat = np.zeros((*FLOW_SIZE[::-1], 2), np.float32)
        self._boxes = np.zeros((2, 0, 4))  # in the flow's cells

    def draw(self, time_s: float, pixels: np.ndarray, prediction: Prediction | None) -> np.ndarray:
        grey = cv2.cvtColor(paint.scaled(pixels, FLOW_SIZE), cv2.COLOR_RGB2GRAY)
        if self._grey is not None:
            self._move(self._flow.calc(grey, self._grey, None))  # type: ignore[call-overload]
        if prediction:
            self._take(prediction)
        ease = 1 - math.exp((self._time_s - time_s) / EASE_S)
        self._heat[..., 1] += ease * (self._heat[..., 0] - self._heat[..., 1])
        self._boxes[1] += ease * (self._boxes[0] - self._boxes[1])
        self._grey, self._time_s = grey, time_s
        return self._painted(pixels)

    def _move(self, back: np.ndarray) -> None:
        """`back` leads from each cell of this frame to where it was in the last."""
        self._heat = np.asarray(cv2.remap(self._heat, self._cells + back, None, cv2.INTER_LINEAR))
        for index, (x1, y1, x2, y2) in enumerate(self._boxes[0]):
            # The middle of a box is the player; its edges are mostly what lies behind.
            inset_x, inset_y = (x2 - x1) / 4, (y2 - y1) / 4
            middle = np.array([x1 + inset_x, y1 + inset_y, x2 - inset_x + 1, y2 - inset_y + 1])
            left, top, right, bottom = middle.astype(int).clip(0)
            if (patch := back[top:bottom, left:right]).size:
                self._boxes[:, index] -= np.tile(np.median(patch, axis=(0, 1)), 2)

    def _take(self, prediction: Prediction) -> None:
        frame = prediction.frame
        self._heat[..., 0] = (
            paint.scaled(paint.by_peak(prediction.heat), FLOW_SIZE) if len(frame.people) else 0
        )
        boxes = normalised(frame.people.boxes_xyxy, frame.source_size) * np.tile(FLOW_SIZE, 2)
        shown, old = boxes.copy(), self._boxes[1]
        if len(old) and len(boxes):
            overlaps = iou(boxes, old)
            known = overlaps.max(axis=1) >= MIN_SAME_PLAYER_IOU
            shown[known] = old[overlaps.argmax(axis=1)[known]]
        self._boxes = np.stack([boxes, shown])
        # The mark is never eased, so that it is always on the player whom the table chose.
        self._chosen, self._in_play = prediction.chosen, prediction.in_play
        self._text = "" if self._chosen is None else f"pass {prediction.probabilities[self._chosen]:.0%}"

    def _painted(self, pixels: np.ndarray) -> np.ndarray:
        rows, columns = pixels.shape[:2]
        painted = paint.with_heat(pixels, self._heat[..., 1]) if self._in_play else pixels.copy()
        boxes = self._boxes[1] * np.tile(np.divide((columns, rows), FLOW_SIZE), 2)
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        in_view = ((centres >= 0) & (centres < (columns, rows))).all(axis=1) & self._in_play
        for box in boxes[in_view]:
            paint.draw_box(painted, box, paint.WHITE, 1)
        if self._chosen is not None and in_view[self._chosen]:
            paint.draw_box(painted, boxes[self._chosen], paint.ORANGE, max(rows // 180, 2), self._text)
        notes = [self._note, "" if self._in_play else "no ball game"]
        if any(notes):
            paint.draw_text(
                painted, "; ".join(filter(None, notes)), (0, rows), paint.WHITE, max(rows / 900, 0.4)
            )
        return painted
