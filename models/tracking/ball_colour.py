"""Learns this recording's ball from the detector's sure, near sightings, and finds it by its colour.

That costs a hundredth of a detector's pass, and it also finds a ball that is too far for the detector.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from models.boxes import iou
from models.drawing.paint import inside

WORK_SIDE_PX = 960
BINS = (45, 16, 8)  # of hue, saturation and value
RANGES = [0, 180, 0, 256, 0, 256]
SURE, MIN_SHARE = 0.75, 0.022  # a ball to learn from: its score, and its width over the frame's longer side
MIN_RATIO = 25.0  # a ball's colour is this much commoner on the ball than in the hall
MEMORY = 30  # sightings; the light, the hall or the ball may change
MIN_SIDE_PX, MAX_PATCHES = 5, 10
MIN_FILLED, ROUND = 0.3, 0.8  # the share of its circle that a patch fills
MIN_TESTS, MIN_HIT_SHARE = 3, 0.7


@dataclass(frozen=True, eq=False)
class BallColour:
    table: np.ndarray  # BINS: 255 for the ball's colours, else 0
    trust: float = 1.0  # low where the hall has many round patches of those colours

    def find(self, pixels: np.ndarray, side_px: int = WORK_SIDE_PX) -> np.ndarray:
        """(B, 5) boxes and scores of the round patches of this colour in an RGB picture."""
        size = pixels.shape[1], pixels.shape[0]
        small = cv2.resize(pixels, inside(size, (side_px, side_px))) if max(size) > side_px else pixels
        mask = cv2.medianBlur(self._mask(_hsv(small)), 3)  # it closes the seams, and thin lines go
        found = []
        for outline in cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            (x, y), radius = cv2.minEnclosingCircle(outline)
            area = cv2.contourArea(outline) + cv2.arcLength(outline, True) / 2
            filled = area / np.pi / (radius + 0.5) ** 2
            if 2 * radius + 1 >= MIN_SIDE_PX and filled > MIN_FILLED:
                found.append([x - radius, y - radius, x + radius + 1, y + radius + 1, filled])
        balls = np.array(found, np.float32).reshape(-1, 5)
        balls[:, 4] = np.interp(balls[:, 4], [MIN_FILLED, ROUND], [0, self.trust])
        balls[:, 4] *= np.minimum((balls[:, 2] - balls[:, 0]) / (2 * MIN_SIDE_PX), 1)  # any speck is round
        balls[:, :4] *= size[0] / small.shape[1]
        return balls[np.argsort(-balls[:, 4], kind="stable")[:MAX_PATCHES]]

    def rescored(self, pixels: np.ndarray, balls: np.ndarray) -> np.ndarray:
        """The detector's balls, with lower scores for those of another colour, such as lamps and heads."""
        shares = [self._mask(_inner(pixels, ball[:4])).mean() / 255 for ball in balls]
        return np.column_stack([balls[:, :4], balls[:, 4] * np.interp(shares, [0, 0.25], [0.2, 1])])

    def _mask(self, hsv: np.ndarray) -> np.ndarray:
        return cv2.calcBackProject([hsv], [0, 1, 2], cv2.Mat(self.table, wrap_channels=False), RANGES, 1)


class ColourLearner:
    """Each sighting first tests the colour learnt so far, and then teaches it."""

    def __init__(self) -> None:
        self._ball, self._hall = np.zeros((2, *BINS), np.float32)
        self._table = np.zeros(BINS, np.float32)
        self._tests = self._hits = self._patches = self._true_patches = 0.0

    @property
    def is_tested(self) -> bool:
        return self._tests > MIN_TESTS - 1

    @property
    def colour(self) -> BallColour | None:
        """None while it fails to find most of the balls that the detector is sure of."""
        if not self.is_tested or self._hits < MIN_HIT_SHARE * self._tests:
            return None
        return BallColour(self._table, float(np.sqrt(self._true_patches / self._patches)))

    def learn(self, pixels: np.ndarray, balls: np.ndarray) -> None:
        """From one RGB picture and the detector's balls in it."""
        large = (balls[:, 2:4] - balls[:, :2]).min(axis=1) > MIN_SHARE * max(pixels.shape)
        if not len(sure := balls[large & (balls[:, 4] > SURE)]):
            return
        box, keep = sure[0, :4], 1 - 1 / MEMORY
        if self._ball.any():
            patches = BallColour(self._table).find(pixels)
            hit = iou(box[None], patches[:, :4])[0] > 0.4
            self._tests, self._hits = keep * self._tests + 1, keep * self._hits + hit.any()
            self._patches = keep * self._patches + patches[:, 4].sum()
            self._true_patches = keep * self._true_patches + patches[hit, 4].sum()
        hall = np.full(pixels[::4, ::4].shape[:2], 255, np.uint8)
        x1, y1, x2, y2 = (box / 4).round().astype(int).clip(0)
        hall[y1:y2, x1:x2] = 0
        self._hall = keep * self._hall + _histogram(_hsv(pixels[::4, ::4]), hall)
        self._ball = keep * self._ball + _histogram(_inner(pixels, box), None)
        ball = gaussian_filter(self._ball, 0.7, mode=("wrap", "nearest", "nearest"))
        self._table = ((ball > MIN_RATIO * self._hall) & (ball > 0.01 * ball.max())) * np.float32(255)


def _hsv(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV)


def _inner(pixels: np.ndarray, box_xyxy: np.ndarray) -> np.ndarray:
    """HSV samples from the disc inside a ball's box."""
    across, down = np.mgrid[-1:1:16j, -1:1:16j]
    offsets = np.column_stack([across.ravel(), down.ravel()])[np.hypot(across, down).ravel() <= 1]
    points = (box_xyxy[:2] + box_xyxy[2:]) / 2 + 0.42 * offsets * (box_xyxy[2:] - box_xyxy[:2])
    x, y = points.astype(int).clip(0, np.array(pixels.shape[1::-1]) - 1).T
    return _hsv(pixels[None, y, x])


def _histogram(hsv: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    counts = np.asarray(cv2.calcHist([hsv], [0, 1, 2], mask, BINS, RANGES))
    return counts / counts.sum()
