"""The full model: visual scores, counts from the training rows and language potentials, weighed by an SVM."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.why.counts import count_tables, typical_looks
from models.why.language import TEMPLATES
from models.why.ranks import ranks_of
from models.why.search import UNKNOWN, along, best_score_by_motivation, clamp, fold
from models.why.svm import Example, Solution, fit_svm

LOGITS_PER_COSINE = 100.0
FEATURE_SCALE = 30.0  # the larger, the freer the SVM is to correct the visual weights rather than the rest
MARGIN_LOGITS = 8.0  # under a smaller margin, noisy labels drive every weight to zero
C_TIMES_PICTURES = (0.003, 0.01, 0.03)
COUNT_FOLDS = 10
C_FOLDS = 4
PARTS = ("visual", "aos", "aom", "asm")

# Where the SVM starts and what it is pulled toward, in the order of _Potentials.of_picture.
# Action, object and scene weigh double, so that a motivation cannot pick an unlikely setting that suits it.
START = np.concatenate(
    [
        [2.0, 4.0, 2.0, 0.7, 0.3],  # the text tower for each concept, and typical looks
        [2.0, 2.0, 2.0, 1.0],  # frequencies
        [0.6, 0.6, 0.2, 0.6, 0.3, 0.1],  # counted pairs
        [0.0, 0.0, 0.0, 0.1],  # language: single concepts,
        [0.1, 0.1, 0.25, 0.1, 0.25, 0.25],  # pairs
        [0.1, 0.3, 0.3],  # and triples
    ]
)


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows, of which some have a picture."""

    labels: np.ndarray  # (N, 4), with UNKNOWN
    pictured: np.ndarray  # (P,): which rows
    features: np.ndarray  # (P, D)

    @classmethod
    def none(cls, dimensions: int) -> Rows:
        return cls(np.zeros((0, 4), int), np.zeros(0, int), np.zeros((0, dimensions)))


@dataclass(frozen=True, eq=False)
class FullModel:
    visual_weights: np.ndarray  # (all words, D)
    tables: Sequence[np.ndarray]  # all that does not depend on the picture, as search.fold gives it

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return {
            f"{name}_{part}": a for part, a in zip(PARTS, [self.visual_weights, *self.tables], strict=True)
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str) -> FullModel:
        visual_weights, *tables = (arrays[f"{name}_{part}"] for part in PARTS)
        return cls(visual_weights, tables)

    def potentials(self, features: np.ndarray) -> list[np.ndarray]:
        sizes = np.broadcast_shapes(*(table.shape for table in self.tables))
        scores = by_concept(self.visual_weights @ features, sizes)
        return [*self.tables, *(along(i, scores[i]) for i in range(4))]

    def motivation_scores(self, features: np.ndarray, given: np.ndarray) -> np.ndarray:
        """(P, M) for (P, D) features, with each picture's (4,) given words held fixed."""
        pictures = zip(map(self.potentials, features), given, strict=True)
        return np.array([best_score_by_motivation(clamp(t, y) for t in tables) for tables, y in pictures])


def by_concept(per_word: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    return np.split(per_word, np.cumsum(sizes)[:-1])


def fit_full(
    rows: Rows, word_vectors: Sequence[np.ndarray], language: Sequence[np.ndarray], c: float
) -> FullModel:
    """Without language tables, the model less GPT-2. Without pictures, the starting weights."""
    potentials = _Potentials(rows, rows.labels, word_vectors, _interactions(language))
    return potentials.model(_solve(_examples(rows, word_vectors, language), word_vectors, language, c))


def choose_c(rows: Rows, word_vectors: Sequence[np.ndarray], language: Sequence[np.ndarray]) -> float:
    """The C under which held-out training pictures have the lowest mean log rank."""
    examples = _examples(rows, word_vectors, language)
    candidates = [c / max(len(examples), 1) for c in C_TIMES_PICTURES]
    return min(candidates, key=lambda c: np.log(_held_out_ranks(examples, word_vectors, language, c)).sum())


def _held_out_ranks(
    examples: list[Example], word_vectors: Sequence[np.ndarray], language: Sequence[np.ndarray], c: float
) -> list[float]:
    ranks = []
    for part in range(C_FOLDS):
        others = [example for n, example in enumerate(examples) if n % C_FOLDS != part]
        solution = _solve(others, word_vectors, language, c)
        for example in examples[part::C_FOLDS]:
            if example.truth[3] != UNKNOWN:
                tables = [float(u) * t for u, t in zip(solution.table_weights, example.tables, strict=True)]
                model = FullModel(solution.word_weights, fold(tables))
                scores = best_score_by_motivation(model.potentials(example.features))
                ranks.append(ranks_of(scores[None], example.truth[3:])[0])
    return ranks


class _Potentials:
    """Every term of the score, unweighted, with the counts taken from `counted`."""

    def __init__(
        self, rows: Rows, counted: np.ndarray, word_vectors: Sequence[np.ndarray], language: list[np.ndarray]
    ) -> None:
        self.sizes = [len(vectors) for vectors in word_vectors]
        self.mean = rows.features.sum(axis=0) / max(len(rows.features), 1)
        self.tables = [*count_tables(counted, self.sizes), *language]
        # A word's score on the average picture is partly its prompt's luck and partly its frequency,
        # so half of it is taken off. Each entry is a concept, its weights and their origin.
        self.detectors = [(i, LOGITS_PER_COSINE * v, self.mean / 2) for i, v in enumerate(word_vectors)]
        self.detectors.append((3, LOGITS_PER_COSINE * typical_looks(counted, word_vectors), self.mean))

    def of_picture(self, features: np.ndarray) -> list[np.ndarray]:
        return [*(along(i, w @ (features - origin)) for i, w, origin in self.detectors), *self.tables]

    def model(self, solution: Solution) -> FullModel:
        """Weigh the terms, and gather all that is linear in the features into one matrix."""
        visual = by_concept(FEATURE_SCALE * solution.word_weights, self.sizes)
        tables = [along(i, -w @ self.mean) for i, w in enumerate(visual)]
        for u, (i, w, _) in zip(solution.table_weights, self.detectors, strict=False):
            visual[i] += u * w
        blank = self.of_picture(np.zeros_like(self.mean))
        tables += [float(u) * table for u, table in zip(solution.table_weights, blank, strict=True)]
        return FullModel(np.concatenate(visual).astype(np.float32), fold(tables))


def _examples(
    rows: Rows, word_vectors: Sequence[np.ndarray], language: Sequence[np.ndarray]
) -> list[Example]:
    """A picture's counts come from other rows than its own, or the SVM would learn to trust them blindly."""
    part, interactions = np.arange(len(rows.labels)) % COUNT_FOLDS, _interactions(language)
    folds = [
        _Potentials(rows, rows.labels[part != k], word_vectors, interactions) for k in range(COUNT_FOLDS)
    ]
    return [
        Example(folds[part[n]].of_picture(x), FEATURE_SCALE * (x - folds[0].mean), rows.labels[n])
        for n, x in zip(rows.pictured, rows.features, strict=True)
        if (rows.labels[n] != UNKNOWN).any()
    ]


def _solve(
    examples: list[Example], word_vectors: Sequence[np.ndarray], language: Sequence[np.ndarray], c: float
) -> Solution:
    start = START[: len(START) - len(TEMPLATES) + len(language)] / MARGIN_LOGITS
    if not examples:
        return Solution(start, np.zeros(np.concatenate(word_vectors).shape), gap=0.0)
    return fit_svm(examples, [len(vectors) for vectors in word_vectors], start, c)


def _interactions(language: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Take each axis's mean off, so that a table says how its words fit together, not how common each is."""
    tables = list(language)
    for axis in range(4):
        tables = [t - t.mean(axis, keepdims=True) if t.shape[axis] > 1 else t for t in tables]
    return tables
