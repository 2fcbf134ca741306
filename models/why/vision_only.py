"""The baseline: a linear classifier on a picture's features and one-hot codes of the given concepts."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from models.why.full import LOGITS_PER_COSINE, Rows
from models.why.search import UNKNOWN

# Standard deviations of the prior on each kind of weight.
FEATURE_SD = 2.0
CODE_SD = 0.7
BIAS_SD = 1.0


def fit(rows: Rows, word_vectors: Sequence[np.ndarray], given: Sequence[int]) -> np.ndarray:
    """(M, inputs) weights of a logistic regression, pulled toward the text tower's embeddings.

    A row without a picture is given the average one, so it still teaches frequencies and the codes.
    """
    from scipy.optimize import minimize  # here, since it would slow the start of every command
    from scipy.special import log_softmax

    sizes = [len(vectors) for vectors in word_vectors]
    mean = rows.features.sum(axis=0) / max(len(rows.features), 1)
    features = np.zeros((len(rows.labels), len(mean)))
    features[rows.pictured] = rows.features - mean
    known = rows.labels[:, 3] != UNKNOWN
    x, y = inputs(features, rows.labels, sizes, given)[known], rows.labels[known, 3]
    sd = np.repeat([FEATURE_SD, CODE_SD, BIAS_SD], [len(mean), x.shape[1] - len(mean) - 1, 1])
    start = np.zeros((sizes[3], x.shape[1]))
    start[:, : len(mean)] = LOGITS_PER_COSINE * word_vectors[3]
    truth = np.eye(sizes[3])[y]

    def loss_and_gradient(steps: np.ndarray) -> tuple[float, np.ndarray]:
        log_chances = log_softmax(x @ (start + sd * steps.reshape(start.shape)).T, axis=1)
        gradient = (np.exp(log_chances) - truth).T @ x * sd
        return steps @ steps / 2 - np.sum(truth * log_chances), steps + gradient.ravel()

    steps = minimize(loss_and_gradient, np.zeros(start.size), jac=True, method="L-BFGS-B", tol=1e-6).x
    weights = start + sd * steps.reshape(start.shape)
    weights[:, -1] -= weights[:, : len(mean)] @ mean
    return weights


def inputs(
    features: np.ndarray, labels: np.ndarray, sizes: Sequence[int], given: Sequence[int]
) -> np.ndarray:
    """The features, a code for each given concept (all zero where it is unknown), and a 1."""
    codes = [labels[:, [i]] == np.arange(sizes[i]) for i in given]
    return np.hstack([features, *codes, np.ones((len(features), 1))])
