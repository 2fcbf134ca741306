"""How the head turned between two frames, and which lens explains its turns so far."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from models.drawing.paint import inside, scaled
from models.records import Frame, HeadMotion, Size
from models.tracking.lens import Lens

SMALL_BOX = (480, 480)
LANDMARKS, SEEDS, MIN_AGREEING = 400, 40, 12
AGREE_RAD = 0.02
LENSES = [Lens(focal, bend) for focal in np.geomspace(0.29, 0.73, 9).tolist() for bend in (0.01, 0.5, 1.0)]
TELLING_RAD = 0.1  # a smaller turn says little about the lens
MIN_TURNS, MAX_TURNS = 3, 200  # the lens is judged after the first, and settled after the second


class Camera:
    """Give it the frames in order."""

    def __init__(self) -> None:
        self.lens = Lens()
        self._misfits, self._turns = np.zeros(len(LENSES)), 0
        self._points, self._descriptors = np.zeros((0, 2)), np.zeros((0, 32), np.uint8)
        self._rows: list[float] = []

    def rotation(self, frame: Frame) -> np.ndarray | None:
        """The matrix from directions in the last frame to those in this one.

        None at a cut, in blur or before a bare wall.
        """
        rotation = self._fit(frame)
        self._rows.extend([frame.time_s, *turn_rad(rotation), self.lens.focal, self.lens.bend])
        return rotation

    def motion(self) -> HeadMotion:
        """In all the frames so far."""
        table = np.reshape(self._rows, (-1, 6))
        return HeadMotion(table[:, 0], table[:, 1:4].astype(np.float32), table[:, 4:].astype(np.float32))

    def _fit(self, frame: Frame) -> np.ndarray | None:
        size = inside(frame.size, SMALL_BOX)
        points, descriptors = _landmarks(frame.pixels, size)
        before, known = self._points, self._descriptors
        self._points, self._descriptors = points, descriptors
        if min(len(before), len(points)) < MIN_AGREEING:
            return None
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(known, descriptors)
        matches = sorted(matches, key=lambda match: match.distance)
        pairs = np.array([(before[each.queryIdx], points[each.trainIdx]) for each in matches]).swapaxes(0, 1)
        old, new = self.lens.directions(pairs, size)
        agreeing = _consensus(old, new)
        if agreeing.sum() < MIN_AGREEING:
            return None
        rotation = _aligning(old[agreeing], new[agreeing])
        if rotation[1, 1] < 0.75:  # no head tilts so far at once
            return None
        if rotation[2, 2] < np.cos(TELLING_RAD) and self._turns < MAX_TURNS:
            self._judge_lenses(pairs[:, np.linalg.norm(old @ rotation.T - new, axis=1) < 2 * AGREE_RAD], size)
        return rotation

    def _judge_lenses(self, pairs_xy: np.ndarray, size: Size) -> None:
        """Through the right lens, a turn of the head is a pure rotation."""
        for row, lens in enumerate(LENSES):
            old, new = lens.directions(pairs_xy, size)
            errors_px = lens.pixels(old @ _aligning(old, new).T, size) - pairs_xy[1]
            self._misfits[row] += np.log1p((errors_px**2).sum(axis=1)).mean()
        self._turns += 1
        if self._turns >= MIN_TURNS:
            self.lens = LENSES[self._misfits.argmin()]


def turn_rad(rotation: np.ndarray | None) -> np.ndarray:
    """The head's own rotation vector, or NaN."""
    return np.full(3, np.nan) if rotation is None else Rotation.from_matrix(rotation.T).as_rotvec()


def _landmarks(pixels: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    grey = scaled(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), size)
    orb = cv2.ORB.create(LANDMARKS, nlevels=2, edgeThreshold=16, patchSize=21, fastThreshold=7)
    points, descriptors = orb.detectAndCompute(grey, None)
    return np.reshape([point.pt for point in points], (-1, 2)), descriptors


def _consensus(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """RANSAC without chance: each two of the best matches that keep their angle propose a rotation."""
    seeds = np.column_stack(np.triu_indices(min(len(old), SEEDS), 1))
    spans = [np.linalg.norm(each[seeds[:, 0]] - each[seeds[:, 1]], axis=1) for each in (old, new)]
    seeds = seeds[(np.abs(spans[0] - spans[1]) < AGREE_RAD) & (spans[0] > 5 * AGREE_RAD)]
    if not len(seeds):
        return np.zeros(len(old), bool)
    seeds = seeds[:: len(seeds) // 64 + 1]
    turned = old @ _aligning(old[seeds], new[seeds]).swapaxes(1, 2)
    agreeing = (turned * new).sum(axis=2) > np.cos(AGREE_RAD)
    return agreeing[agreeing.sum(axis=1).argmax()]


def _aligning(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Kabsch's rotations (..., 3, 3) that take the directions (..., N, 3) nearest to the new ones."""
    left, _, right = np.linalg.svd(new.swapaxes(-1, -2) @ old)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right
