"""The best tuples for a picture, as sentences."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from models.why.full import FullModel
from models.why.search import best_tuples
from models.why.vocabulary import CONCEPTS

WORDING = (*CONCEPTS, "activities", "places")


@dataclass(frozen=True)
class Reading:
    action: str
    object: str
    scene: str
    motivation: str
    sentence: str
    score: float  # comparable only among one picture's readings


def best_readings(arrays: Mapping[str, np.ndarray], features: np.ndarray, k: int) -> list[Reading]:
    """`arrays` holds the model named full, and WORDING."""
    actions, objects, scenes, motivations, activities, places = (arrays[name] for name in WORDING)
    tuples, scores = best_tuples(FullModel.from_arrays(arrays, "full").potentials(features), k)
    readings = []
    for (a, o, s, m), score in zip(tuples, scores.tolist(), strict=True):
        sentence = f"{activities[a * len(objects) + o]} {places[s]} because they want to {motivations[m]}"
        readings.append(Reading(actions[a], objects[o], scenes[s], motivations[m], sentence, score))
    return readings


def surroundings(pixels: np.ndarray, box_xyxy: np.ndarray) -> np.ndarray:
    """A square around a person, wide enough to show what they hold and where they are."""
    centre, reach = (box_xyxy[:2] + box_xyxy[2:]) / 2, max(0.75 * (box_xyxy[2:] - box_xyxy[:2]).max(), 1)
    size = np.array(pixels.shape[1::-1])
    left, top = np.clip(centre - reach, 0, size - 1).astype(int)
    right, bottom = np.clip(np.ceil(centre + reach), 1, size).astype(int)
    return pixels[top:bottom, left:right]
