"""Non-maximum suppression: a detector of DETR's kind often gives several."""

import numpy as np

from models.boxes import areas, intersections, iou
from models.records import Size

MAX_IOU = 0.6
# A box on half of a person overlaps the whole less, but has the same left and right. A neighbour's has not.
MAX_ALIGNED_IOU, ALIGNED_COLUMNS_IOU = 0.4, 0.8
MEMBER_SHARE = 0.8
GROUP_IOU = 0.7
MAX_BALLS, SAME_BALL_IOU = 10, 0.3
MAX_BALL_ASPECT = 1.8  # where the frame's edge does not cut it


def nms(boxes_xyxy: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """(N,) False for a box that repeats a surer one, or only spans a group of surer ones."""
    overlaps, inside = iou(boxes_xyxy, boxes_xyxy), share_inside(boxes_xyxy, boxes_xyxy)
    columns = boxes_xyxy * [1, 0, 1, 0] + [0, 0, 0, 1]
    repeats = overlaps > np.where(iou(columns, columns) > ALIGNED_COLUMNS_IOU, MAX_ALIGNED_IOU, MAX_IOU)
    kept = np.zeros(len(scores), bool)
    for row in np.argsort(-scores, kind="stable"):
        members = boxes_xyxy[kept & (inside[:, row] > MEMBER_SHARE)]
        kept[row] = not repeats[row, kept].any() and not _spans(boxes_xyxy[row], members)
    return kept


def is_referee(
    boxes_xyxy: np.ndarray, scores: np.ndarray, referees_xyxy: np.ndarray, referee_scores: np.ndarray
) -> np.ndarray:
    """(N,) True for a person whom the detector is surer to be a referee, in this box or in another."""
    same = iou(boxes_xyxy, referees_xyxy) > MAX_IOU
    return (same * referee_scores).max(axis=1, initial=0) > scores


def joined_balls(boxes_xyxy: np.ndarray, scores: np.ndarray, size: Size) -> np.ndarray:
    """(B, 5) a box and a score for each ball, the surest first. A detector in doubt gives it many boxes."""
    sides = np.maximum(boxes_xyxy[:, 2:] - boxes_xyxy[:, :2], 1)
    at_edge = (np.hstack([boxes_xyxy[:, :2], size - boxes_xyxy[:, 2:]]) < 0.01 * max(size)).any(axis=1)
    free = at_edge | (sides.max(axis=1) < MAX_BALL_ASPECT * sides.min(axis=1))
    free &= sides.max(axis=1) < max(size) / 2
    overlapping, sums = iou(boxes_xyxy, boxes_xyxy) > SAME_BALL_IOU, np.zeros(len(scores))
    for row in np.argsort(-scores, kind="stable"):
        if free[row]:
            others = scores[free & overlapping[row]].sum() - scores[row]
            sums[row] = scores[row] + (1 - scores[row]) * min(others / 2, 0.5)
            free &= ~overlapping[row]
    rows = np.argsort(-sums, kind="stable")[: min(np.count_nonzero(sums), MAX_BALLS)]
    return np.column_stack([boxes_xyxy, sums])[rows].astype(np.float32)


def share_inside(a_xyxy: np.ndarray, b_xyxy: np.ndarray) -> np.ndarray:
    """(A, B) the share of each box of the first set that lies in each of the second."""
    return intersections(a_xyxy, b_xyxy) / np.maximum(areas(a_xyxy)[:, None], 1e-12)


def _spans(box_xyxy: np.ndarray, members_xyxy: np.ndarray) -> bool:
    if len(members_xyxy) < 2:
        return False
    extent = np.append(members_xyxy[:, :2].min(axis=0), members_xyxy[:, 2:].max(axis=0))
    return bool(iou(box_xyxy[None], extent[None])[0, 0] > GROUP_IOU)
