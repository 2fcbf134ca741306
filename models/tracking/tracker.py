"""Gives each person one number from frame to frame, also across some seconds out of view.

At five frames a second a turning head moves a box by several widths, so boxes are not matched by overlap.
Each track is a Kalman filter on the person's bearing and distance, which turns with the camera.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from models.people.nms import share_inside
from models.records import Size
from models.tracking.clothes import likeness, unit
from models.tracking.lens import Lens, cartesian, is_cut_off, polar

MEMORY_S = 4.0
MAX_GAP_S = 0.55  # frames further apart are not followed from one to the other
HIDDEN_S = 0.45  # for this long, someone who has gone behind another keeps a box
# Standard deviations across, down and in depth.
SPEED_M_S = np.array([1.7, 0.7, 1.7])
BOX_M = np.array([0.16, 0.1, 0.0])
BOX_ERROR = np.array([0.006, 0.006, 0.1])  # in the units of polar()
CUT_OFF_ERROR = np.array([0.03, 0.03, 0.3])
CROWDED_ERROR = np.array([0.7, 0.7, 2.0])  # the errors grow by this share for a box that lies in others
MAX_SURPRISE = 1.3  # standard deviations: a box further off moves its track less
STRIDE_S = 1.2  # how long a player keeps a velocity
CLOTHES_KEPT = 0.88  # from one sighting to the next
CLOTHES_COST = 30.0  # for having no colour in common
MATCH_GAIN = 19.0  # a pair matches while its costs sum to less
DOUBT_COST = 3.0  # for a track that was seen once, and for a box with no score
MISSED_COST = 2.0  # times the log of the frames since a track was seen
TURN_COST = 6.0  # for a turn of the head that only the people show
MIN_GAIN = 11.0  # for each person: without landmarks, less than this is a cut


@dataclass(eq=False)
class _Track:
    number: int
    state: np.ndarray  # (3, 2): each polar coordinate of the head, and its rate
    covariance: np.ndarray  # (3, 2, 2)
    clothes: np.ndarray  # a fading sum
    sides_px: np.ndarray
    seen_s: float
    sightings: int = 1
    misses: int = 0  # frames since it was seen

    def predict(self, rotation: np.ndarray, step_s: float) -> None:
        self.misses += 1
        kept = np.exp(-step_s / STRIDE_S)
        motion = np.array([[1, STRIDE_S * (1 - kept)], [0, kept]])
        push = np.array([[step_s**2 / 3, step_s / 2], [step_s / 2, 1]]) * (1 - kept**2)
        self.state = self.state @ motion.T
        self.state[:, 0] = polar(rotation @ cartesian(self.state[:, 0]))
        self.covariance = (
            motion @ self.covariance @ motion.T + push * _rates(self.state[:, 0])[:, None, None] ** 2
        )

    def correct(self, place: np.ndarray, error: np.ndarray) -> None:
        self.misses, surprise = 0, place - self.state[:, 0]
        variance = np.maximum(self.covariance[:, 0, 0] + error**2, (surprise / MAX_SURPRISE) ** 2)
        gain = self.covariance[:, 0] / variance[:, None]
        self.state = self.state + gain * surprise[:, None]
        self.covariance = self.covariance - gain[:, :, None] * self.covariance[:, None, 0]


@dataclass(frozen=True, eq=False)
class Followed:
    """A frame's N detected people in their order, and then those who are hidden."""

    boxes_xyxy: np.ndarray
    tracks: np.ndarray
    usual_clothes: np.ndarray  # over each track's last frames
    rotation: np.ndarray | None  # as Camera's; None after a cut or a gap


class Tracker:
    """Give it the frames in order."""

    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._count = 0
        self._time_s = -np.inf

    def follow(
        self,
        time_s: float,
        boxes_xyxy: np.ndarray,
        scores: np.ndarray,
        worn: np.ndarray,
        plain: np.ndarray,
        rotation: np.ndarray | None,
        lens: Lens,
        size: Size,
    ) -> Followed:
        """`plain` is the share of each shirt that the ball leaves free. `rotation` is the landmarks'."""
        places = polar(lens.heads_m(boxes_xyxy, size))
        errors = np.where(is_cut_off(boxes_xyxy, size)[:, None], CUT_OFF_ERROR, BOX_ERROR)
        crowded = (share_inside(boxes_xyxy, boxes_xyxy).sum(axis=1) - 1).clip(0, 1)
        errors = (errors + BOX_M / np.exp(places[:, 2:])) * (1 + CROWDED_ERROR * crowded[:, None])
        step_s, last_s, self._time_s = time_s - self._time_s, self._time_s, time_s
        unbroken = step_s <= MAX_GAP_S
        self._tracks = [each for each in self._tracks if unbroken and time_s - each.seen_s <= MEMORY_S]
        for track in self._tracks:
            track.predict(np.eye(3) if rotation is None else rotation, step_s)
        turn_rad, pairs, gain = _best_match(
            self._tracks, places, errors, worn, plain, scores, rotation is not None
        )
        present = min((1 - crowded).sum(), sum(track.seen_s == last_s for track in self._tracks))
        if rotation is None and present > 1 and gain < MIN_GAIN * present:
            self._tracks, pairs, unbroken = [], {}, False
        for track in self._tracks:
            track.state[0, 0] += turn_rad
        seen = []
        for row, (place, error, box) in enumerate(zip(places, errors, boxes_xyxy, strict=True)):
            if row in pairs:
                track = pairs[row]
                track.correct(place, error)
                track.clothes = CLOTHES_KEPT * track.clothes + worn[row] * plain[row] * (1 - crowded[row] / 2)
                track.sides_px, track.seen_s, track.sightings = box[2:] - box[:2], time_s, track.sightings + 1
            else:
                track = self._start(place, error, worn[row], box)
            seen.append(track)
        hidden, hidden_xyxy = self._hidden(boxes_xyxy, lens, size)
        turn = Rotation.from_rotvec([0, turn_rad, 0]).as_matrix()
        return Followed(
            np.vstack([boxes_xyxy, hidden_xyxy], dtype=np.float32),
            np.array([track.number for track in seen + hidden], int),
            unit(np.reshape([track.clothes for track in seen + hidden], (-1, worn.shape[1]))),
            (turn if rotation is None else turn @ rotation) if unbroken else None,
        )

    def _start(self, place: np.ndarray, error: np.ndarray, worn: np.ndarray, box: np.ndarray) -> _Track:
        self._count += 1
        covariance = np.column_stack([error, _rates(place)])[:, None] ** 2 * np.eye(2)
        state = np.column_stack([place, np.zeros(3)])
        self._tracks.append(_Track(self._count, state, covariance, worn, box[2:] - box[:2], self._time_s))
        return self._tracks[-1]

    def _hidden(self, boxes_xyxy: np.ndarray, lens: Lens, size: Size) -> tuple[list[_Track], np.ndarray]:
        lost = [
            each for each in self._tracks if 0 < self._time_s - each.seen_s < HIDDEN_S and each.sightings > 2
        ]
        tops = lens.pixels(cartesian(np.reshape([each.state[:, 0] for each in lost], (-1, 3))), size)
        sides = np.reshape([each.sides_px for each in lost], (-1, 2))
        expected = np.hstack([tops - sides * [0.5, 0], tops + sides * [0.5, 1]])
        behind = np.flatnonzero(share_inside(expected, boxes_xyxy).sum(axis=1) > 0.4)
        return [lost[row] for row in behind], expected[behind].clip(0, size * 2)


def _rates(place: np.ndarray) -> np.ndarray:
    """How fast a player's polar coordinates usually change."""
    return SPEED_M_S / np.exp(place[2]).clip(1.5, 12)


def _best_match(
    tracks: list[_Track],
    places: np.ndarray,
    errors: np.ndarray,
    worn: np.ndarray,
    plain: np.ndarray,
    scores: np.ndarray,
    has_landmarks: bool,
) -> tuple[float, dict[int, _Track], float]:
    """A further turn of the head, each detection's track, and how well they fit.

    Landmarks fail on bare walls and in blur, so each likely pair suggests a turn too.
    """
    if not tracks or not len(places):
        return 0.0, {}, 0.0
    shifts = places - np.array([track.state[:, 0] for track in tracks])[:, None]
    spreads = np.sqrt(np.array([track.covariance[:, 0, 0] for track in tracks])[:, None] + errors**2)
    unlike = 1 - likeness(np.array([track.clothes for track in tracks]), worn)
    # A track that was seen once may be a false box, and must not outbid a lost player.
    doubt = DOUBT_COST * (1 / np.array([track.sightings for track in tracks])[:, None] + 1 - scores)
    doubt += MISSED_COST * np.log([track.misses for track in tracks])[:, None]
    base = MATCH_GAIN - CLOTHES_COST * unlike * plain - np.log(spreads / errors).sum(axis=2) - doubt
    base -= _cost(shifts[..., 2] / spreads[..., 2])

    def match(turn_rad: float) -> tuple[float, dict[int, _Track], float]:
        misses = _cost((shifts[..., :2] - [turn_rad, 0]) / spreads[..., :2]).sum(axis=2)
        gains = np.maximum(base - misses, 0)
        rows, columns = linear_sum_assignment(gains, maximize=True)
        pairs = {int(j): tracks[i] for i, j in zip(rows, columns, strict=True) if gains[i, j] > 0}
        doubt = TURN_COST * (2 * (turn_rad != 0) if has_landmarks else abs(turn_rad) / 2)
        return turn_rad, pairs, float(gains[rows, columns].sum()) - doubt

    likeliest = np.argsort(-base, axis=None, kind="stable")[: len(places) + 2]
    return max(map(match, [0.0, *shifts[..., 0].ravel()[likeliest].tolist()]), key=lambda each: each[2])


def _cost(deviations: np.ndarray) -> np.ndarray:
    """With heavy tails, since a box is sometimes plain wrong."""
    return 3 * np.log1p(deviations**2 / 5)
