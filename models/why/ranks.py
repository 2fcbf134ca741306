"""The rank of the true motivation, with intervals."""

from __future__ import annotations

from typing import Any

import numpy as np

from models.why.search import UNKNOWN

RESAMPLES = 2000


def ranks_of(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(N,) from 1, for (N, M) scores. Ties share their mean rank, and a word outside the M comes last."""
    own = scores[np.arange(len(truth)), truth][:, None]
    ranks = (scores > own).sum(axis=1) + ((scores == own).sum(axis=1) + 1) / 2
    return np.where(truth == UNKNOWN, scores.shape[1] + 1, ranks)


def summarise(ranks: np.ndarray) -> dict[str, Any]:
    """Median and mean with 95% bootstrap intervals."""
    resampled = _resample(ranks)
    return {
        "median_rank": float(np.median(ranks)),
        "median_ci95": _interval(np.median(resampled, axis=1)),
        "mean_rank": float(ranks.mean()),
        "mean_ci95": _interval(resampled.mean(axis=1)),
    }


def gain(before: np.ndarray, after: np.ndarray) -> dict[str, Any]:
    """How far the mean rank fell. The interval is paired, since both saw the same pictures."""
    change = before - after
    return {"mean_ranks": float(change.mean()), "ci95": _interval(_resample(change).mean(axis=1))}


def _resample(values: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))


def _interval(estimates: np.ndarray) -> list[float]:
    return np.percentile(estimates, [2.5, 97.5]).tolist()
