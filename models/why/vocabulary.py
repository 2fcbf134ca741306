"""The words that a reading is made of."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from models.why.search import UNKNOWN

CONCEPTS = ("action", "object", "scene", "motivation")
Vocabulary = Sequence[Sequence[str]]  # the words for each concept

# The cost of the language potentials is the product of these lengths, so the lists are short.
BUILT_IN: Vocabulary = [
    words.split(", ")
    for words in (
        "dribbling, passing, shooting, guarding, playing, running, standing, sitting, walking, riding, "
        "skiing, holding, eating, looking",
        "basketball, teammate, ball, racket, bench, table, phone, laptop, book, bicycle, board, skis, "
        "dog, meal",
        "basketball court, tennis court, field, street, park, beach, mountain, station, kitchen, "
        "living room, office",
        "score, pass the ball, get the ball, get open, defend, win, practice, have fun, rest, wait, travel, "
        "eat, cook, work, read, talk, relax, celebrate, pose, exercise",
    )
]

_PROMPTS = (
    "a photo of a person {}.",
    "a photo of a person with a {}.",
    "a photo of a person in a {}.",
    "a photo of a person who wants to {}.",
)


def vocabulary_of(rows: Sequence[Sequence[str]], motivations: Sequence[str] = ()) -> Vocabulary:
    """The words in rows of four cells. A concept that no row names takes the built-in words."""
    words = [sorted({row[i] for row in rows} - {""}) or BUILT_IN[i] for i in range(4)]
    return [*words[:3], motivations or words[3]]


def encode(rows: Sequence[Sequence[str]], vocabulary: Vocabulary) -> np.ndarray:
    """(N, 4) places in the vocabulary. An empty cell, or a word outside it, is UNKNOWN."""
    places = [{word: i for i, word in enumerate(words)} for words in vocabulary]
    return np.array([[places[i].get(row[i], UNKNOWN) for i in range(4)] for row in rows], int).reshape(-1, 4)


def prompts(vocabulary: Vocabulary) -> list[str]:
    """A caption for each word, one concept after another, for the text tower."""
    return [prompt.format(word) for prompt, words in zip(_PROMPTS, vocabulary, strict=True) for word in words]
