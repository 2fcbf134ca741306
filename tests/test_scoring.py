import csv
import json

import numpy as np
import pytest
from footage import posed_frame
from scipy.stats import binomtest

from models.evaluation import intervals, scoring
from models.evaluation.frame_scores import judge
from models.evaluation.summary import score_table, summarise
from models.evaluation.verdict import headline
from models.records import Provenance
from storage.core.h5 import read_arrays
from storage.results.scores import score_records, scores_csv, write_frame_scores, write_scores


def lit(box):
    heat = np.zeros((90, 160))
    heat[box[1] // 4 : box[3] // 4, box[0] // 4 : box[2] // 4] = 1
    return heat


def test_a_big_box_does_not_win_by_covering_a_small_ones_peak():
    small = [300, 160, 340, 240]
    assert scoring.pick(lit(small), posed_frame([[100, 20, 540, 360], small])) == 1


def test_the_baselines_and_an_empty_frame():
    frame = posed_frame([[0, 0, 200, 360], [310, 150, 340, 220], [500, 100, 560, 260]])
    picks = {name: scoring.best(each, frame) for name, each in scoring.baseline_scores(frame).items()}
    assert picks == {"largest": 0, "centre": 1}
    assert scoring.pick(lit([0, 0, 40, 40]), posed_frame([])) == scoring.NOBODY


def test_the_interval_is_wilsons():
    np.testing.assert_allclose(intervals.wilson_interval(266, 343), [0.728, 0.816], atol=6e-4)
    for hits, n in [(0, 5), (5, 5), (3, 20)]:
        expected = binomtest(hits, n).proportion_ci(method="wilson")
        np.testing.assert_allclose(intervals.wilson_interval(hits, n), expected, atol=1e-6)


@pytest.mark.parametrize(("videos", "spread"), [(4, 0), (4, 0.15), (20, 0.15)])
def test_intervals_hold_the_truth_where_whole_videos_differ(videos, spread):
    rng, names = np.random.default_rng(0), np.repeat(np.arange(videos), 40)
    held, widths = [], []
    for _ in range(400):
        ours = rng.random(len(names)) < rng.normal(0.6, spread, videos)[names]
        theirs = rng.random(len(names)) < 0.4
        share = intervals.share_interval(ours, names)
        gain = intervals.paired_difference(ours, theirs, names)["ci95"]
        held.append([share[0] <= 0.6 <= share[1], gain[0] <= 0.2 <= gain[1]])
        widths.append(np.diff(share) / np.diff(intervals.share_interval(ours)))
    assert np.mean(held, axis=0).min() > 0.88
    assert min(widths) >= 1 and (np.median(widths) > 1.5 if spread else np.median(widths) < 1.05)


def test_a_few_wins_prove_nothing():
    low, high = intervals.paired_difference(np.ones(3), np.zeros(3), ["a"] * 3)["ci95"]
    assert low < 0 and high == 1


NEAR, MIDDLE = [0, 0, 200, 360], [300, 140, 340, 220]
PROVENANCE = Provenance("scores", "ScoreTest", "0", {}, [])


def judged(video, boxes, student, teacher, label, **more):
    maps = {"cmes": lit(student), "pseudo_gt": lit(teacher)}
    return judge(video, 0, posed_frame(boxes), label and np.array(label), maps, more)


@pytest.fixture
def frames():
    return [
        judged("a", [NEAR, MIDDLE], MIDDLE, NEAR, MIDDLE),
        judged("a", [NEAR, MIDDLE], MIDDLE, MIDDLE, [300, 140, 340, 290]),  # IoU 0.53
        judged("=b", [NEAR, MIDDLE], MIDDLE, MIDDLE, [300, 140, 340, 310]),  # IoU 0.47
        judged("=b", [], MIDDLE, MIDDLE, MIDDLE),
    ]


def test_a_summary_worked_by_hand(frames):
    summary = summarise(frames, labelled=True)
    found = {name: (score["accuracy"], score["top2"]) for name, score in summary["methods"].items()}
    assert found == {"cmes": (0.5, 0.5), "pseudo_gt": (0.25, 0.5), "centre": (0.5, 0.5), "largest": (0, 0.5)}
    assert summary["detector"]["recall"] == 0.5 and summary["chance"]["accuracy"] == 0.25
    assert summary["methods"]["cmes"]["peak_in_box"] == 1
    assert summary["by_video"]["a"]["cmes"] == 1


def test_agreement_is_never_called_accuracy():
    frames = [judged("a", [NEAR, MIDDLE], MIDDLE, box, None) for box in (NEAR, MIDDLE)]
    summary = summarise(frames, labelled=False) | {"simulated": False}
    assert summary["methods"]["cmes"]["agreement"] == pytest.approx(0.5)
    assert "accuracy" not in json.dumps(summary) + headline(summary)


def test_the_ranker_takes_the_headline_where_there_is_one():
    frames = [judged("a", [NEAR, MIDDLE], NEAR, NEAR, MIDDLE, ranker=np.array([0.3, 0.7]))]
    summary = summarise(frames, labelled=True) | {"simulated": False, "split": {"unused_labels": 0}}
    assert frames[0].headline.right and frames[0].headline.probability == pytest.approx(0.7)
    assert score_table(summary).startswith("The model picks the receiver in 100% of 1 ")
    assert summary["ranker_minus"]["cmes"]["difference"] == 1


def test_the_csv_has_each_pick(frames, tmp_path):
    write_frame_scores(tmp_path / "s.h5", PROVENANCE, summarise(frames, labelled=True), frames)
    lines = scores_csv(tmp_path / "s.h5").decode().splitlines()
    assert lines[1].startswith("a,0.0,cmes,300.0,140.0,40.0,80.0,0.9999")
    assert lines[1].endswith(",1,1,,2,300,140,40,80,label,")
    assert lines[-1].startswith("'=b,0.0,largest,,,,,,0,0,not detected,0,")
    right = [row["method"] for row in csv.DictReader(lines) if row["right"] == "1"]
    assert sorted(right) == ["centre", "centre", "cmes", "cmes", "pseudo_gt"]


def test_scores_of_the_first_release_open(frames, tmp_path):
    summary = summarise(frames, labelled=True)
    write_frame_scores(tmp_path / "s.h5", PROVENANCE, summary, frames)
    names = (
        "video",
        "row",
        "time_s",
        "answer_xyxy",
        "detected",
        "confidence",
        "picks",
        "right",
        "peak_inside",
    )
    write_scores(tmp_path / "old.h5", PROVENANCE, summary, read_arrays(tmp_path / "s.h5", "scores", *names))
    old, new = (list(score_records(tmp_path / name)) for name in ("old.h5", "s.h5"))
    assert [(row["method"], row["right"]) for row in old] == [(row["method"], row["right"]) for row in new]
    assert old[0]["probability"] == new[0]["probability"] and np.isnan(old[0]["top2"])
