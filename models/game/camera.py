"""A pinhole camera on the wearer's forehead."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from models.game.simulation import WEARER, Moment
from models.records import Size

NEAR_M = 0.12


@dataclass(frozen=True, eq=False)
class Camera:
    eye_xyz: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3): rows are right, down and ahead
    focal_px: float
    size: Size

    def view(self, points_xyz: np.ndarray) -> np.ndarray:
        """Metres to the right, down and ahead."""
        return (points_xyz - self.eye_xyz) @ self.axes.T

    def project(self, viewed: np.ndarray) -> np.ndarray:
        return viewed[..., :2] / viewed[..., 2:] * self.focal_px + np.array(self.size) / 2


def head_camera(moment: Moment, size: Size, field_of_view_deg: float) -> Camera:
    x, y, x_speed, y_speed, _, yaw, stride, _, _ = moment.players[WEARER]
    sway = 0.4 + 0.4 * math.hypot(x_speed, y_speed)
    pitch, roll = moment.pitch + 0.012 * sway * math.sin(2 * stride), 0.035 * sway * math.sin(stride)
    ahead = np.array([math.cos(yaw) * math.cos(pitch), math.sin(yaw) * math.cos(pitch), math.sin(pitch)])
    right = np.array([math.sin(yaw), -math.cos(yaw), 0])
    down = np.array([math.cos(yaw) * math.sin(pitch), math.sin(yaw) * math.sin(pitch), -math.cos(pitch)])
    cos, sin = math.cos(roll), math.sin(roll)
    return Camera(
        np.array([x, y, 1.68 + 0.02 * sway * math.cos(2 * stride)]),
        np.array([cos * right + sin * down, cos * down - sin * right, ahead]),
        size[0] / 2 / math.tan(math.radians(field_of_view_deg) / 2),
        size,
    )
