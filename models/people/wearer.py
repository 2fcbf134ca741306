"""Tells the wearer's own arms, legs and shadow from other people.

They come into view from below, and show no real head or shoulders. Neither sign is enough alone.
"""

import numpy as np

from models.boxes import normalised
from models.people.nms import share_inside

# In shares of the frame's width or height.
EDGE_MARGIN = 0.025
LOW_EDGE = 0.75
MAX_SLIVER_WIDTH = 0.2
CORNER = 0.05

MIN_SLIVER_ASPECT = 1.2
MAX_BLACK = 24  # of 255
RIM_RADIUS = 0.95  # of the ellipse that fills the frame
MIN_BODY = 0.55
PART_SHARE = 0.8


def may_be_wearer(picture: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    """(N,) the boxes whose place does not rule it out. Appearance matters only for these."""
    x1, _, x2, y2 = normalised(boxes_xyxy, (picture.shape[1], picture.shape[0])).T
    side_gap = np.minimum(x1, 1 - x2)
    at_edge = np.minimum(side_gap, 1 - y2) < EDGE_MARGIN
    if _is_round(picture):
        at_edge |= 2 * np.hypot(0.5 - side_gap, y2 - 0.5) >= RIM_RADIUS
    # An arm reaches inward. An upright strip along a side is someone who is mostly out of the frame.
    width_px, height_px = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).T
    narrow = (x2 - x1 < MAX_SLIVER_WIDTH) & (height_px > MIN_SLIVER_ASPECT * width_px)
    return at_edge & (y2 > 0.5) & ~(narrow & (side_gap < EDGE_MARGIN))


def is_wearer(picture: np.ndarray, boxes_xyxy: np.ndarray, body: np.ndarray) -> np.ndarray:
    """(N,), given each box's probability of showing a body rather than limbs or a shadow."""
    limbs = may_be_wearer(picture, boxes_xyxy) & (body < MIN_BODY)
    from_below = limbs & (boxes_xyxy[:, 3] > LOW_EDGE * len(picture))
    # A raised hand may have a box of its own, inside that of its arm.
    return limbs & (share_inside(boxes_xyxy, boxes_xyxy[from_below]) > PART_SHARE).any(axis=1)


def _is_round(picture: np.ndarray) -> bool:
    """A fisheye leaves the corners black, and its view ends before the frame does."""
    side_px = max(round(CORNER * min(picture.shape[:2])), 1)
    ends = (slice(side_px), slice(-side_px, None))
    return all(picture[rows, columns].mean() < MAX_BLACK for rows in ends for columns in ends)
