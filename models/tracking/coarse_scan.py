"""From one look a second, the stretches that are worth five."""

from collections.abc import Sequence

import numpy as np

from models.records import Detections, Size
from models.tracking.catchers import LEAD_S, LEAD_SLACK_S
from models.tracking.flights import AFTER_S, LEAVING_M, SEEN, SURE
from models.tracking.sightings import ball_distances_m, balls

FIRST_FPS, CLOSE_FPS = 1.0, 5.0
BALL_WITHIN_S = 4.0


def glance(found: Detections, size: Size) -> tuple[bool, bool, bool]:
    """Whether it shows anybody, whether perhaps a ball, and whether surely one that the wearer has not."""
    seen = balls(found, size)
    scores, far = seen[:, 3], ball_distances_m(seen, size) > LEAVING_M
    elsewhere = (scores[far] > SURE).any() and not (scores[~far] > SEEN).any()
    return len(found.scores) > 0, bool((scores > SEEN).any()), bool(elsewhere)


def worth_a_look(
    glances_s: Sequence[float], glances: Sequence[tuple[bool, bool, bool]], times_s: np.ndarray
) -> np.ndarray:
    """Which of `times_s` lie near a possible release.

    That takes a player in view, a ball at some time nearby, and not a far ball both before and after.
    """
    at_s = np.array(glances_s)
    anybody, ball, elsewhere = np.array(glances).T
    near_play = _any_within(at_s[anybody], at_s - 1, at_s + 1 + AFTER_S)
    near_play &= _any_within(at_s[ball], at_s - BALL_WITHIN_S, at_s + 1 + BALL_WITHIN_S)
    possible = near_play & ~(elsewhere & np.append(elsewhere[1:], False))  # from each glance to the next
    return _any_within(at_s[possible], times_s - AFTER_S - 1 / FIRST_FPS, times_s + LEAD_S + LEAD_SLACK_S)


def _any_within(rising_s: np.ndarray, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
    return np.searchsorted(rising_s, ends_s, side="right") > np.searchsorted(rising_s, starts_s)
