"""The hall: flat panels, painted once a game and warped into each frame.

Pictures here have an unused fourth channel, so that a pixel moves as one 32-bit word.
"""

from __future__ import annotations

import colorsys
import random
from dataclasses import dataclass

import cv2
import numpy as np

from models.game.camera import NEAR_M, Camera
from models.game.simulation import HOOP, RIM_HEIGHT_M

PAINT_PX_PER_M = 40
HALF_WIDTH_M, BACK_M, FRONT_M, HEIGHT_M = 10.0, -1.5, 16.5, 7.0
WHITE = (240, 238, 232)

Colour = tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Panel:
    texture: np.ndarray  # (rows, columns, 4)
    corner_xyz: tuple[float, float, float]  # of the texture's top left
    across_xyz: tuple[float, float, float]  # its top edge
    down_xyz: tuple[float, float, float]  # its left edge


def _px(*metres: float) -> tuple[int, ...]:
    return tuple(round(value * PAINT_PX_PER_M) for value in metres)


def _blank(width_m: float, height_m: float, colour: Colour) -> np.ndarray:
    return np.full((*_px(height_m, width_m), 4), (*colour, 0), np.uint8)


def _patch(
    texture: np.ndarray, x: float, y: float, w: float, h: float, colour: Colour, line: int = -1
) -> None:
    cv2.rectangle(texture, _px(x, y), _px(x + w, y + h), colour, line)


def _lit(texture: np.ndarray, rng: random.Random) -> np.ndarray:
    """Uneven light, and a blur that keeps far lines from flickering."""
    coarse = np.array([[rng.uniform(0.86, 1.04) for _ in range(7)] for _ in range(5)], np.float32)
    light = cv2.resize(coarse, texture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return cv2.GaussianBlur(cv2.convertScaleAbs(texture * light[..., None]), (0, 0), 0.9)


def _floor(rng: random.Random, paint: Colour) -> np.ndarray:
    wood = np.array([212, 168, 116]) * rng.uniform(0.88, 1.06)
    floor = _blank(2 * HALF_WIDTH_M, FRONT_M - BACK_M, (0, 0, 0))
    for x in np.arange(0, 2 * HALF_WIDTH_M, 0.125):
        for y in np.arange(-rng.uniform(0, 2), FRONT_M - BACK_M, 2.0):
            _patch(floor, x, y, 0.125, 2.0, (wood * rng.uniform(0.94, 1.05)).tolist())
    x, y = HALF_WIDTH_M, -BACK_M  # the middle of the baseline
    _patch(floor, x - 2.45, y, 4.9, 5.8, paint)
    _patch(floor, x - 2.45, y, 4.9, 5.8, WHITE, 3)
    _patch(floor, x - 7.5, y, 15, 14, WHITE, 3)
    for centre_m, radius_m, end_deg in ((5.8, 1.8, 360), (14, 1.8, 360), (HOOP.imag, 6.75, 180)):
        cv2.ellipse(
            floor, _px(x, y + centre_m), _px(radius_m, radius_m), 0, 0, end_deg, WHITE, 2, cv2.LINE_AA
        )
    for edge in (x - 6.75, x + 6.75):
        cv2.line(floor, _px(edge, y), _px(edge, y + HOOP.imag), WHITE, 3)
    return _lit(floor, rng)


def _wall(rng: random.Random, width_m: float, plaster: Colour, paint: Colour) -> np.ndarray:
    wall = _blank(width_m, HEIGHT_M, plaster)
    for row, y in enumerate(np.arange(0, HEIGHT_M, 0.3)):
        for x in np.arange(-0.3 * (row % 2), width_m, 0.6):
            _patch(wall, x, y, 0.6, 0.3, (np.array(plaster) * rng.uniform(0.96, 1.02)).tolist())
    _patch(wall, 0, HEIGHT_M - 2.45, width_m, 0.22, paint)
    _patch(wall, 0, HEIGHT_M - 0.15, width_m, 0.15, (70, 62, 56))
    for x in np.arange(0.9, width_m - 2.5, 3.2):
        for pane in range(3):
            _patch(wall, x + 0.75 * pane, 1.0, 0.75, 1.6, (226, 240, 252))
            _patch(wall, x + 0.75 * pane, 1.0, 0.75, 1.6, (104, 108, 114), 2)
    door_m = rng.uniform(1, width_m - 3)
    for x in (door_m, door_m + 0.9):
        _patch(wall, x, HEIGHT_M - 2.1, 0.9, 2.1, (132, 104, 78))
        _patch(wall, x, HEIGHT_M - 2.1, 0.9, 2.1, (78, 64, 52), 2)
        _patch(wall, x + 0.3, HEIGHT_M - 1.8, 0.3, 0.5, (186, 200, 208))
    return _lit(wall, rng)


def build_gym(rng: random.Random) -> list[Panel]:
    """Panels in the order of drawing."""
    paint = colorsys.hsv_to_rgb(rng.choice((0.0, 0.4, 0.55, 0.61)), rng.uniform(0.45, 0.65), 150)
    plaster = colorsys.hsv_to_rgb(rng.uniform(0.08, 0.2), rng.uniform(0.03, 0.14), rng.uniform(200, 228))
    width_m, length_m, left_m = 2 * HALF_WIDTH_M, FRONT_M - BACK_M, -HALF_WIDTH_M
    panels = [Panel(_floor(rng, paint), (left_m, BACK_M, 0), (width_m, 0, 0), (0, length_m, 0))]
    for x, y, along_x, along_y in (
        (left_m, BACK_M, width_m, 0),
        (left_m, FRONT_M, width_m, 0),
        (left_m, BACK_M, 0, length_m),
        (-left_m, BACK_M, 0, length_m),
    ):
        wall = _wall(rng, along_x + along_y, plaster, paint)
        panels.append(Panel(wall, (x, y, HEIGHT_M), (along_x, along_y, 0), (0, 0, -HEIGHT_M)))
    board = _blank(1.8, 1.05, (248, 248, 248))
    _patch(board, 0, 0, 1.78, 1.03, (60, 60, 66), 3)
    _patch(board, 0.6, 0.45, 0.6, 0.45, (196, 60, 44), 2)
    return [*panels, Panel(board, (-0.9, HOOP.imag - 0.38, 3.95), (1.8, 0, 0), (0, 0, -1.05))]


def _ahead(corners: np.ndarray) -> np.ndarray:
    """The part of a polygon that lies in front of the lens."""
    kept = []
    for start, end in zip(corners, corners[[1, 2, 3, 0]], strict=True):
        if start[2] >= NEAR_M:
            kept.append(start)
        if (start[2] >= NEAR_M) != (end[2] >= NEAR_M):
            kept.append(start + (end - start) * (NEAR_M - start[2]) / (end[2] - start[2]))
    return np.array(kept).reshape(-1, 3)


def _draw_panel(canvas: np.ndarray, panel: Panel, camera: Camera) -> None:
    corner = camera.view(np.array(panel.corner_xyz))
    across, down = np.array([panel.across_xyz, panel.down_xyz]) @ camera.axes.T
    outline = _ahead(np.array([corner, corner + across, corner + across + down, corner + down]))
    if len(outline) == 0:
        return
    width, height = camera.size
    mask = np.zeros((height, width), np.uint8)
    cv2.fillConvexPoly(mask, camera.project(outline).round().astype(np.int32), 1)
    x, y, w, h = cv2.boundingRect(mask)
    if w == 0:
        return
    rows, columns = panel.texture.shape[:2]
    lens = np.array([[camera.focal_px, 0, width / 2 - x], [0, camera.focal_px, height / 2 - y], [0, 0, 1]])
    homography = lens @ np.array([across / columns, down / rows, corner]).T
    warped = cv2.warpPerspective(panel.texture, homography, (w, h), borderMode=cv2.BORDER_REPLICATE)
    cv2.copyTo(warped, mask[y : y + h, x : x + w], canvas[y : y + h, x : x + w])


def _draw_lines(
    canvas: np.ndarray, lines_xyz: np.ndarray, width_m: float, colour: Colour, camera: Camera
) -> None:
    viewed = camera.view(lines_xyz)
    if viewed[..., 2].min() > 1:
        thickness = max(1, round(width_m * camera.focal_px / viewed[..., 2].mean()))
        sixteenths = (16 * camera.project(viewed)).astype(np.int32)
        cv2.polylines(canvas, list(sixteenths), False, colour, thickness, cv2.LINE_AA, shift=4)


def draw_gym(panels: list[Panel], camera: Camera) -> np.ndarray:
    canvas = np.empty((*camera.size[::-1], 4), np.uint8)
    canvas.view(np.uint32).fill(0x78787878)  # what no panel covers is the ceiling
    for panel in panels[:-1]:
        _draw_panel(canvas, panel, camera)
    struts = [[(x, BACK_M, z), (x, HOOP.imag - 0.38, 3.5)] for x in (-0.5, 0.5) for z in (3.2, 4.4)]
    _draw_lines(canvas, np.array(struts), 0.04, (84, 86, 92), camera)
    _draw_panel(canvas, panels[-1], camera)
    angles = np.linspace(0, 2 * np.pi, 13)
    ring = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    rim = 0.23 * ring + (0, HOOP.imag, RIM_HEIGHT_M)
    hem = 0.12 * np.roll(ring, 1, axis=0) + (0, HOOP.imag, RIM_HEIGHT_M - 0.42)
    _draw_lines(canvas, np.stack([rim, hem], axis=1), 0.005, WHITE, camera)
    _draw_lines(canvas, rim[None], 0.03, (214, 78, 30), camera)
    return canvas
