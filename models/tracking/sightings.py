"""What one frame shows of the ball and the players, in metres.

A ball and a player have known sizes, so a box tells how far away each is. A lens that is not the assumed
one scales all distances alike, and leaves heights and sideways offsets true.
"""

from dataclasses import dataclass

import numpy as np

from models.boxes import iou
from models.records import Detections, Size
from models.tracking.camera import focal_px

BALL_M, BODY_M, SHOULDERS_M = 0.24, 1.8, 0.6
MAX_BALLS = 5
MAX_ASPECT = 1.8  # of a ball that the frame's edge does not cut


@dataclass(frozen=True, eq=False)
class Look:
    """One frame, without its pixels."""

    time_s: float
    size: Size
    balls: np.ndarray  # (B, 4): x, y and diameter in pixels, and a score
    players: dict[int, np.ndarray]  # boxes, by the tracker's numbers
    clothes: dict[int, np.ndarray]  # of those players
    unseen: dict[int, np.ndarray]  # where the players who are hidden or out of view should be
    unbroken: bool  # False after a cut

    @property
    def ball_distances_m(self) -> np.ndarray:
        return ball_distances_m(self.balls, self.size)


def ball_distances_m(seen: np.ndarray, size: Size) -> np.ndarray:
    return focal_px(size) * BALL_M / seen[:, 2]


def balls(found: Detections, size: Size) -> np.ndarray:
    """The surest few, as in Look. A detector in doubt gives one ball many weak boxes, which are joined."""
    boxes, scores = found.balls_xyxy, found.ball_scores
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1)
    at_edge = ((boxes[:, :2] < 0.01 * np.array(size)) | (boxes[:, 2:] > 0.99 * np.array(size))).any(axis=1)
    free = (at_edge | (sides.max(axis=1) < MAX_ASPECT * sides.min(axis=1))) & (
        sides.max(axis=1) < max(size) / 2
    )
    overlapping, joined = iou(boxes, boxes) > 0.3, []
    for row in np.argsort(-scores, kind="stable"):
        if free[row]:
            group = free & overlapping[row]
            free &= ~group
            score = scores[row] + (1 - scores[row]) * min((scores[group].sum() - scores[row]) / 2, 0.5)
            joined.append([*(boxes[row, :2] + boxes[row, 2:]) / 2, sides[row].max(), score])
    return np.array(sorted(joined, key=lambda ball: -ball[3])[:MAX_BALLS]).reshape(-1, 4)


def player_distances_m(box_xyxy: np.ndarray, size: Size) -> tuple[float, float]:
    """The least and the most. They differ for someone so near that the frame cuts off their legs."""
    width_px, height_px = np.maximum(box_xyxy[2:] - box_xyxy[:2], 1).tolist()
    most_m = focal_px(size) * BODY_M / height_px
    if box_xyxy[3] < 0.97 * size[1]:
        return most_m, most_m
    return min(focal_px(size) * SHOULDERS_M / width_px, most_m), most_m
