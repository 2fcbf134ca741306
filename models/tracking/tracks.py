"""Gives each player one number from frame to frame, also across a moment out of view.

At five frames a second a turning head moves a box by several widths, so boxes are not matched by
overlap. They are carried along with the camera, and matched by place, height and clothes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from models.records import Detections, Frame, Size
from models.tracking import camera
from models.tracking.sightings import BODY_M, Look, balls

MEMORY_S = 3.0
MAX_GAP_S = 0.55  # frames further apart are not followed from one to the other
# One standard deviation of each kind of mismatch, and what it grows by in a second out of sight.
PLACE_RAD, PLACE_RAD_PER_S, PLACE_M, PLACE_M_PER_S = 0.02, 0.06, 0.15, 1.0
HEIGHT_LOG, HEIGHT_LOG_PER_S, CUT_OFF_HEIGHT_LOG = 0.1, 0.2, 0.3
CLOTHES = 0.17
MATCH_GAIN = 6.0  # a pair matches while its costs sum to less
RETURN_COST = 2.0  # for a turn of the head that the landmarks do not show
MIN_GAIN_WITHOUT_LANDMARKS = 3.0  # for each player; less than this is a cut
BINS = 4  # to a colour channel
BANDS = ((0.17, 0.48), (0.48, 0.8))  # shirt and shorts, as shares of a standing body


@dataclass(eq=False)
class _Track:
    number: int
    corners: np.ndarray  # (2, 2), in angles
    clothes: np.ndarray
    cut_off: bool
    seen_s: float
    drift_rad_s: float = 0.0


class Tracker:
    """Give it the frames in order."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._count = 0
        self._time_s = -np.inf
        self._landmarks: camera.Landmarks | None = None

    def follow(self, frame: Frame, detections: Detections) -> Look:
        """The detections must be in the frame's own pixels, and leave out the wearer."""
        time_s, size = frame.time_s, frame.size
        found = [_sighting(frame.pixels, box, size, time_s) for box in detections.boxes_xyxy]
        clothes = [each.clothes for each in found]
        landmarks = camera.landmarks(frame.pixels)
        moved = camera.motion(self._landmarks, landmarks) if self._landmarks else None
        self._tracks = [track for track in self._tracks if time_s - track.seen_s <= MEMORY_S]
        for track in self._tracks:
            track.corners = _carried(track.corners, camera.STILL if moved is None else moved)
            if track.seen_s == self._time_s:
                track.corners[:, 0] += track.drift_rad_s * (time_s - self._time_s)
        turn_rad, pairs, gain = _best_match(self._tracks, found, time_s, moved is not None)
        present = min(len(found), sum(track.seen_s == self._time_s for track in self._tracks))
        unbroken = moved is not None or gain >= MIN_GAIN_WITHOUT_LANDMARKS * max(present, 1)
        unbroken &= time_s - self._time_s <= MAX_GAP_S
        if not unbroken:
            self._tracks, pairs = [], {}
        for track in self._tracks:
            track.corners[:, 0] += turn_rad
        numbers = [self._take(each, pairs.get(row)) for row, each in enumerate(found)]
        self._time_s, self._landmarks = time_s, landmarks
        unseen = {
            track.number: camera.to_pixels(track.corners, size).ravel()
            for track in self._tracks
            if track.seen_s < time_s
        }
        boxes, worn = (dict(zip(numbers, each, strict=True)) for each in (detections.boxes_xyxy, clothes))
        return Look(time_s, size, balls(detections, size), boxes, worn, unseen, unbroken)

    def _take(self, sighting: _Track, track: _Track | None) -> int:
        if track is None:
            self._count += 1
            sighting.number = self._count
            self._tracks.append(sighting)
            return sighting.number
        surprise_rad = float((sighting.corners - track.corners)[:, 0].mean())
        track.drift_rad_s = 0.7 * track.drift_rad_s + 0.4 * surprise_rad / (sighting.seen_s - track.seen_s)
        track.clothes = 0.7 * track.clothes + 0.3 * sighting.clothes
        track.corners, track.cut_off, track.seen_s = sighting.corners, sighting.cut_off, sighting.seen_s
        return track.number


def _sighting(pixels: np.ndarray, box_xyxy: np.ndarray, size: Size, time_s: float) -> _Track:
    x1, y1, x2, y2 = box_xyxy.tolist()
    cut_off = y2 > 0.98 * size[1]
    body_px = max(y2 - y1, 2.5 * (x2 - x1) * cut_off)
    histograms = []
    for top, bottom in BANDS:
        rows = slice(int(y1 + top * body_px), int(min(y1 + bottom * body_px, y2)) + 1)
        patch = pixels[rows, int(x1 + 0.28 * (x2 - x1)) : int(x2 - 0.28 * (x2 - x1)) + 1]
        histograms.append(_colours(patch))
    return _Track(0, camera.to_angles(box_xyxy.reshape(2, 2), size), np.array(histograms), cut_off, time_s)


def _colours(patch: np.ndarray) -> np.ndarray:
    """A soft histogram, so that a change of light moves it only a little."""
    if not patch.size:
        return np.full(BINS**3, 1 / BINS**3)
    values = cv2.resize(patch, (8, 12), interpolation=cv2.INTER_AREA).reshape(-1, 3) / 255 * (BINS - 1)
    red, green, blue = np.maximum(1 - np.abs(values.T[..., None] - np.arange(BINS)), 0)
    return np.einsum("pr,pg,pb->rgb", red, green, blue).ravel() / len(values)


def unlikeness(some: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> np.ndarray:
    """Between each pair of clothes: 0 for the same colours, 1 for none in common."""
    return 1 - np.einsum("sbc,obc->so", np.sqrt(some), np.sqrt(others)) / len(BANDS)


def _carried(corners: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """The box stays upright when the head rolls."""
    centre = corners.mean(axis=0)
    return moved @ [*centre, 1] + (corners - centre) * np.hypot(*moved[0, :2])


def _best_match(
    tracks: list[_Track], found: list[_Track], time_s: float, camera_known: bool
) -> tuple[float, dict[int, _Track], float]:
    """A further turn of the head, each sighting's track, and how well they fit.

    Landmarks fail on bare walls, and follow a near player by mistake. So each likely pair suggests a turn.
    """
    if not tracks or not found:
        return 0.0, {}, 0.0
    old, new = (np.array([each.corners for each in some]) for some in (tracks, found))
    old_height, new_height = (np.maximum(some[:, 1, 1] - some[:, 0, 1], 1e-3) for some in (old, new))
    gap_s = np.array([time_s - track.seen_s for track in tracks])[:, None]
    cut_off = np.logical_or.outer([each.cut_off for each in tracks], [each.cut_off for each in found])
    height_spread = np.where(cut_off, CUT_OFF_HEIGHT_LOG, HEIGHT_LOG) + HEIGHT_LOG_PER_S * gap_s
    unlike = unlikeness([each.clothes for each in tracks], [each.clothes for each in found])
    looks = _cost(np.log(old_height[:, None] / new_height) / height_spread) + unlike / CLOTHES**2 / 2
    rad_per_m = old_height[:, None] / BODY_M * (1 + cut_off)
    spread_rad = PLACE_RAD + PLACE_RAD_PER_S * gap_s + (PLACE_M + PLACE_M_PER_S * gap_s) * rad_per_m
    shifts_rad = new[:, :, 0].mean(axis=1) - old[:, :, 0].mean(axis=1)[:, None]
    base = MATCH_GAIN - looks - np.log(gap_s / gap_s.min()) / 2

    def match(turn_rad: float) -> tuple[float, dict[int, _Track], float]:
        gains = np.maximum(base - _cost((shifts_rad - turn_rad) / spread_rad), 0)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        pairs = {int(j): tracks[i] for i, j in zip(rows, columns, strict=True) if gains[i, j] > 0}
        doubt = (turn_rad != 0) * (2 * RETURN_COST if camera_known else RETURN_COST * abs(turn_rad))
        return turn_rad, pairs, float(gains[rows, columns].sum()) - doubt

    likeliest = np.argsort(-base, axis=None, kind="stable")[: len(found) + 2]
    return max(map(match, [0.0, *shifts_rad.ravel()[likeliest].tolist()]), key=lambda each: each[2])


def _cost(deviations: np.ndarray) -> np.ndarray:
    """With heavy tails, since a box is sometimes plain wrong."""
    return 3 * np.log1p(deviations**2 / 5)
