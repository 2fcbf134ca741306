"""Notices footage from a camera that was mounted upside down or sideways.

A detector is surest of people who stand upright, so the way in which it finds them best is the right way up.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from models.records import People, Size

MAX_FRAMES = 8  # that are tried each way
MAX_EMPTY_FRAMES = 3  # that show nobody, whichever way
MIN_WINS = 2  # frames in which another way must be better
MIN_RATIO = 1.5  # by which it must be better, in those and over all frames
SURE = 3.0  # the evidence of one person with a score of 0.99
PLAIN_SHARE = 0.6  # of all people: with so many sure ones, nothing is tried
EDGE = 0.01  # of the frame
SHOULDERS, HIPS = [5, 6], [11, 12]

Finder = Callable[[Sequence[np.ndarray]], list[People]]


def evidence(people: People, size: Size) -> np.ndarray:
    """For each person, how surely they stand upright: 0 below a score of 0.78, and 4.7 at 0.998.

    Those at the frame's edge give none: turned over, the wearer's own limbs look like someone standing.
    """
    boxes, y = people.boxes_xyxy, people.keypoints[..., 1]
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    is_inside = (boxes[:, :2] > EDGE * np.array(size)).all(axis=1) & (
        boxes[:, 2:] < (1 - EDGE) * np.array(size)
    ).all(axis=1)
    has_trunk = (people.keypoints[:, SHOULDERS + HIPS, 2] > 0).all(axis=1)
    is_head_up = has_trunk & (y[:, HIPS].mean(axis=1) - y[:, SHOULDERS].mean(axis=1) > 0.15 * height)
    sureness = (-np.log(np.maximum(1 - people.scores, 1e-3)) - 1.5).clip(0)
    return sureness * (is_inside & is_head_up & (height > 1.3 * width))


def rows_to_try(people: Sequence[int], sure: int) -> list[int]:
    """Frames from all over a video, given how many people each has and how many in all are sure."""
    if len(people) < MIN_WINS or sure >= max(PLAIN_SHARE * sum(people), 1):
        return []
    parts = np.array_split(np.arange(len(people)), min(MAX_FRAMES, len(people)))
    rows = [int(part[np.argmax(np.take(people, part))]) for part in parts]
    return rows[1::2] + rows[::2]


def quarter_turns_needed(pictures: Iterable[np.ndarray], find: Finder) -> int:
    """Anticlockwise; 0 unless one other way is clearly better. Upright footage takes a frame or two."""
    totals, wins, empty = np.zeros(4), np.zeros(4, int), 0
    for picture in pictures:
        found = np.zeros(4)
        for turns in (0, 2, 1, 3):
            if turns % 2 == 0 or found[::2].max() < SURE:  # those who stand do not lie on their side
                turned = np.ascontiguousarray(np.rot90(picture, turns))
                found[turns] = evidence(find([turned])[0], (turned.shape[1], turned.shape[0])).sum()
        totals += found
        wins[found.argmax()] += found.max() >= max(SURE, MIN_RATIO * found[0])
        empty += not found.any()
        if totals[0] >= max(2 * SURE, MIN_RATIO * totals[1:].max()) or (
            empty >= MAX_EMPTY_FRAMES and not wins.any()
        ):
            return 0
    best = int(totals.argmax())
    is_clear = wins[best] >= MIN_WINS and totals[best] >= max(
        3 * SURE, MIN_RATIO * np.delete(totals, best).max()
    )
    return best if is_clear else 0
