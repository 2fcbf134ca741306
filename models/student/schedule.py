"""How long to train, and which frames each step sees. A step's batch depends on nothing before it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from models.settings import Settings

TRAINING_SETTINGS = ("finetune", "steps", "batch_size", "seed")
MIN_FINETUNE_FRAMES = 200
SHORT_EPOCHS, SHORT_STEPS, LONG_EPOCHS = 12, 400, 3
MIN_STEPS = 20


@dataclass(frozen=True)
class Schedule:
    frames: int
    steps: int
    batch_size: int
    finetune: bool
    seed: int

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The examples of this step, and which of them are mirrored."""
        places = [divmod(step * self.batch_size + slot, self.frames) for slot in range(self.batch_size)]
        examples = np.array([_order(self.seed, epoch, self.frames)[place] for epoch, place in places])
        # Each frame is seen mirrored in every other epoch.
        return examples, (examples + [epoch for epoch, _ in places]) % 2 == 1

    def rate_factor(self, step: int) -> float:
        """A short warm-up, then a cosine down to 0."""
        return min((step + 1) / (0.05 * self.steps), 1) * (1 + math.cos(math.pi * step / self.steps)) / 2


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, frames: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(frames)


def schedule_for(frames: int, settings: Settings) -> Schedule:
    """`auto` goes by the frames and never by the device, so that equal settings mean an equal model."""
    epoch_steps = frames / settings.batch_size
    steps = max(MIN_STEPS, min(SHORT_EPOCHS * epoch_steps, SHORT_STEPS), LONG_EPOCHS * epoch_steps)
    finetune = frames >= MIN_FINETUNE_FRAMES if settings.finetune == "auto" else settings.finetune == "true"
    return Schedule(frames, settings.steps or math.ceil(steps), settings.batch_size, finetune, settings.seed)
