"""Whether a ball game is going on, from the balls that the detector has seen so far."""

from bisect import bisect_right
from collections.abc import Iterable

from models.records import PosedFrame

SURE_SCORE = 0.75
MEMORY_S = 60.0  # a far ball is seldom seen, so its absence for less than this proves nothing
MIN_FPS = 2.0  # a sparser video cannot be judged


class Play:
    """Give it one video's samples in order."""

    def __init__(self, samples: Iterable[PosedFrame] = ()) -> None:
        self._ball_s = [-float("inf")]
        for sample in samples:
            self.see(sample)

    def see(self, sample: PosedFrame) -> None:
        if sample.balls is not None and (sample.balls[:, 4] > SURE_SCORE).any():
            self._ball_s.append(sample.time_s)

    def at(self, time_s: float) -> bool:
        return time_s - self._ball_s[bisect_right(self._ball_s, time_s) - 1] <= MEMORY_S
