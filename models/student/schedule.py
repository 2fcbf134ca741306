"""How long to train, and which frames each step sees. A step's batch depends on nothing before it."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from models.records import Size
from models.settings import GROWN_RESNET101, PAPER, Settings
from models.student.kinds import DINO_LIGHT, POSE, kind_of

TRAINING_SETTINGS = ("student", "loss", "optimiser", "finetune", "steps", "batch_size", "seed")
MIN_STEPS = 20
# A light student gets FEW_FRAMES_EPOCHS up to FEW_FRAMES_STEPS, and its kind's epochs once that is more.
FEW_FRAMES_EPOCHS, FEW_FRAMES_STEPS = 12, 400
FULL_STEPS, SHORT_STEPS = 5000, 80  # the paper's networks, by --schedule
MAX_SHARD_FRAMES = 6400  # whose features take 2.8 GB of scratch disk


@dataclass(frozen=True)
class Schedule:
    frames: int
    steps: int
    batch_size: int
    finetune: bool
    seed: int
    loss: str
    optimiser: str
    shards: int = 1  # random, equal parts of the frames. Each has all its epochs before the next begins.

    def shard_steps(self, shard: int) -> range:
        return range(*(-(-each * self.steps // self.shards) for each in (shard, shard + 1)))

    def batch(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """The examples of this step, and which of them are mirrored."""
        shard = step * self.shards // self.steps
        members = _shard(self.seed, self.frames, self.shards, shard)
        first = (step - self.shard_steps(shard).start) * self.batch_size
        places = [divmod(first + slot, len(members)) for slot in range(self.batch_size)]
        examples = members[[_order(self.seed, epoch, len(members))[place] for epoch, place in places]]
        # Each frame is seen mirrored in every other epoch.
        return examples, (examples + [epoch for epoch, _ in places]) % 2 == 1

    def rate_factor(self, step: int) -> float:
        """A short warm-up, then a cosine down to 0."""
        return min((step + 1) / (0.05 * self.steps), 1) * (1 + math.cos(math.pi * step / self.steps)) / 2


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, frames: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(frames)


@lru_cache(maxsize=1)
def _shard(seed: int, frames: int, shards: int, shard: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(frames)[shard::shards])


def schedule_for(frames: int, settings: Settings) -> Schedule:
    """`auto` goes by the frames and never by the device, so that equal settings mean an equal model."""
    kind, epoch_steps = kind_of(settings), frames / settings.batch_size
    if kind.epochs:
        few_steps = min(FEW_FRAMES_EPOCHS * epoch_steps, FEW_FRAMES_STEPS)
        steps = math.ceil(max(MIN_STEPS, few_steps, kind.epochs * epoch_steps))
    else:
        steps = FULL_STEPS if settings.schedule == "full" else SHORT_STEPS
    finetune = (
        frames >= kind.finetune_from_frames if settings.finetune == "auto" else settings.finetune == "true"
    )
    return Schedule(
        frames,
        settings.steps or steps,
        settings.batch_size,
        finetune,
        settings.seed,
        settings.loss,
        settings.optimiser,
        math.ceil(frames / MAX_SHARD_FRAMES) if keeps_features(settings) else 1,
    )


def input_size(settings: Settings) -> Size:
    kind = kind_of(settings)
    return kind.short_input_size if kind.short_input_size and settings.schedule != "full" else kind.input_size


def keeps_features(settings: Settings) -> bool:
    """Whether the backbone is the frozen DINOv2, which is run once for each frame and not for each epoch."""
    return kind_of(settings) is DINO_LIGHT and settings.finetune != "true"


def caveats(settings: Settings) -> list[str]:
    """Where one of the paper's networks is not trained as the paper did it."""
    kind = kind_of(settings)
    if kind.epochs:
        return []
    found = {
        "trained from scratch": kind is POSE and not settings.pose_weights,
        "grown from ResNet-50's weights": kind is not POSE and settings.backbone == GROWN_RESNET101,
        "frozen backbone": settings.finetune == "false",
        "short schedule": settings.schedule != "full",
        f"{settings.steps} steps": settings.steps > 0,
        f"batches of {settings.batch_size}": settings.batch_size != PAPER["batch_size"],
    }
    return [text for text, applies in found.items() if applies]
