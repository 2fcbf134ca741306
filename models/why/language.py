"""The sentences that a language model is asked about, and their scores as one table for each relation."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import blake2b
from itertools import product
from math import prod

import numpy as np

from models.why.vocabulary import Vocabulary

Scorer = Callable[[list[str]], np.ndarray]  # sentences to their log-probabilities
Relation = tuple[int, ...]  # which of those four a table is over, in rising order

# {0} is the action, {1} the object, {2} the scene and {3} the motivation.
TEMPLATES: dict[Relation, tuple[str, ...]] = {
    (0,): ("{0}",),
    (1,): ("the {1}",),
    (2,): ("in a {2}",),
    (3,): ("in order to {3}", "because they want to {3}"),
    (0, 1): ("{0} the {1}",),
    (0, 2): ("{0} in a {2}", "in a {2}, {0}"),
    (0, 3): ("{0} in order to {3}", "{0} because they want to {3}"),
    (1, 2): ("the {1} in a {2}",),
    (1, 3): ("the {1} in order to {3}", "the {1} because they want to {3}"),
    (2, 3): ("in a {2} in order to {3}", "in a {2} because they want to {3}"),
    (0, 1, 2): ("{0} the {1} in a {2}", "in a {2}, {0} the {1}"),
    (0, 1, 3): (
        "{0} the {1} in order to {3}",
        "{0} the {1} to {3}",
        "{0} the {1} because they want to {3}",
    ),
    (0, 2, 3): (
        "{0} in a {2} in order to {3}",
        "{0} in order to {3} in a {2}",
        "{0} because they want to {3} in a {2}",
    ),
}


def sentence_count(vocabulary: Vocabulary) -> int:
    return sum(
        len(forms) * prod(len(vocabulary[i]) for i in relation) for relation, forms in TEMPLATES.items()
    )


def language_tables(vocabulary: Vocabulary, scorer: Scorer) -> list[np.ndarray]:
    """Each relation's mean log-probability over its templates, with length 1 on the axes that it lacks.

    All sentences go out in one call, so that the scorer can share prefixes or look up a cache.
    """
    sentences: list[str] = []
    spans = []
    for relation, templates in TEMPLATES.items():
        axes = [words if concept in relation else [""] for concept, words in enumerate(vocabulary)]
        start = len(sentences)
        sentences += (template.format(*words) for template in templates for words in product(*axes))
        spans.append((slice(start, len(sentences)), [len(templates), *map(len, axes)]))
    scores = scorer(sentences)
    return [scores[span].reshape(shape).mean(axis=0) for span, shape in spans]


def choose_wording(vocabulary: Vocabulary, scorer: Scorer) -> tuple[list[str], list[str]]:
    """The likeliest phrase for each action with each object ("sitting on a bench"), and for each scene."""

    def likeliest(frame: str, choices: list[list[str]]) -> list[str]:
        scores = scorer([frame.format(phrase) for phrases in choices for phrase in phrases])
        best = scores.reshape(len(choices), -1).argmax(axis=1)
        return [phrases[i] for phrases, i in zip(choices, best, strict=True)]

    def forms(noun: str) -> tuple[str, str]:
        plural = noun.endswith("s") and not noun.endswith(("ss", "us"))
        return noun if plural else f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}", f"the {noun}"

    actions, objects, scenes, _ = vocabulary
    links = (" ", " on ", " with ", " at ", " in ", " for ", " to ", " near ")
    activities = [[a + link + forms(o)[0] for link in links] for a, o in product(actions, objects)]
    places = [[f"{link} {form}" for link in ("in", "on", "at") for form in forms(s)] for s in scenes]
    return likeliest("A person is {}", activities), likeliest("A person is standing {}.", places)


class RememberingScorer:
    """Asks another scorer only about sentences that it has not met. Save keys and scores to carry it on."""

    def __init__(self, scorer: Scorer, keys: np.ndarray, scores: np.ndarray) -> None:
        self.scorer = scorer
        self.keys = keys  # (N,) uint64, rising: a hash of each sentence
        self.scores = scores  # (N,) float32

    def __call__(self, sentences: list[str]) -> np.ndarray:
        digests = b"".join(blake2b(sentence.encode(), digest_size=8).digest() for sentence in sentences)
        keys = np.frombuffer(digests, "<u8")
        new = np.flatnonzero(~np.isin(keys, self.keys))
        if len(new):
            scores = np.concatenate([self.scores, self.scorer([sentences[i] for i in new])])
            self.keys, first = np.unique(np.concatenate([self.keys, keys[new]]), return_index=True)
            self.scores = scores[first]
        return self.scores[np.searchsorted(self.keys, keys)]
