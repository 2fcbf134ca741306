"""A second look for the ball. By the catch it is a few pixels wide, and the detector loses it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.people.interfaces import Detector
from models.records import Detections, Frame
from models.tracking.flights import DRIBBLE_M, FLIGHTS_S, LEAVING_M
from models.tracking.sightings import ball_distances_m, balls

LIKELY, PLAIN = 0.5, 0.9  # a ball's score
CHEST_SHARE = 0.25  # of a player's box, from its top
EDGE_PX = 3  # a box this near to the window's edge may be cut by it

Seen = tuple[Frame, Detections]


class Zoom:
    """Give it one video's frames in order, some at a time."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._near_s, self._ball_x = -np.inf, 0.0

    def __call__(self, batch: Sequence[Seen]) -> list[Seen]:
        windows = {row: each for row, seen in enumerate(batch) if (each := self._window(*seen)) is not None}
        crops = [batch[row][0].pixels[y1:y2, x1:x2] for row, (x1, y1, x2, y2) in windows.items()]
        closer = dict(zip(windows, self._detector(crops), strict=True))
        return [
            (frame, _with_balls(found, closer[row], windows[row]) if row in closer else found)
            for row, (frame, found) in enumerate(batch)
        ]

    def _window(self, frame: Frame, found: Detections) -> np.ndarray | None:
        """Half as wide and high as the frame, where a ball that was lately near would be caught."""
        seen = balls(found, frame.size)
        seen = seen[seen[:, 3] > LIKELY]
        distances_m = ball_distances_m(seen, frame.size)
        if len(seen):
            self._ball_x = seen[0, 0]
        if (distances_m < LEAVING_M).any():
            self._near_s = frame.time_s
        is_plain = (seen[distances_m < DRIBBLE_M, 3] > PLAIN).any()
        if is_plain or not len(found.scores) or frame.time_s - self._near_s > FLIGHTS_S[-1]:
            return None
        chest_y = np.median(found.boxes_xyxy[:, 1::2] @ [1 - CHEST_SHARE, CHEST_SHARE])
        sides = np.array(frame.size) // 2
        corner = (np.array([self._ball_x, chest_y]) - sides / 2).clip(0, sides).astype(int)
        return np.concatenate([corner, corner + sides])


def _with_balls(found: Detections, closer: Detections, window_xyxy: np.ndarray) -> Detections:
    """Inside the window only the closer look counts, which also rids it of false balls."""

    def inside(boxes: np.ndarray) -> np.ndarray:
        return ((boxes - window_xyxy) * [1, 1, -1, -1] > EDGE_PX).all(axis=1)

    moved = closer.balls_xyxy + np.tile(window_xyxy[:2], 2).astype(np.float32)
    old, new = ~inside(found.balls_xyxy), inside(moved)
    return replace(
        found,
        balls_xyxy=np.concatenate([found.balls_xyxy[old], moved[new]]),
        ball_scores=np.concatenate([found.ball_scores[old], closer.ball_scores[new]]),
    )
