"""Draws capsules over the gym: a z-buffer first, then shading for only the pixels that won."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from models.game.body import BALL, Capsules
from models.game.camera import NEAR_M, Camera
from models.game.simulation import WEARER, Moment

Box = tuple[float, float, float, float]

LIGHT_XYZ = np.array([0.25, 0.35, 0.9])
MIN_VISIBLE_SHARE = 0.5
_ACROSS = np.linspace(-1, 1, 32)
SHADOW = cv2.merge(
    [(255 - 85 * np.maximum(1 - _ACROSS**2 - _ACROSS[:, None] ** 2, 0) ** 1.5).astype("u1")] * 4
)


@dataclass(frozen=True, eq=False)
class Flat:
    """The capsules in front of the lens, in pixels."""

    # (N, 9): one end's x, y, radius and distance in metres, their change to the other end, and the stretch.
    # A wide lens stretches things sideways near its edges; the change in x is given without that.
    shapes: np.ndarray
    boxes_xyxy: np.ndarray  # (N, 4), not clipped to the frame
    colours: np.ndarray  # (N, 3)
    owners: np.ndarray  # (N,)


def flatten(capsules: Capsules, camera: Camera) -> Flat:
    viewed = camera.view(capsules.ends_xyz)
    kept = viewed[:, :, 2].max(1) > 2 * NEAR_M
    viewed = viewed[kept]
    viewed[..., 2] = np.maximum(viewed[..., 2], NEAR_M)
    centres, depths_m = camera.project(viewed), viewed[..., 2:]
    radii = capsules.radii_m[kept, :, None] * camera.focal_px / depths_m
    stretch = np.hypot(1, viewed[..., :1] / depths_m).min(1)
    widen = np.hstack([stretch, np.ones_like(stretch)])
    ends = np.concatenate([centres, radii, np.linalg.norm(viewed, axis=2, keepdims=True)], axis=2)
    change = ends[:, 1] - ends[:, 0]
    change[:, :2] /= widen
    shapes = np.hstack([ends[:, 0], change, stretch]).astype(np.float32)
    extents = radii * widen[:, None]
    boxes = np.hstack([(centres - extents).min(1), (centres + extents).max(1)])
    return Flat(shapes, boxes, capsules.colours[kept], capsules.owners[kept])


def _rasterise(flat: Flat, chosen: np.ndarray, camera: Camera) -> np.ndarray:
    """(rows, columns): which of the chosen capsules is nearest at each pixel, or -1."""
    width, height = camera.size
    nearest, depth_m = np.full((height, width), -1, np.int16), np.full((height, width), np.inf, np.float32)
    xs, ys = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    windows = np.ceil(flat.boxes_xyxy.clip(0, (width, height, width, height))).astype(int)
    indices = np.flatnonzero(chosen & (windows[:, 2:] > windows[:, :2]).all(1))
    rows = zip(indices.tolist(), windows[indices].tolist(), flat.shapes[indices].tolist(), strict=True)
    with np.errstate(invalid="ignore"):  # outside a capsule the depth is NaN, which loses every comparison
        for index, (x1, y1, x2, y2), (x, y, radius, z, dx, dy, d_radius, dz, stretch) in rows:
            u, v = (xs[x1:x2] - x) / stretch, ys[y1:y2] - y
            scale = 1 / (dx * dx + dy * dy + 1e-3)
            along = np.minimum(np.maximum(u * (dx * scale) + v * (dy * scale), 0), 1)
            bulge = np.sqrt((radius + along * d_radius) ** 2 - (u - along * dx) ** 2 - (v - along * dy) ** 2)
            surface_m = (z + along * dz) * (1 - bulge / (camera.focal_px * stretch))
            window = depth_m[y1:y2, x1:x2]
            wins = surface_m < window
            np.copyto(window, surface_m, where=wins)
            nearest[y1:y2, x1:x2][wins] = index
    return nearest


def _seams(normals: np.ndarray, spin: float) -> np.ndarray:
    """Which of a basketball's (3, N) normals lie on its black lines."""
    cos, sin = math.cos(spin), math.sin(spin)
    x, y, z = np.array([[0.8, 0.6 * sin, 0.6 * cos], [0, cos, -sin], [-0.6, 0.8 * sin, 0.8 * cos]]) @ normals
    return np.minimum(np.minimum(abs(x), abs(y)), abs(abs(x) - 0.62 - 0.25 * z * z)) < 0.03


def _shade(canvas: np.ndarray, flat: Flat, nearest: np.ndarray, camera: Camera, spin: float) -> None:
    pixels = np.flatnonzero(nearest >= 0)
    index = nearest.ravel()[pixels].astype(np.intp)
    x, y, radius, _, dx, dy, d_radius, _, stretch = flat.shapes.T.take(index, axis=1)
    rows = pixels // camera.size[0]
    u, v = ((pixels - rows * camera.size[0]).astype(np.float32) - x) / stretch, rows.astype(np.float32) - y
    along = ((u * dx + v * dy) / (dx * dx + dy * dy + 1e-3)).clip(0, 1)
    radius += along * d_radius
    right, down = (u - along * dx) / radius, (v - along * dy) / radius
    toward = np.sqrt(np.maximum(1 - right * right - down * down, 0))
    light = (camera.axes @ LIGHT_XYZ).tolist()
    brightness = 0.6 + 0.3 * toward + 0.26 * (light[0] * right + light[1] * down - light[2] * toward)
    if len(flat.owners) and flat.owners[-1] == BALL:
        ball = np.flatnonzero(index == len(flat.owners) - 1)
        seams = ball[_seams(np.array([right[ball], down[ball], toward[ball]]), spin)]
        # On a far ball the lines are thinner than a pixel, and would speckle it unless they faded.
        brightness[seams] *= 1 - np.minimum((radius[seams] / 30) ** 2, 0.75)
    # A table of 32 shades for each capsule spares three multiplications a pixel.
    shades = np.zeros((len(flat.colours), 32, 4), np.uint8)
    shades[..., :3] = np.minimum(flat.colours[:, None] * (np.arange(32)[:, None] / 28), 255)
    level = np.minimum(brightness * 28 + 0.5, 31).astype(np.intp)
    canvas.view(np.uint32).ravel()[pixels] = shades.view(np.uint32).ravel()[index * 32 + level]


def _draw_shadows(canvas: np.ndarray, moment: Moment, camera: Camera) -> None:
    places = np.vstack([moment.players[WEARER + 1 :, :3], moment.ball_xyz]) * (1, 1, 0)
    viewed = camera.view(places)
    for place, radius_m in zip(viewed, [0.6] * (len(places) - 1) + [0.2], strict=True):
        if place[2] < 1:
            continue
        half_px = radius_m * camera.focal_px / place[2] * np.array([1, camera.eye_xyz[2] / place[2]]) + 1
        centre = camera.project(place)
        x1, y1, x2, y2 = (int(edge) for edge in (*(centre - half_px), *(centre + half_px)))
        window = canvas[max(y1, 0) : max(y2, 0), max(x1, 0) : max(x2, 0)]
        if window.size:
            shadow = cv2.resize(SHADOW, (x2 - x1, y2 - y1))[max(-y1, 0) :, max(-x1, 0) :]
            cv2.multiply(window, shadow[: window.shape[0], : window.shape[1]], window, scale=1 / 255)


def draw_play(canvas: np.ndarray, flat: Flat, moment: Moment, camera: Camera) -> np.ndarray:
    """The finished RGB frame. Paints over the canvas."""
    _draw_shadows(canvas, moment, camera)
    nearest = _rasterise(flat, flat.shapes[:, 2] > 0.5, camera)  # anything finer is lost in the blur
    _shade(canvas, flat, nearest, camera, spin=2 * float(moment.ball_xyz.sum()))
    # Without a lens's softness, a detector takes near players for toys.
    return cv2.GaussianBlur(cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB), (3, 3), 0)


def visible_box(flat: Flat, player: int, camera: Camera) -> Box | None:
    """The whole player's box clipped to the frame, or None if over half is hidden or outside."""
    own = flat.owners == player
    if not own.any():
        return None
    whole = np.array([flat.boxes_xyxy[own, :2].min(0), flat.boxes_xyxy[own, 2:].max(0)])
    clipped = whole.clip(0, camera.size)
    in_frame = np.prod(clipped[1] - clipped[0]) / np.prod(whole[1] - whole[0])
    alone = np.count_nonzero(_rasterise(flat, own, camera) >= 0)
    seen = np.isin(_rasterise(flat, np.ones_like(own), camera), np.flatnonzero(own)).sum()
    if in_frame * seen / max(alone, 1) < MIN_VISIBLE_SHARE:
        return None
    x1, y1, x2, y2 = clipped.ravel().tolist()
    return x1, y1, x2, y2
