import json

import numpy as np
import pytest
from footage import posed_frame
from scipy.stats import binomtest

from models.evaluation import scoring
from models.evaluation.summary import headline, judge, summarise


def lit(box):
    heat = np.zeros((90, 160))
    heat[box[1] // 4 : box[3] // 4, box[0] // 4 : box[2] // 4] = 1
    return heat


def test_a_big_box_does_not_win_by_covering_a_small_ones_peak():
    small = [300, 160, 340, 240]
    assert scoring.pick(lit(small), posed_frame([[100, 20, 540, 360], small])) == 1


def test_the_baselines_and_an_empty_frame():
    frame = posed_frame([[0, 0, 200, 360], [310, 150, 340, 220], [500, 100, 560, 260]])
    assert (scoring.pick_largest(frame), scoring.pick_centre(frame)) == (0, 1)
    assert scoring.pick(lit([0, 0, 40, 40]), posed_frame([])) == scoring.NOBODY


def test_the_interval_is_wilsons():
    np.testing.assert_allclose(scoring.wilson_interval(266, 343), [0.728, 0.816], atol=6e-4)
    for hits, n in [(0, 5), (5, 5), (3, 20)]:
        expected = binomtest(hits, n).proportion_ci(method="wilson")
        np.testing.assert_allclose(scoring.wilson_interval(hits, n), expected, atol=1e-6)


def test_a_paired_interval_widens_when_whole_videos_differ():
    ours, theirs = np.repeat([1, 1, 1, 1, 1, 1, 0, 0, 0, 0], 40), np.zeros(400)
    by_frame = scoring.paired_difference(ours, theirs, ["one"] * 400)
    by_video = scoring.paired_difference(ours, theirs, [str(row // 40) for row in range(400)])
    half = 1.96 * (0.6 * 0.4 / 400) ** 0.5
    np.testing.assert_allclose(by_frame["ci95"], [0.6 - half, 0.6 + half], atol=0.006)
    np.testing.assert_allclose(by_video["ci95"], [0.3, 0.9], atol=0.01)  # the quantiles of Binomial(10, 0.6)


def test_a_summary_worked_by_hand():
    near, middle = [0, 0, 200, 360], [300, 140, 340, 220]
    frame = posed_frame([near, middle])
    frame_scores = [
        judge(frame, lit(middle), lit(near), np.array(middle)),
        judge(frame, lit(middle), lit(middle), np.array([300, 140, 340, 290])),  # IoU 0.53
        judge(frame, lit(middle), lit(middle), np.array([300, 140, 340, 310])),  # IoU 0.47
        judge(posed_frame([]), lit(middle), np.zeros((90, 160)), np.array(middle)),
    ]
    summary = summarise(frame_scores, ["a", "a", "b", "b"], labelled=True)
    found = {name: score["accuracy"] for name, score in summary["methods"].items()}
    assert found == {"cmes": 0.5, "pseudo_gt": 0.25, "centre": 0.5, "largest": 0}
    assert summary["detector"]["recall"] == 0.5
    assert summary["methods"]["cmes"]["peak_in_box"] == 1
    assert summary["by_video"]["a"]["cmes"] == 1


def test_agreement_is_never_called_accuracy():
    near, middle = [0, 0, 200, 360], [300, 140, 340, 220]
    frame_scores = [judge(posed_frame([near, middle]), lit(middle), lit(box), None) for box in (near, middle)]
    summary = summarise(frame_scores, ["a", "a"], labelled=False) | {"simulated": False}
    assert summary["methods"]["cmes"]["agreement"] == pytest.approx(0.5)
    assert "accuracy" not in json.dumps(summary) + headline(summary)
