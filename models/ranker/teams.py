"""Who is a team-mate, from who has caught the wearer's passes or passed to the wearer so far.

For a player, it is how often people in such clothes took part in a pass when they were in view. So opponents,
referees and onlookers all get a low rate, and nothing depends on there being two kits.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.records import CLOTHES_LENGTH, Pass, TrackedFrame
from models.tracking.clothes import kit_likeness, likeness

BASE_RATE, PRIOR_SIGHTINGS = 0.15, 0.7  # before anything is known
BANDWIDTH = 0.04  # of likeness
SEEN_S = 2.0  # before the release: who was in view from then on could have had the pass
MAX_PASSES = 60
CHANGE_RATE = 0.01  # the chance that the teams change between two passes
WRONG_RATE = 0.15  # the chance that a found pass names the wrong player

Likeness = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Exchange:
    """A pass from or to the wearer."""

    known_s: float  # from then on, it is known whatever follows
    clothes: np.ndarray  # (N, CLOTHES_LENGTH) of everyone in view, the wearer's partner first


def _exchanges(passes: Iterable[Pass], frames: Iterable[TrackedFrame]) -> list[Exchange]:
    passes = sorted(passes, key=lambda each: each.release_s)
    releases_s = [each.release_s for each in passes]
    others: list[dict[int, np.ndarray]] = [{} for _ in passes]
    for frame in frames:
        first, last = (bisect_right(releases_s, frame.time_s + ahead_s) for ahead_s in (-SEEN_S / 2, SEEN_S))
        for found, seen in zip(passes[first:last], others[first:last], strict=True):
            if frame.known_s <= found.known_s:
                for row in np.flatnonzero((frame.scores > 0) & (frame.track != found.track)):
                    seen[frame.track[row]] = seen.get(frame.track[row], 0) + frame.clothes[row].astype(
                        np.float32
                    )
    found_exchanges = (
        Exchange(each.known_s, np.array([each.clothes, *seen.values()], np.float32))
        for each, seen in zip(passes, others, strict=True)
    )
    return sorted(found_exchanges, key=lambda each: each.known_s)


class Teams:
    """The exchanges are one recording's, in the order in which they became known."""

    def __init__(self, known: Sequence[Exchange] = ()) -> None:
        self._exchanges, self._known_s = known, [each.known_s for each in known]
        # After each exchange: for each of the last ones, the chance that the teams are still as then.
        self._weights = [np.zeros(0)]
        began = np.zeros(0)  # the chance that the present teams began with each of them
        for count, exchange in enumerate(known):
            began = _after_exchange(began, self._last(count), exchange)
            self._weights.append(began.cumsum())

    def then(self, passes: Iterable[Pass], frames: Iterable[TrackedFrame]) -> "Teams":
        """With the next chapter, whose clock starts anew: its passes, and the tracks that show them."""
        earlier = [replace(each, known_s=-np.inf) for each in self._last(len(self._exchanges))]
        return Teams([*earlier, *_exchanges(passes, frames)])

    def evidence(self, time_s: float, clothes: np.ndarray) -> np.ndarray:
        """(N, 2) log ratios to the base rate: for the players' kits, and for all that they wear."""
        count = bisect_right(self._known_s, time_s)
        columns = []
        for alike in (kit_likeness, likeness):
            partner, seen = _sightings(clothes, self._last(count), alike)
            columns.append(
                np.log(_rate(partner @ self._weights[count], seen @ self._weights[count]) / BASE_RATE)
            )
        return np.column_stack(columns)

    def _last(self, count: int) -> Sequence[Exchange]:
        return self._exchanges[max(count - MAX_PASSES, 0) : count]


def _sightings(
    clothes: np.ndarray, past: Sequence[Exchange], alike: Likeness
) -> tuple[np.ndarray, np.ndarray]:
    """Two of (N, exchanges): each person's likeness to the partner, and to all who were in view, summed."""
    sizes = np.array([len(each.clothes) for each in past], int)
    everyone = np.vstack([np.zeros((0, CLOTHES_LENGTH)), *(each.clothes for each in past)])
    kernel, firsts = np.exp((alike(clothes, everyone) - 1) / BANDWIDTH), sizes.cumsum() - sizes
    return kernel[:, firsts], np.add.reduceat(kernel, firsts, axis=1)


def _rate(partner: np.ndarray, seen: np.ndarray) -> np.ndarray:
    return (partner + PRIOR_SIGHTINGS * BASE_RATE) / (seen + PRIOR_SIGHTINGS)


def _after_exchange(began: np.ndarray, past: Sequence[Exchange], exchange: Exchange) -> np.ndarray:
    """Bayesian online change-point detection: a possible beginning is judged by its foresight."""
    since = (
        each[:, ::-1].cumsum(axis=1)[:, ::-1] for each in _sightings(exchange.clothes, past, kit_likeness)
    )
    rates, people = _rate(*since), len(exchange.clothes)
    foreseen = (1 - WRONG_RATE) * rates[0] / rates.sum(axis=0) + WRONG_RATE / people
    began = np.append(began * (1 - CHANGE_RATE) * foreseen, CHANGE_RATE / people)
    if len(began) > MAX_PASSES:
        began = np.append(began[:2].sum(), began[2:])
    return began / began.sum()
