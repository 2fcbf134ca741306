"""The EgoTransformer: from the people in a frame to a map of whom the wearer will pass to."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from models.boxes import normalised
from models.evaluation.scoring import box_gaussians, player_scores
from models.records import PosedFrame, Size
from models.settings import Settings

MAP_SIZE = (160, 90)
REFERENCE_ROWS = 368  # heights are measured as if the frame had this many, whatever its resolution
TEACHER_SETTINGS = ("location_prior", "size_prior", "pose_prior", "sigma_px", "overlap", "teacher_map")
FRAMES_PER_SUM = 4096
SHARPNESS = 4  # a player with 0.8 of the best score gets a peak of 0.4
MIN_SPREAD = 0.1  # of the frame's width, so that a few frames cannot rule most of it out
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


def centres_prior(frames: Iterable[PosedFrame], size: Size = MAP_SIZE) -> tuple[np.ndarray, int]:
    """A Gaussian fitted to how far across the frame the players are, and the number of frames.

    Each player counts once, however big. Height in the frame tells only how the head is tilted.
    """
    moments, count = np.zeros(3), 0
    for frame in frames:
        across = frame.people.boxes_xyxy[:, ::2].mean(axis=1, dtype=np.float64) / frame.source_size[0]
        moments += frame.people.scores @ across[:, None] ** np.arange(3)
        count += 1
    mean, mean_square = moments[1:] / max(moments[0], 1e-12)
    variance = max(mean_square - mean**2, MIN_SPREAD**2)
    curve = np.exp(-(((np.arange(size[0]) + 0.5) / size[0] - mean) ** 2) / variance / 2)
    return np.tile(curve * (moments[0] > 0), (size[1], 1)), count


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
    if settings.overlap == "own":
        if settings.location_prior:
            weights *= people.scores * player_scores(prior, frame)
        if settings.teacher_map == "peaks":
            return peaks(weights, frame, prior.shape)
    result = _paint(ranges, weights, prior.shape, settings.overlap)
    if settings.location_prior and settings.overlap != "own":
        result *= _paint(ranges, people.scores, prior.shape, settings.overlap)
        result *= prior
    if settings.teacher_map == "peaks":
        return peaks(player_scores(result, frame), frame, prior.shape)
    return result / result.max() if result.any() else result


def peaks(scores: np.ndarray, frame: PosedFrame, shape: tuple[int, ...]) -> np.ndarray:
    """From flat boxes a student mostly learns where people are. These teach it who comes first."""
    if not scores.any():
        return np.zeros(shape, np.float32)
    down, across = box_gaussians(frame, shape)
    heights = (scores / scores.max()) ** SHARPNESS
    down = (down * (heights / down.max(axis=1) / across.max(axis=1))[:, None]).astype(np.float32)
    result = (down[:, :, None] * across.astype(np.float32)[:, None])[heights > FAINT].max(axis=0)
    return result * (result > FAINT) / result.max()


def receiver_map(frame: PosedFrame) -> np.ndarray:
    """A Gaussian in the box of the frame's first person, who is known to get the pass."""
    return peaks(np.eye(len(frame.people))[0], frame, MAP_SIZE[::-1])


def confidence_map(frame: PosedFrame) -> np.ndarray:
    """The paper's pose network as it comes: the boxes' confidences, summed, with no prior."""
    ranges = cells(normalised(frame.people.boxes_xyxy, frame.source_size), MAP_SIZE).tolist()
    return _paint(ranges, frame.people.scores, MAP_SIZE[::-1], "sum")


def _paint(ranges: list[list[int]], values: np.ndarray, shape: tuple[int, ...], overlap: str) -> np.ndarray:
    combine = np.add if overlap == "sum" else np.maximum
    canvas = np.zeros(shape, np.float32)
    for (x1, y1, x2, y2), value in zip(ranges, values.tolist(), strict=True):
        patch = canvas[y1:y2, x1:x2]
        combine(patch, value, out=patch)
    return canvas
