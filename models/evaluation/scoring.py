"""One rule that turns any map into a pick, and how far to trust a share of right picks."""

import math
from collections.abc import Sequence

import numpy as np

from models.boxes import areas, iou, normalised
from models.records import PosedFrame

MIN_IOU = 0.5
SIGMAS_PER_BOX = 4  # the box spans two standard deviations each way
NOBODY = -1
Z_95 = 1.959964
MIN_VIDEOS_TO_RESAMPLE = 8
RESAMPLES = 2000


def _profiles(low: np.ndarray, high: np.ndarray, cells: int) -> np.ndarray:
    """(N, cells): along one axis from 0 to 1, the Gaussian that fits each interval. Each sums to 1."""
    centres = (np.arange(cells) + 0.5) / cells
    sigmas = np.maximum((high - low) / SIGMAS_PER_BOX, 0.25 / cells)[:, None]
    profiles = np.exp(-0.5 * ((centres - ((low + high) / 2).clip(0, 1)[:, None]) / sigmas) ** 2)
    return profiles / profiles.sum(axis=1, keepdims=True)


def box_gaussians(frame: PosedFrame, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Each box's Gaussian on a map of this shape: its profile down the rows, and across the columns."""
    return unit_gaussians(normalised(frame.people.boxes_xyxy, frame.source_size), shape)


def unit_gaussians(unit_boxes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The same for boxes in coordinates from 0 to 1."""
    x1, y1, x2, y2 = unit_boxes.T
    return _profiles(y1, y2, shape[0]), _profiles(x1, x2, shape[1])


def player_scores(heat: np.ndarray, frame: PosedFrame) -> np.ndarray:
    """The map's mean under a Gaussian in each box, so that a big box gains little from a small one's peak."""
    down, across = box_gaussians(frame, heat.shape)
    return ((down @ heat) * across).sum(axis=1)


def best(values: np.ndarray, frame: PosedFrame) -> int:
    """The player with the highest value. A tie goes to the one that the detector is surer of."""
    return int(np.lexsort((frame.people.scores, values))[-1]) if len(values) else NOBODY


def pick(heat: np.ndarray, frame: PosedFrame) -> int:
    return best(player_scores(heat, frame), frame)


def pick_centre(frame: PosedFrame) -> int:
    boxes = frame.people.boxes_xyxy
    return best(-np.linalg.norm(boxes[:, :2] + boxes[:, 2:] - frame.source_size, axis=1), frame)


def pick_largest(frame: PosedFrame) -> int:
    return best(areas(frame.people.boxes_xyxy), frame)


def matches(frame: PosedFrame, box_xyxy: np.ndarray) -> np.ndarray:
    """For each detected player, whether it is the one in this box."""
    return iou(frame.people.boxes_xyxy, box_xyxy[None])[:, 0] >= MIN_IOU


def peak_in_box(heat: np.ndarray, frame: PosedFrame, box_xyxy: np.ndarray) -> bool:
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    x1, y1, x2, y2 = normalised(box_xyxy, frame.source_size)
    return bool(
        heat.max() > 0
        and x1 <= (column + 0.5) / heat.shape[1] <= x2
        and y1 <= (row + 0.5) / heat.shape[0] <= y2
    )


def wilson_interval(hits: float, n: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    centre = (hits + Z_95**2 / 2) / (n + Z_95**2)
    half = Z_95 * math.sqrt(hits * (n - hits) / n + Z_95**2 / 4) / (n + Z_95**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def share(hits: np.ndarray, name: str) -> dict[str, object]:
    count, n = int(np.sum(hits)), len(hits)
    return {name: count / n, "ci95": list(wilson_interval(count, n)), "hits": count}


def paired_difference(ours: np.ndarray, theirs: np.ndarray, videos: Sequence[str]) -> dict[str, object]:
    """How much more often `ours` is right on the same frames, with a seeded bootstrap's 95% interval.

    Frames of one video are alike, so whole videos are drawn where there are enough of them.
    """
    gains = np.asarray(ours, float) - theirs
    names, groups = np.unique(videos, return_inverse=True)
    by_video = len(names) >= MIN_VIDEOS_TO_RESAMPLE
    groups = groups if by_video else np.arange(len(gains))
    sums, counts = np.bincount(groups, gains), np.bincount(groups)
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    interval = np.quantile([sums[draw].sum() / counts[draw].sum() for draw in draws], [0.025, 0.975])
    return {
        "difference": gains.mean(),
        "ci95": interval.tolist(),
        "resampled": "videos" if by_video else "frames",
    }
