"""From pixels to directions and distances. A camera's axes are x to the right, y down and z ahead."""

from dataclasses import dataclass

import numpy as np

from models.records import Size

BALL_M, BODY_M = 0.24, 1.85


@dataclass(frozen=True)
class Lens:
    """A ray at an angle a from the axis lands focal * tan(bend * a) / bend from the centre."""

    focal: float = 0.46  # over the frame's longer side
    bend: float = 0.5  # 1 keeps lines straight; near 0 is a fisheye

    def directions(self, points_xy: np.ndarray, size: Size) -> np.ndarray:
        """(..., 3) unit vectors."""
        offsets = (points_xy - np.divide(size, 2)) / (self.focal * max(size))
        radius = np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True), 1e-9)
        angle = np.arctan(self.bend * radius) / self.bend
        return np.concatenate([offsets / radius * np.sin(angle), np.cos(angle)], axis=-1)

    def pixels(self, directions: np.ndarray, size: Size) -> np.ndarray:
        """(..., 2). What lies behind the camera lands far outside the frame."""
        aside = np.maximum(np.linalg.norm(directions[..., :2], axis=-1, keepdims=True), 1e-9)
        radius = np.tan(np.minimum(self.bend * np.arctan2(aside, directions[..., 2:]), 1.5)) / self.bend
        return directions[..., :2] / aside * radius * self.focal * max(size) + np.divide(size, 2)

    def spans_rad(self, boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
        """(N, 2): the angles across and down each box."""
        x1, y1, x2, y2 = boxes_xyxy.T
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        ends = self.directions(np.array([[[x1, y], [x, y1]], [[x2, y], [x, y2]]]).transpose(0, 3, 1, 2), size)
        return 2 * np.arcsin(np.linalg.norm(ends[1] - ends[0], axis=-1).clip(1e-4, 2) / 2)

    def balls_m(self, boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
        """(N, 3) places. A hand or the frame's edge may hide part of a ball, so its longer side counts."""
        distances_m = BALL_M / 2 / np.sin(self.spans_rad(boxes_xyxy, size).max(axis=1, keepdims=True) / 2)
        return self.directions((boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2, size) * distances_m

    def heads_m(self, boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
        """(N, 3) places of the tops of standing people, which are about level with a head camera."""
        distances_m = BODY_M / np.tan(self.spans_rad(boxes_xyxy, size)[:, 1:].clip(0, 1.2))
        tops = np.column_stack([boxes_xyxy[:, ::2].mean(axis=1), boxes_xyxy[:, 1]])
        return self.directions(tops, size) * distances_m


def polar(places_m: np.ndarray) -> np.ndarray:
    """(..., 3): radians to the right, radians down, and the log of the distance.

    A step of one metre changes each of them by about one over the distance.
    """
    x, y, z = np.moveaxis(places_m, -1, 0)
    level = np.hypot(x, z)
    return np.stack([np.arctan2(x, z), np.arctan2(y, level), np.log(np.hypot(level, y))], axis=-1)


def cartesian(places: np.ndarray) -> np.ndarray:
    """The inverse of polar()."""
    right, down, log_m = np.moveaxis(places, -1, 0)
    unit = np.stack([np.sin(right) * np.cos(down), np.sin(down), np.cos(right) * np.cos(down)], axis=-1)
    return unit * np.exp(log_m)[..., None]


def is_cut_off(boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
    """(N,) the people whose height the frame cuts short, and who are nearer than it says."""
    return (boxes_xyxy[:, 3] > 0.985 * size[1]) | (boxes_xyxy[:, 1] < 0.005 * size[1])
