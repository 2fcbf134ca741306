"""The search and the SVM against brute force and a general solver."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

from models.why.language import TEMPLATES
from models.why.search import UNKNOWN, best_score_by_motivation, best_tuples, clamp
from models.why.svm import Example, fit_svm


def random_tables(rng, sizes, relations=TEMPLATES):
    shapes = ([n if i in relation else 1 for i, n in enumerate(sizes)] for relation in relations)
    return [rng.normal(size=shape).astype(np.float32) for shape in shapes]


def cell(table, words):
    return float(table[tuple(word if n > 1 else 0 for word, n in zip(words, table.shape, strict=True))])


def brute_force(tables, sizes):
    return {words: sum(cell(table, words) for table in tables) for words in product(*map(range, sizes))}


@pytest.mark.parametrize("seed", range(16))
def test_best_and_k_best_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 7, 4) if seed % 2 else (6, 5, 6, 4)  # the latter has enough tuples to prune
    tables = random_tables(rng, sizes)
    if seed % 3 == 0:
        tables = [table.round() for table in tables]  # many ties
    scores = brute_force(tables, sizes)
    for k in (1, 7, 100, 10_000):
        tuples, found = best_tuples(tables, k)
        assert found == pytest.approx(sorted(scores.values(), reverse=True)[:k], abs=1e-4)
        assert found == pytest.approx([scores[tuple(words)] for words in tuples], abs=1e-4)
        assert len(set(map(tuple, tuples))) == len(tuples)


def test_search_finds_a_best_tuple_that_has_the_lowest_bound():
    aom, asm = np.zeros((100, 1, 1, 2), np.float32), np.zeros((100, 1, 1, 2), np.float32)
    aom[..., 0] = asm[..., 1] = 5  # each side wants its own motivation: a bound of 10 and a score of 5
    aom[42, 0, 0] = asm[42, 0, 0] = (0, 3)
    assert best_tuples([aom, asm])[0].tolist() == [[42, 0, 0, 1]]


@pytest.mark.parametrize("given", list(product((UNKNOWN, 1), repeat=3)))
def test_each_motivation_scores_as_its_best_tuple_that_agrees_with_what_is_given(given):
    sizes = (4, 3, 5, 6)
    tables = random_tables(np.random.default_rng(0), sizes)
    expected = np.full(6, -np.inf)
    for words, score in brute_force(tables, sizes).items():
        if all(told in (UNKNOWN, word) for told, word in zip(given, words, strict=False)):
            expected[words[3]] = max(expected[words[3]], score)
    found = best_score_by_motivation(clamp(table, (*given, UNKNOWN)) for table in tables)
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("c", [0.03, 0.3])
def test_the_svm_reaches_the_objective_of_a_general_solver(c):
    rng = np.random.default_rng(1)
    sizes, relations = (2, 2, 2, 3), [(3,), (0, 1), (1, 3), (0, 2, 3)]
    truths = [(0, 1, 0, 2), (1, 0, 1, 0), (1, 1, UNKNOWN, 1), (UNKNOWN, 0, 0, UNKNOWN), (0, 0, 1, 1)]
    examples = [
        Example(random_tables(rng, sizes, relations), rng.normal(size=2), np.array(y)) for y in truths
    ]
    start = rng.normal(size=4)

    def psi(example, words):
        known = [i for i in range(4) if words[i] != UNKNOWN]
        terms = zip(example.tables, relations, strict=True)
        codes = np.concatenate([np.arange(n) == word for n, word in zip(sizes, words, strict=True)])
        potentials = [cell(table, words) if set(relation) <= set(known) else 0 for table, relation in terms]
        return np.concatenate([potentials, np.outer(codes, example.features).ravel()])

    # One linear constraint for each example and each rival, written out.
    owners, margins, losses = [], [], []
    for n, (example, truth) in enumerate(zip(examples, truths, strict=True)):
        for rival in product(
            *([UNKNOWN] if y == UNKNOWN else range(k) for y, k in zip(truth, sizes, strict=True))
        ):
            owners.append(np.arange(5) == n)
            margins.append(psi(example, truth) - psi(example, rival))
            losses.append(np.not_equal(truth, rival).sum())
    owners, margins = np.array(owners), np.array(margins)
    origin = np.concatenate([start, np.zeros(18)])

    def objective(theta, slack):
        return np.sum((theta - origin) ** 2) / 2 + c * np.sum(slack)

    general = minimize(
        lambda z: objective(z[:22], z[22:]),
        np.concatenate([np.zeros(22), np.full(5, 4.0)]),
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda z: margins @ z[:22] + owners @ z[22:] - losses},
        options={"ftol": 1e-9, "maxiter": 500},
    )
    assert general.success

    solution = fit_svm(examples, sizes, start, c, tolerance=2e-4, max_passes=1500)
    theta = np.concatenate([solution.table_weights, solution.word_weights.ravel()])
    slack = [(losses - margins @ theta)[own].max() for own in owners.T]
    assert objective(theta, slack) == pytest.approx(general.fun, rel=1e-3)
