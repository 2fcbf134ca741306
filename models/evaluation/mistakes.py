"""When the model is wrong: by its confidence, and by cause."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from models.evaluation.intervals import share
from models.evaluation.records import CAUSES, FrameScore
from models.evaluation.summary import alike

CONFIDENCE_EDGES = (0.0, 0.3, 0.5, 0.7, 0.9, 1.0)


def by_confidence(frames: Sequence[FrameScore]) -> list[dict[str, Any]]:
    """For each band of the probability that the model gave its pick, how often that pick was right."""
    bands: dict[int, list[FrameScore]] = {}
    for frame in (each for each in frames if each.players):
        bands.setdefault(int(np.digitize(frame.headline.probability, CONFIDENCE_EDGES[1:-1])), []).append(
            frame
        )
    return [
        {
            "band": CONFIDENCE_EDGES[band : band + 2],
            "n": len(some),
            "confidence": float(np.mean([each.headline.probability for each in some])),
            **share(np.array([each.headline.right for each in some]), "right", alike(some)),
        }
        for band, some in sorted(bands.items(), reverse=True)
    ]


def by_cause(frames: Sequence[FrameScore]) -> dict[str, int]:
    counts = Counter(each.headline.cause for each in frames)
    return {cause: counts[cause] for cause in CAUSES if counts[cause]}


def worst_first(frames: Sequence[FrameScore]) -> list[FrameScore]:
    """The surest mistakes, down to the least sure, and then the right picks."""
    return sorted(frames, key=lambda each: (each.headline.right, -each.headline.probability))
