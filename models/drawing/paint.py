"""Draws maps, boxes and skeletons on frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.records import People, Size

Colour = tuple[int, int, int]

WHITE, ORANGE, GREEN, BLUE = (255, 255, 255), (255, 138, 36), (52, 211, 110), (80, 160, 255)
LIMBS = (
    (5, 6),
    (5, 7),
    (7, 9),
    (6, 8),
    (8, 10),
    (5, 11),
    (6, 12),
    (11, 12),
    (11, 13),
    (13, 15),
    (12, 14),
    (14, 16),
)
HEAT_OPACITY = 0.62


def scaled(pixels: np.ndarray, size: Size) -> np.ndarray:
    shrinks = size[0] < pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def inside(size: Size, box: Size) -> Size:
    """The largest size of that shape that fits in the box."""
    scale = min(box[0] / size[0], box[1] / size[1])
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def coloured(heat: np.ndarray, size: Size) -> np.ndarray:
    """A map from 0 to 1 as a picture."""
    levels = (heat.clip(0, 1) * 255).astype(np.uint8)
    return scaled(np.ascontiguousarray(cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]), size)


def by_peak(heat: np.ndarray) -> np.ndarray:
    return heat / max(float(heat.max()), 1e-9)


def with_heat(pixels: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """The frame, glowing where the map (0 to 1) is high."""
    size = (pixels.shape[1], pixels.shape[0])
    # Mixed at the map's size and in bytes, since an overlay does this for every frame.
    opacity = cv2.cvtColor(
        (255 * HEAT_OPACITY * (1.6 * heat).clip(0, 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB
    )
    glow = cv2.multiply(coloured(0.25 + 0.7 * heat, (heat.shape[1], heat.shape[0])), opacity, scale=1 / 255)
    return cv2.add(cv2.multiply(pixels, scaled(~opacity, size), scale=1 / 255), scaled(glow, size))


def draw_box(
    pixels: np.ndarray, box_xyxy: np.ndarray, colour: Colour, thickness: int = 2, text: str = ""
) -> None:
    x1, y1, x2, y2 = (round(float(value)) for value in box_xyxy)
    cv2.rectangle(pixels, (x1, y1), (x2, y2), colour, thickness, cv2.LINE_AA)
    if text:
        draw_text(pixels, text, (x1 - thickness // 2, y1), colour, max(pixels.shape[0] / 900, 0.36))


def draw_text(
    pixels: np.ndarray, text: str, bottom_left: tuple[int, int], colour: Colour, scale: float
) -> None:
    """Dark letters on a coloured tag, kept inside the picture."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    x, y = max(min(bottom_left[0], pixels.shape[1] - width - 6), 0), max(bottom_left[1], height + 5)
    cv2.rectangle(pixels, (x, y - height - 5), (x + width + 6, y), colour, cv2.FILLED)
    cv2.putText(pixels, text, (x + 3, y - 3), cv2.FONT_HERSHEY_SIMPLEX, scale, (20, 20, 20), 1, cv2.LINE_AA)


def draw_people(pixels: np.ndarray, people: People) -> None:
    """Green faces the camera and blue faces away. The number is the facing."""
    for box, points, facing in zip(people.boxes_xyxy, people.keypoints, people.facing, strict=True):
        for limb in (points[list(ends)] for ends in LIMBS):
            if limb[:, 2].all():
                cv2.polylines(pixels, [limb[:, :2].round().astype(np.int32)], False, WHITE, 1, cv2.LINE_AA)
        draw_box(pixels, box, GREEN if facing >= 0.5 else BLUE, 1, f"{facing:.1f}")


def contact_sheet(tiles: Sequence[np.ndarray], columns: int, gap_px: int = 4) -> np.ndarray:
    height, width = (max(tile.shape[axis] for tile in tiles) + gap_px for axis in (0, 1))
    columns = min(columns, len(tiles))
    sheet = np.full((-(-len(tiles) // columns) * height - gap_px, columns * width - gap_px, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        top, left = index // columns * height, index % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet
