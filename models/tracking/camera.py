"""How the head moved between two frames. Places are angles here, so that a turn moves them all alike."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.drawing.paint import inside, scaled
from models.records import Size

FOCAL_SHARE = 0.5  # of the longer side: the lens is unknown, so it is taken to span 90 degrees
SMALL_BOX = (480, 480)
LANDMARKS, MIN_AGREEING = 500, 12
AGREE_RAD = 0.02
STILL = np.eye(2, 3)


def focal_px(size: Size) -> float:
    return FOCAL_SHARE * max(size)


def to_angles(points_xy: np.ndarray, size: Size) -> np.ndarray:
    """(..., 2) places on a cylinder around the head: to the right in radians, and down."""
    x, y = np.moveaxis((points_xy - np.divide(size, 2)) / focal_px(size), -1, 0)
    return np.stack([np.arctan(x), y / np.hypot(1, x)], axis=-1)


def to_pixels(angles: np.ndarray, size: Size) -> np.ndarray:
    x = np.tan(angles[..., 0].clip(-1.4, 1.4))
    return np.stack([x, angles[..., 1] * np.hypot(1, x)], axis=-1) * focal_px(size) + np.divide(size, 2)


@dataclass(frozen=True, eq=False)
class Landmarks:
    angles: np.ndarray  # (N, 2)
    descriptors: np.ndarray  # (N, 32)


def landmarks(pixels: np.ndarray) -> Landmarks:
    size = inside((pixels.shape[1], pixels.shape[0]), SMALL_BOX)
    grey = cv2.cvtColor(scaled(pixels, size), cv2.COLOR_RGB2GRAY)
    orb = cv2.ORB.create(LANDMARKS, nlevels=3, edgeThreshold=16, patchSize=21, fastThreshold=7)
    points, descriptors = orb.detectAndCompute(grey, None)
    return Landmarks(to_angles(np.reshape([point.pt for point in points], (-1, 2)), size), descriptors)


def motion(before: Landmarks, after: Landmarks) -> np.ndarray | None:
    """The (2, 3) map from the angles before to those after; None at a cut, in blur or before a bare wall."""
    if min(len(before.angles), len(after.angles)) < MIN_AGREEING:
        return None
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(before.descriptors, after.descriptors)
    if len(matches) < MIN_AGREEING:
        return None
    old, new = np.array([(match.queryIdx, match.trainIdx) for match in matches]).T
    found, agreeing = cv2.estimateAffinePartial2D(
        before.angles[old], after.angles[new], ransacReprojThreshold=AGREE_RAD
    )
    plausible = found is not None and np.abs(found[:, :2] - STILL[:, :2]).max() < 0.35
    return found if plausible and agreeing.sum() >= MIN_AGREEING else None
