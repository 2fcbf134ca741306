"""The ranker: a softmax over the players of a frame, of a weighted sum of their features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import expit, logsumexp, softmax

from models.ranker.features import FEATURES, features
from models.ranker.history import History
from models.records import PosedFrame

STUDENT = np.eye(len(FEATURES))[0]  # the weights that give the student's own shares
ABSENT_SHARE = 0.05  # kept, on average, for a receiver who is out of view or undetected
MIN_PASSES, FOLDS = 10, 5
PENALTIES = (3.0, 12.0, 48.0)
MIN_STUDENT_WEIGHT = 0.02
SHARPNESS = (0.5, 2.0)
WRONG_SHARE = 0.1  # of the found receivers; without this, a few wrong ones would flatten every weight
MIN_Z = 1.5  # how many standard errors a held-out gain must exceed


@dataclass(frozen=True, eq=False)
class Example:
    """A frame some seconds before a found pass."""

    features: np.ndarray  # (N, FEATURES)
    receiver: int
    found_pass: int  # the frames of one pass are alike, so they are held out and counted together


@dataclass(frozen=True)
class Ranker:
    weights: Sequence[float] = tuple(STUDENT.tolist())
    absent_logit: float = float(np.log(ABSENT_SHARE / (1 - ABSENT_SHARE)))
    passes: int = 0  # that it was trained on

    @property
    def is_student(self) -> bool:
        """Whether it always picks whom the student picks."""
        return not any(self.weights[1:])

    def about(self) -> dict[str, Any]:
        """For the model file."""
        weights = dict(zip(FEATURES, self.weights, strict=True))
        return {
            "weights": weights,
            "absent_logit": self.absent_logit,
            "passes": self.passes,
            "summary": self.describe(),
        }

    @classmethod
    def of(cls, about: Mapping[str, Any]) -> "Ranker":
        return cls([about["weights"][name] for name in FEATURES], about["absent_logit"], about["passes"])

    def describe(self) -> str:
        if self.is_student:
            return f"The ranker picks as the student does, as {self.passes} found passes showed no better."
        return f"The ranker learnt from {self.passes} passes that a model found, and from no person's label."

    def rank(
        self, frame: PosedFrame, pixels: np.ndarray, heat: np.ndarray, history: History | None
    ) -> np.ndarray:
        """Each player's probability. Footage with no history, such as a picture, gets the student's pick."""
        ranker = self if history or self.is_student else Ranker()
        return ranker.probabilities(features(frame, pixels, heat, history or History()))

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """Each player's. What they leave of 1 is the chance that the receiver is none of them."""
        return softmax(np.append(features @ self.weights, self.absent_logit))[:-1]


class _Table:
    """Examples, padded to the same number of players, with their features scaled to a like spread."""

    def __init__(self, examples: Sequence[Example]) -> None:
        counts = np.array([len(each.features) for each in examples])
        self.present = np.arange(counts.max()) < counts[:, None]
        self.scale = (
            np.vstack([each.features - each.features.mean(axis=0) for each in examples]).std(axis=0) + 1e-3
        )
        self.features = np.zeros((*self.present.shape, len(FEATURES)))
        self.features[self.present] = np.vstack([each.features for each in examples]) / self.scale
        self.receivers = np.eye(counts.max(), dtype=bool)[[each.receiver for each in examples]]
        self.passes = np.unique([each.found_pass for each in examples], return_inverse=True)[1]
        self.chance, self.share = 1 / counts, 1 / np.bincount(self.passes)[self.passes]

    def logits(self, weights: np.ndarray) -> np.ndarray:
        return np.where(self.present, self.features @ weights, -np.inf)

    def likelihoods(self, logits: np.ndarray) -> np.ndarray:
        return (1 - WRONG_SHARE) * softmax(logits, axis=1)[self.receivers] + WRONG_SHARE * self.chance

    def hits(self, logits: np.ndarray) -> np.ndarray:
        return self.receivers[np.arange(len(logits)), logits.argmax(axis=1)] * 1.0

    def fit(self, used: np.ndarray, penalty: float, rows: np.ndarray | float = 1.0) -> np.ndarray:
        """The most likely weights of the `used` features, pulled toward the student's."""
        start = STUDENT * self.scale
        # The student's weight is its temperature, which is held only loosely.
        pull = np.where(STUDENT > 0, 1.0, penalty)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = self.logits(weights)
            shares, likelihoods = softmax(logits, axis=1), self.likelihoods(logits)
            trust = rows * self.share * (1 - WRONG_SHARE * self.chance / likelihoods)
            slope = np.einsum("e,ep,epf->f", trust, shares - self.receivers, self.features)
            away = weights - start
            return pull @ away**2 / 2 - (rows * self.share) @ np.log(likelihoods), slope + pull * away

        lowest = np.where(
            [each.only_helps for each in FEATURES.values()], MIN_STUDENT_WEIGHT * start, -np.inf
        )
        bounds = np.column_stack([lowest, np.full(len(start), np.inf)])
        return minimize(loss, start, jac=True, bounds=np.where(used[:, None], bounds, 0)).x

    def held_out(self, used: np.ndarray, penalty: float) -> np.ndarray:
        """Each example's logits, by weights that were fitted without its stretch of passes."""
        folds, logits = self.passes * FOLDS // (self.passes.max() + 1), np.zeros(self.present.shape)
        for fold in range(FOLDS):
            logits[folds == fold] = self.logits(self.fit(used, penalty, folds != fold))[folds == fold]
        return logits

    def sharpness(self, held_out: np.ndarray) -> float:
        """The factor that calibrates these logits. The pull toward the student leaves them too modest."""

        def loss(factor: float) -> float:
            return float(-self.share @ np.log(self.likelihoods(factor * held_out)))

        return float(minimize_scalar(loss, bounds=SHARPNESS).x)

    def is_shown(self, gains: np.ndarray) -> bool:
        by_pass = np.bincount(self.passes, gains * self.share)
        return bool(by_pass.mean() > MIN_Z * by_pass.std(ddof=1) / np.sqrt(len(by_pass)))


def train_ranker(examples: Sequence[Example]) -> Ranker:
    """It departs from the student only where passes that it did not train on bear that out."""
    passes = len({each.found_pass for each in examples})
    if passes < MIN_PASSES:
        return Ranker(passes=passes)
    table, used = _Table(examples), np.ones(len(FEATURES), bool)
    alone = table.held_out(STUDENT > 0, 0)
    tried = {penalty: table.held_out(used, penalty) for penalty in PENALTIES}
    penalty = max(tried, key=lambda each: table.share @ np.log(table.likelihoods(tried[each])))
    gains, hits = (
        np.log(table.likelihoods(tried[penalty]) / table.likelihoods(alone)),
        table.hits(tried[penalty]),
    )
    is_better = (
        table.is_shown(gains)
        and table.is_shown(hits - table.chance)
        and hits.sum() >= table.hits(alone).sum()
    )
    if is_better:
        weights = table.fit(used, penalty) * table.sharpness(tried[penalty])
    else:
        weights = table.fit(STUDENT > 0, penalty)
    totals = logsumexp(table.logits(weights), axis=1)
    absent = brentq(
        lambda logit: expit(logit - totals).mean() - ABSENT_SHARE, totals.min() - 20, totals.max()
    )
    return Ranker(tuple((weights / table.scale).tolist()), absent, passes)
