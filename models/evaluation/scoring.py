"""One rule that turns any map into a pick."""

import numpy as np

from models.boxes import areas, iou, normalised
from models.records import PosedFrame

MIN_IOU = 0.5
SIGMAS_PER_BOX = 4  # the box spans two standard deviations each way
NOBODY = -1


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


def ranked(values: np.ndarray, frame: PosedFrame) -> np.ndarray:
    """The players, highest value first. A tie goes to the one that the detector is surer of."""
    return np.lexsort((frame.people.scores, values))[::-1]


def best(values: np.ndarray, frame: PosedFrame) -> int:
    return int(ranked(values, frame)[0]) if len(values) else NOBODY


def pick(heat: np.ndarray, frame: PosedFrame) -> int:
    return best(player_scores(heat, frame), frame)


def baseline_scores(frame: PosedFrame) -> dict[str, np.ndarray]:
    """The simple guesses, each as a score for every player."""
    boxes = frame.people.boxes_xyxy
    from_centre = np.linalg.norm(boxes[:, :2] + boxes[:, 2:] - frame.source_size, axis=1)
    return {"centre": -from_centre, "largest": areas(boxes)}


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
