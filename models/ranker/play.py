"""Whether a ball game is going on, from the balls that the detector has seen so far."""

from dataclasses import replace

from models.records import PosedFrame

SURE_SCORE = 0.75
MEMORY_S = 60.0  # a far ball is seldom seen, so its absence for less than this proves nothing
MAX_STEP_S, MIN_SAMPLE_FPS = 0.5, 0.5  # a sparser video, or sparser samples of one, cannot be judged


class Play:
    """Give it one video's samples in order, and it fills in their `in_play`."""

    def __init__(self) -> None:
        self._ball_s = -float("inf")

    def __call__(self, sample: PosedFrame) -> PosedFrame:
        if sample.balls is not None and (sample.balls[:, 4] > SURE_SCORE).any():
            self._ball_s = sample.time_s
        return replace(sample, in_play=sample.time_s - self._ball_s <= MEMORY_S)
