"""What the training rows say about which concepts go together. It takes no pictures."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from models.why.search import UNKNOWN, along

PAIRS = list(combinations(range(4), 2))


def count_tables(labels: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    """Each concept's log frequencies, then for each of PAIRS the log of rows seen over rows expected."""
    known = labels != UNKNOWN
    counts = [np.bincount(labels[known[:, i], i], minlength=sizes[i]) + 0.5 for i in range(4)]
    shares = [along(i, count / count.sum()) for i, count in enumerate(counts)]
    tables = [np.log(share) for share in shares]
    for i, j in PAIRS:
        both = labels[known[:, i] & known[:, j]]
        expected = shares[i] * shares[j] * len(both)
        seen = np.bincount(both[:, i] * sizes[j] + both[:, j], minlength=expected.size)
        # The added quarter of a row keeps a pair that was seen once, or never, from ruling.
        tables.append(np.log((seen.reshape(expected.shape) + 0.25) / (expected + 0.25)).astype(np.float32))
    return tables


def typical_looks(labels: np.ndarray, word_vectors: Sequence[np.ndarray]) -> np.ndarray:
    """(M, D) for each motivation, how the other words in its rows differ from the average row's.

    A motive cannot be seen, but the skis and the mountain that come with it can.
    """
    labels = labels[labels[:, 3] != UNKNOWN]
    rows = np.zeros((len(labels), word_vectors[3].shape[1]))
    for words, vectors in zip(labels.T[:3], word_vectors[:3], strict=True):
        rows[words != UNKNOWN] += (vectors - vectors.mean(axis=0))[words[words != UNKNOWN]]
    sums = np.zeros(word_vectors[3].shape)
    np.add.at(sums, labels[:, 3], rows - rows.sum(axis=0) / max(len(rows), 1))
    # Four imaginary average rows pull a rare motivation toward no opinion.
    return sums / (np.bincount(labels[:, 3], minlength=len(sums))[:, None] + 4)
