"""The models of motivations, on a small invented world."""

from itertools import product

import numpy as np
import pytest

from models.why import full, methods
from models.why.full import FullModel, Rows, fit_full
from models.why.language import RememberingScorer, language_tables, sentence_count
from models.why.ranks import gain, ranks_of, summarise
from models.why.readings import surroundings
from models.why.search import UNKNOWN, best_score_by_motivation
from models.why.vocabulary import BUILT_IN, encode, vocabulary_of

VOCABULARY = [["sitting", "riding"], ["bench", "horse", "bus"], ["park", "street"], ["eat", "wait", "race"]]
# Every word has a direction of its own. A picture shows its object, and never its motivation.
WORD_VECTORS = np.split(np.eye(10), [2, 5, 7])
PICTURES = 0.1 * WORD_VECTORS[1]
NOTHING_GIVEN = np.full((3, 4), UNKNOWN)


def by_length(sentences):
    return -np.array([len(sentence) for sentence in sentences], np.float32)


def text_only_rows():
    labels = np.array([(UNKNOWN, thing, UNKNOWN, (thing + 1) % 3) for thing in range(3)] * 5)
    return Rows(labels, np.zeros(0, int), np.zeros((0, 10)))


def test_rows_without_a_picture_teach_what_goes_together():
    model = fit_full(text_only_rows(), WORD_VECTORS, [], c=0.01)
    assert model.motivation_scores(PICTURES, NOTHING_GIVEN).argmax(axis=1).tolist() == [1, 2, 0]


def test_language_alone_links_an_object_to_its_motivation():
    def scorer(sentences):
        pairs = [("bench", "wait"), ("horse", "race"), ("bus", "eat")]
        return np.array([float(any(o in s and m in s for o, m in pairs)) for s in sentences])

    model = fit_full(Rows.none(10), WORD_VECTORS, language_tables(VOCABULARY, scorer), c=0)
    assert model.motivation_scores(PICTURES, NOTHING_GIVEN).argmax(axis=1).tolist() == [1, 2, 0]


def test_the_svm_learns_a_look_that_no_word_describes():
    vectors = [np.pad(each, ((0, 0), (0, 3))) for each in WORD_VECTORS]
    looks, motivations = 0.1 * np.eye(13)[10:], np.arange(30) % 3
    labels = np.column_stack([np.full((30, 3), UNKNOWN), motivations])
    model = fit_full(Rows(labels, np.arange(30), looks[motivations]), vectors, [], c=0.01)
    assert model.motivation_scores(looks, NOTHING_GIVEN).argmax(axis=1).tolist() == [0, 1, 2]


def test_the_saved_model_scores_as_the_svm_that_it_was_folded_from():
    rng = np.random.default_rng(0)
    rows = Rows(rng.integers(0, 2, (12, 4)), np.arange(8), rng.normal(0, 0.05, (8, 10)))
    potentials = full._Potentials(rows, rows.labels, WORD_VECTORS, [])
    u, w, x = rng.normal(size=15), rng.normal(size=(10, 10)), rng.normal(0, 0.05, 10)
    a, o, s, m = np.split(w @ (full.FEATURE_SCALE * (x - rows.features.mean(axis=0))), [2, 5, 7])
    dense = sum(weight * table for weight, table in zip(u, potentials.of_picture(x), strict=True))
    dense = dense + sum(np.ix_(a, o, s, m))
    model = FullModel.from_arrays(potentials.model(full.Solution(u, w, 0)).arrays("any"), "any")
    assert best_score_by_motivation(model.potentials(x)) == pytest.approx(dense.max(axis=(0, 1, 2)), abs=1e-3)


def test_a_method_sees_only_the_concepts_that_are_given():
    weights = methods.train(text_only_rows(), WORD_VECTORS, language_tables(VOCABULARY, by_length))
    labels = np.array([(0, thing, 0, (thing + 1) % 3) for thing in range(3)])
    ranks = methods.rank(weights, np.zeros((3, 10)), labels)
    assert len(ranks) == 8
    for (given, row), method in product(ranks.items(), ("full", "vision_only")):
        # With blank pictures and no object, all three get one ranking, whose mean must be chance.
        assert row[method].mean() == (1 if "object" in given else 2), (given, method)


def test_each_cell_of_a_language_table_is_the_mean_of_its_sentences():
    asked = []
    tables = language_tables(VOCABULARY, lambda sentences: asked.extend(sentences) or by_length(sentences))
    expected = by_length(["riding the bus in a park", "in a park, riding the bus"]).mean()
    assert next(table for table in tables if table.shape == (2, 3, 2, 1))[1, 2, 0, 0] == expected
    assert "sitting the bench because they want to wait" in asked
    assert len(asked) == sentence_count(VOCABULARY)


def test_a_grown_vocabulary_scores_only_sentences_with_its_new_word():
    first = RememberingScorer(by_length, np.zeros(0, np.uint64), np.zeros(0, np.float32))
    language_tables(VOCABULARY, first)
    asked, grown = [], [VOCABULARY[0], ["kite", *VOCABULARY[1]], *VOCABULARY[2:]]
    later = RememberingScorer(lambda new: asked.extend(new) or by_length(new), first.keys, first.scores)
    for found, fresh in zip(language_tables(grown, later), language_tables(grown, by_length), strict=True):
        np.testing.assert_array_equal(found, fresh)
    assert asked and all("kite" in sentence for sentence in asked)


def test_ties_share_a_rank_and_an_unlisted_motivation_comes_last():
    scores = np.array([[3.0, 1, 2], [1, 1, 1], [5, 5, 0], [1, 2, 3]])
    assert ranks_of(scores, np.array([2, 0, 1, UNKNOWN])).tolist() == [2, 2, 1.5, 4]


def test_intervals_agree_with_the_normal_approximation_and_are_paired():
    ranks = np.random.default_rng(0).integers(1, 80, 400).astype(float)
    margin = 1.96 * ranks.std() / 20
    assert summarise(ranks)["mean_ci95"] == pytest.approx(
        [ranks.mean() - margin, ranks.mean() + margin], abs=0.25
    )
    assert gain(ranks + 1, ranks) == {"mean_ranks": 1, "ci95": [1, 1]}


def test_a_concept_that_no_row_names_takes_the_built_in_words():
    vocabulary = vocabulary_of([("sitting", "", "park", "wait")], ["eat", "wait"])
    assert vocabulary == [["sitting"], BUILT_IN[1], ["park"], ["eat", "wait"]]
    assert encode([("flying", "", "park", "wait")], vocabulary).tolist() == [[UNKNOWN, UNKNOWN, 0, 1]]


@pytest.mark.parametrize(
    ("box", "shape"), [((90, 30, 110, 70), (60, 60)), ((0, 0, 20, 40), (50, 40)), ((300, 5, 300, 5), (2, 1))]
)
def test_a_persons_surroundings_stay_inside_the_picture(box, shape):
    assert surroundings(np.zeros((100, 200, 3)), np.array(box, float)).shape[:2] == shape
