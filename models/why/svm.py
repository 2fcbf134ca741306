"""A structured SVM with margin rescaling, solved by block-coordinate Frank-Wolfe.

A tuple y scores  sum_t u[t] * tables[t][y] + sum_i w[i][y_i] . features,  and training minimises

    |u - start|^2 / 2 + |w|^2 / 2 + C * sum_n max_h (wrong(h, y_n) + score(h) - score(y_n))

where wrong counts the concepts that differ. w is therefore a correction to whatever the tables say.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.why.search import UNKNOWN, along, best_tuples


@dataclass(frozen=True, eq=False)
class Example:
    tables: Sequence[np.ndarray]  # T of them, as search takes them
    features: np.ndarray  # (D,)
    truth: np.ndarray  # (4,): a word for each concept, or UNKNOWN


@dataclass(frozen=True, eq=False)
class Solution:
    table_weights: np.ndarray  # (T,): u
    word_weights: np.ndarray  # (all words, D): w, one concept after another
    gap: float  # the duality gap during the last pass, as a share of the objective


def fit_svm(
    examples: Sequence[Example],
    sizes: Sequence[int],
    start: np.ndarray,
    c: float,
    tolerance: float = 1e-3,
    max_passes: int = 100,
) -> Solution:
    """sizes gives the number of words for each concept."""
    u, w = start.astype(float), np.zeros((sum(sizes), len(examples[0].features)))
    # Each example's share of u, of w and of the loss. Its share of w is this vector times its features.
    shares = [(np.zeros(len(u)), np.zeros(len(w)), 0.0) for _ in examples]
    order = np.random.default_rng(0)
    for _ in range(max_passes):
        gap = slack = 0.0
        for n in order.permutation(len(examples)):
            x, (u_n, words_n, loss_n) = examples[n].features, shares[n]
            word_scores = w @ x
            by_table, by_word, loss = _most_violated(examples[n], u, word_scores, sizes)
            du, dwords, dloss = c * by_table - u_n, c * by_word - words_n, c * loss - loss_n
            gain = dloss - du @ u - dwords @ word_scores
            gap += gain
            slack += loss - by_table @ u - by_word @ word_scores
            if gain > 0:
                step = gain / max(du @ du + (dwords @ dwords) * (x @ x), gain)
                u += step * du
                moved = np.flatnonzero(dwords)
                w[moved] += step * np.outer(dwords[moved], x)
                shares[n] = (u_n + step * du, words_n + step * dwords, loss_n + step * dloss)
        gap /= max(np.sum((u - start) ** 2) / 2 + np.sum(w**2) / 2 + c * slack, 1e-12)
        if gap <= tolerance:
            break
    return Solution(u, w, float(gap))


def _most_violated(
    example: Example, u: np.ndarray, word_scores: np.ndarray, sizes: Sequence[int]
) -> tuple[np.ndarray, np.ndarray, float]:
    """Loss-augmented search: the truth's potentials and words less the worst rival's, and the rival's loss.

    Potentials that touch an unknown concept are left out, which keeps the problem convex.
    """
    truth, known = example.truth, example.truth != UNKNOWN
    firsts = np.cumsum([0, *sizes[:-1]])
    usable = {t: table for t, table in enumerate(example.tables) if known[np.array(table.shape) > 1].all()}
    terms = [float(u[t]) * table for t, table in usable.items()]
    for i in np.flatnonzero(known).tolist():
        wrong = np.arange(sizes[i]) != truth[i]
        terms.append(along(i, word_scores[firsts[i] : firsts[i] + sizes[i]] + wrong))
    rival = best_tuples(terms)[0][0]

    by_table, by_word = np.zeros(len(u)), np.zeros(len(word_scores))
    for t, table in usable.items():
        by_table[t] = table[tuple(truth % table.shape)] - table[tuple(rival % table.shape)]
    by_word[(firsts + truth)[known]] += 1
    by_word[(firsts + rival)[known]] -= 1
    return by_table, by_word, float(np.sum((truth != rival)[known]))
