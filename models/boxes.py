"""Geometry of boxes given as x1, y1, x2, y2."""

import numpy as np

from models.records import Size


def areas(boxes_xyxy: np.ndarray) -> np.ndarray:
    return np.prod(np.maximum(boxes_xyxy[..., 2:] - boxes_xyxy[..., :2], 0), axis=-1)


def intersections(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    """(A, B) areas shared by each box of one set with each of the other."""
    a, b = a_xyxy[:, None], b_xyxy[None]
    return areas(np.concatenate([np.maximum(a, b)[..., :2], np.minimum(a, b)[..., 2:]], axis=-1))


def iou(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    """(A, B) intersections over unions; 0 for empty boxes."""
    shared = intersections(a_xyxy, b_xyxy)
    return shared / np.maximum(areas(a_xyxy)[:, None] + areas(b_xyxy)[None] - shared, 1e-12)


def normalised(boxes_xyxy: np.ndarray, size: Size) -> np.ndarray:
    """The boxes in coordinates from 0 to 1."""
    return boxes_xyxy / np.array([*size, *size], np.float64)


def cells(unit_boxes: np.ndarray, size: Size) -> np.ndarray:
    """For each box, the range x1 <= x < x2, y1 <= y < y2 of the map's cells whose centres lie in it."""
    limits = np.array([*size, *size])
    return np.ceil(unit_boxes * limits - 0.5).clip(0, limits).astype(np.intp)


def resized_balls(balls: np.ndarray, old: Size, new: Size) -> np.ndarray:
    """(B, 5) boxes and scores, in a copy of the frame at another size."""
    x, y = new[0] / old[0], new[1] / old[1]
    return balls * np.array([x, y, x, y, 1], np.float32)
