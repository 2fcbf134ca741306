"""The location prior: where players usually appear in the training frames."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from models.boxes import cells
from models.records import MAP_SIZE, PosedFrame, Size

FRAMES_PER_SUM = 4096
MIN_SPREAD = 0.1  # of the frame's width, so that a few frames cannot rule most of it out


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
