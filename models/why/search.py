"""Exact search over all (action, object, scene, motivation) tuples.

A tuple's score is the sum of its cells in some tables. Each table has four axes, of length 1 where it
does not depend on that concept.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

UNKNOWN = -1


def along(concept: int, scores: np.ndarray) -> np.ndarray:
    """One score for each word of a concept, as a table."""
    return scores.astype(np.float32).reshape([-1 if axis == concept else 1 for axis in range(4)])


def clamp(table: np.ndarray, given: Sequence[int] | np.ndarray) -> np.ndarray:
    """The part of a table that agrees with the given words, one for each concept or UNKNOWN."""
    pairs = zip(given, table.shape, strict=True)
    return table[tuple(slice(None) if i == UNKNOWN or n == 1 else slice(i, i + 1) for i, n in pairs)]


def best_tuples(tables: Iterable[np.ndarray], k: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The K best tuples (K, 4) and their scores (K,), best first, by branch and bound."""
    aos, aom, asm = _three_triples(tables)
    # Letting each side choose its own motivation can only raise a score.
    bounds = (aos + aom.max(axis=2)[:, :, None] + asm.max(axis=2)[:, None, :]).ravel()

    def complete(cells: np.ndarray) -> np.ndarray:
        a, o, s = np.unravel_index(cells, aos.shape)
        return (aos[a, o, s][:, None] + aom[a, o] + asm[a, s]).ravel()

    # Any K tuples give a floor for the K-th best. Those under the highest bounds give a tight one.
    first_try = complete(_largest(bounds, max(k, 64)))
    cells = np.flatnonzero(bounds >= first_try[_largest(first_try, k)[-1]])
    scores = complete(cells)
    best = _largest(scores, k)
    cell, motivation = np.divmod(best, aom.shape[2])
    return np.column_stack([*np.unravel_index(cells[cell], aos.shape), motivation]), scores[best]


def best_score_by_motivation(tables: Iterable[np.ndarray]) -> np.ndarray:
    """(M,) the score of each motivation's best tuple. One action at a time keeps the work in cache."""
    by_action = zip(*_three_triples(tables), strict=True)
    return np.max([((os[:, :, None] + sm).max(axis=1) + om).max(axis=0) for os, om, sm in by_action], axis=0)


def fold(tables: Iterable[np.ndarray]) -> list[np.ndarray]:
    """The same scores in three full tables, which lack the motivation, the scene and the object in turn."""
    tables = sorted(tables, key=np.size)  # small ones first: their sums stay small
    shape = np.broadcast_shapes(*(table.shape for table in tables))
    sums = {axis: np.zeros((1, 1, 1, 1), np.float32) for axis in (3, 2, 1)}
    for table in tables:
        axis = next((axis for axis in sums if table.shape[axis] == 1), None)
        if axis is None:
            raise ValueError(f"A table of shape {table.shape} joins object, scene and motivation.")
        sums[axis] = sums[axis] + table
    return [np.broadcast_to(t, (*shape[:axis], 1, *shape[axis + 1 :])) for axis, t in sums.items()]


def _three_triples(tables: Iterable[np.ndarray]) -> list[np.ndarray]:
    return [table.squeeze(axis) for axis, table in zip((3, 2, 1), fold(tables), strict=True)]


def _largest(values: np.ndarray, k: int) -> np.ndarray:
    top = np.argpartition(-values, min(k, len(values)) - 1)[:k]
    return top[np.argsort(-values[top], kind="stable")]
