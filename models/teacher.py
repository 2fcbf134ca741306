"""The EgoTransformer: from the people in a frame to a map of whom the wearer will pass to."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from models.boxes import normalised
from models.records import PosedFrame, Size
from models.scoring import box_gaussians, player_scores
from models.settings import Settings

MAP_SIZE = (160, 90)
REFERENCE_ROWS = 368  # heights are measured as if the frame had this many, whatever its resolution
TEACHER_SETTINGS = ("location_prior", "size_prior", "pose_prior", "sigma_px", "overlap", "teacher_map")
FRAMES_PER_SUM = 4096
SHARPNESS = 4  # a player with 0.8 of the best score gets a peak of 0.4
FAINT = 0.002  # less is stored as 0, which compresses


def cells(unit_boxes: np.ndarray, size: Size) -> np.ndarray:
    """For each box, the range x1 <= x < x2, y1 <= y < y2 of the map's cells whose centres lie in it."""
    limits = np.array([*size, *size])
    return np.ceil(unit_boxes * limits - 0.5).clip(0, limits).astype(np.intp)


def location_prior(frames: Iterable[PosedFrame], size: Size = MAP_SIZE) -> tuple[np.ndarray, int]:
    """The mean over frames of their boxes' confidences, and the number of frames.

    A box marks only its four corners, and one running sum at the end fills all the boxes in.
    """
    corners = np.zeros((size[1] + 1, size[0] + 1))
    remaining, count = iter(frames), 0
    while some := list(islice(remaining, FRAMES_PER_SUM)):
        sizes = np.repeat(
            [frame.source_size for frame in some], [len(frame.people) for frame in some], axis=0
        )
        boxes = np.concatenate([frame.people.boxes_xyxy for frame in some]) / np.tile(sizes, 2)
        scores = np.concatenate([frame.people.scores for frame in some], dtype=np.float64)
        x1, y1, x2, y2 = cells(boxes, size).T
        for y, x, sign in ((y1, x1, 1), (y1, x2, -1), (y2, x1, -1), (y2, x2, 1)):
            np.add.at(corners, (y, x), sign * scores)
        count += len(some)
    total = corners.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]
    return np.where(total > 1e-6, total, 0) / max(count, 1), count  # rounding must not leave a trace


def pseudo_ground_truth(frame: PosedFrame, prior: np.ndarray, settings: Settings) -> np.ndarray:
    """A map of the prior's shape with a maximum of 1, or all 0 where nobody is a candidate."""
    people = frame.people
    boxes = normalised(people.boxes_xyxy, frame.source_size)
    weights = np.ones(len(people))
    if settings.size_prior:
        weights *= np.exp(-settings.sigma_px / np.maximum((boxes[:, 3] - boxes[:, 1]) * REFERENCE_ROWS, 1e-6))
    if settings.pose_prior:
        weights *= people.facing
    ranges = cells(boxes, (prior.shape[1], prior.shape[0])).tolist()
    result = _paint(ranges, weights, prior.shape, settings.overlap)
    if settings.location_prior:
        result *= _paint(ranges, people.scores, prior.shape, settings.overlap)
        result *= prior
    if not result.any():
        return result
    if settings.teacher_map == "peaks":
        result = _peaks(result, frame)
    return result / result.max()


def _peaks(formula: np.ndarray, frame: PosedFrame) -> np.ndarray:
    """From flat boxes a student mostly learns where people are. These teach it who comes first."""
    down, across = box_gaussians(frame, formula.shape)
    scores = player_scores(formula, frame)
    heights = (scores / scores.max()) ** SHARPNESS
    down = (down * (heights / down.max(axis=1) / across.max(axis=1))[:, None]).astype(np.float32)
    peaks = (down[:, :, None] * across.astype(np.float32)[:, None])[heights > FAINT].max(axis=0)
    return peaks * (peaks > FAINT)


def _paint(ranges: list[list[int]], values: np.ndarray, shape: tuple[int, ...], overlap: str) -> np.ndarray:
    combine = np.add if overlap == "sum" else np.maximum
    canvas = np.zeros(shape, np.float32)
    for (x1, y1, x2, y2), value in zip(ranges, values.tolist(), strict=True):
        patch = canvas[y1:y2, x1:x2]
        combine(patch, value, out=patch)
    return canvas
