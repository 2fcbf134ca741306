"""Where the wearer has been looking, and where the players were then."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from models.ranker.history import History
from models.records import HeadMotion
from models.tracking.lens import Lens, polar

HISTORY_S = 2.0
MAX_STEP_S = 0.55
EYES_LEAD_S = 0.1  # a head that is turning lags behind the gaze
EARLIER_S = (0.5, 1.5)  # a sample of this age shows how the players have moved
STRIDE_M, DEPTH_LOG, MAX_STRIDES = 1.5, 0.15, 3.0  # a usual move since then; a distance's error; a limit


def lens_at(motion: HeadMotion, time_s: float) -> Lens:
    last = np.searchsorted(motion.times_s, time_s, side="right") - 1
    return Lens(*motion.lens[last].tolist()) if last >= 0 else Lens()


def off_gaze_rad(heads_m: np.ndarray, time_s: float, history: History) -> np.ndarray:
    """(steps, N): how far to the right of the gaze each player was, now and then back to a cut."""
    ages_s, places_m = past_places(heads_m, history.head, time_s)
    places = polar(places_m)
    right_rad = places[..., 0] + ages_s[:, None] * _drift_rad_s(ages_s, places, time_s, history)
    if len(ages_s) == 1:
        return right_rad
    return right_rad[:-1] - EYES_LEAD_S * np.diff(right_rad, axis=0) / np.diff(ages_s)[:, None]


def past_places(places_m: np.ndarray, motion: HeadMotion, time_s: float) -> tuple[np.ndarray, np.ndarray]:
    """The age of each of the last frames, and (steps, N, 3) where these places lay in its view."""
    first, last = np.searchsorted(motion.times_s, [time_s - HISTORY_S, time_s], side="right")
    ages_s, past, later_s = [0.0], [places_m], time_s
    for row in reversed(range(max(first, 1), last)):
        step_s = motion.times_s[row] - motion.times_s[row - 1]
        if max(later_s - motion.times_s[row], step_s) > MAX_STEP_S or np.isnan(motion.turns_rad[row, 0]):
            break
        ages_s.append(ages_s[-1] + step_s)
        past.append(Rotation.from_rotvec(motion.turns_rad[row]).apply(past[-1]))
        later_s = motion.times_s[row]
    return np.array(ages_s), np.array(past)


def _drift_rad_s(ages_s: np.ndarray, places: np.ndarray, time_s: float, history: History) -> np.ndarray:
    """(N,) how much further right each player was, for each second back.

    They are paired with the people of an earlier sample. The tracks would give the future away, since
    they exist only where a pass follows.
    """
    drift, sample = np.zeros(places.shape[1]), history.last_sample(time_s - EARLIER_S[0])
    if sample is None or (age_s := time_s - sample.time_s) > min(EARLIER_S[1], ages_s[-1] + MAX_STEP_S / 4):
        return drift
    still = places[np.abs(ages_s - age_s).argmin()]
    earlier = polar(lens_at(history.head, time_s).heads_m(sample.people.boxes_xyxy, sample.source_size))
    stride = STRIDE_M / np.exp(still[:, 2:])
    turn_rad, log_ratio = (earlier[:, axis] - still[:, axis, None] for axis in (0, 2))
    costs = ((turn_rad / stride) ** 2 + log_ratio**2 / (stride**2 + DEPTH_LOG**2)).clip(max=MAX_STRIDES**2)
    pairs = linear_sum_assignment(costs)
    drift[pairs[0]] = np.where(costs[pairs] < MAX_STRIDES**2, turn_rad[pairs] / age_s, 0)
    return drift
