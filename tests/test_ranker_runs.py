"""The ranker and `in_play`, through the stages and through predict."""

import csv
import json
import shutil

import numpy as np
import pytest
from footage import build, ffmpeg, h5_files

from models.errors import UserError
from models.evaluation.experiments import rows
from models.ranker import play
from models.settings import PAPER, Settings
from pipeline import InferPoses, ScoreTest
from pipeline.cli import main
from pipeline.predictor import Predictor
from storage.core.h5 import read_arrays
from storage.core.tensors import read_about, with_about
from storage.results.poses import read_poses
from storage.results.scores import read_frame_scores
from tasks import pretrained


@pytest.fixture(scope="module")
def ranked(finished_run, tmp_path_factory):
    """A project after RunAll with the ranker, and model.safetensors with one that goes by the history."""
    folder = shutil.copytree(finished_run.parent, tmp_path_factory.mktemp("ranker") / "project")
    assert build("RunAll", folder / "run", ranker=True)
    about = read_about(folder / "run/model.safetensors")["ranker"]
    about["weights"] = {name: weight + 0.5 for name, weight in about["weights"].items()}
    (folder / "model.safetensors").write_bytes(with_about(folder / "run/model.safetensors", ranker=about))
    return folder


@pytest.fixture(scope="module")
def predictor(ranked):
    return Predictor(ranked / "model.safetensors")


@pytest.fixture(scope="module")
def whole(ranked, predictor):
    return list(predictor.video(ranked / "videos/c.mp4"))


def test_it_is_on_by_default_and_in_the_experiments_but_not_in_the_papers_preset():
    assert "ranker" in [row.name for row in rows(Settings())]
    assert "ranker" not in [row.name for row in rows(Settings(**PAPER))]


def test_with_too_few_passes_it_is_scored_and_picks_as_the_student(ranked):
    run = ranked / "run"
    scores = json.loads((run / "scores.json").read_text())["methods"]
    assert scores["ranker"]["hits"] == scores["cmes"]["hits"]
    frames = read_frame_scores(ScoreTest(workdir=run).path)
    assert all(each.picks["ranker"].player == each.picks["cmes"].player for each in frames)
    assert all(0 < each.picks["ranker"].probability < 1 for each in frames)
    assert "picks as the student does" in (run / "report.html").read_text()


def test_cutting_the_video_at_a_frame_changes_no_pick(ranked, predictor, whole, tmp_path):
    known_s = read_arrays(h5_files(ranked / "run", "passes", "c.mp4")[0], "passes")["known_s"]
    for end_s in (int(known_s[0]), int(known_s[0]) + 1):  # just before a pass is settled, and just after
        ffmpeg("-i", ranked / "videos/c.mp4", "-frames:v", 5 * end_s + 1, "-c", "copy", tmp_path / "cut.mp4")
        cut = [each for each in predictor.video(tmp_path / "cut.mp4") if each.frame.time_s <= end_s]
        assert len(cut) == end_s + 1
        for before, after in zip(cut, whole, strict=False):
            np.testing.assert_array_equal(before.probabilities, after.probabilities)
            assert before.in_play == after.in_play
    assert any(each.track is not None for each in whole)


def test_predict_remembers_a_recordings_earlier_chapters_and_nothing_else(ranked, whole, tmp_path):
    for name, video in {"GH010007": "c", "GH020007": "a", "GH020008": "a"}.items():
        shutil.copy(ranked / f"videos/{video}.mp4", tmp_path / f"{name}.MP4")
    inputs = [str(tmp_path / f"{name}.MP4") for name in ("GH020007", "GH010007", "GH020008")]
    main(
        [
            "predict",
            str(ranked / "model.safetensors"),
            *inputs,
            "--out",
            str(tmp_path / "out"),
            "--no-overlay",
        ]
    )
    table = list(csv.DictReader((tmp_path / "out/predictions.csv").read_text().splitlines()))
    first, second, other = (
        [float(row["probability"]) for row in table if row["video"] == f"{name}.MP4"]
        for name in ("GH010007", "GH020007", "GH020008")
    )
    np.testing.assert_allclose(first, np.concatenate([each.probabilities for each in whole]), atol=1e-6)
    assert len(second) == len(other) and second != other
    assert not list((tmp_path / "out").glob("*.mp4"))


def test_frames_out_of_play_neither_train_nor_are_scored(project, monkeypatch):
    run = project / "run"
    monkeypatch.setattr(play, "MEMORY_S", 0)
    assert build("InferPoses", run, labels="none", force=True) and build("RunAll", run)
    summary = json.loads((run / "scores.json").read_text())
    with_ball = {
        each.source_name: sum((frame.balls[:, 4] > play.SURE_SCORE).any() for frame in read_poses(each.path))
        for each in InferPoses(workdir=run).members
    }
    counts = summary["frames"]
    assert 0 < counts["train"]["in_play"] < counts["train"]["total"]
    assert read_about(run / "model.safetensors")["schedule"]["frames"] <= counts["train"]["in_play"]
    assert (
        read_arrays(ScoreTest(workdir=run).input()["prior"].path, "prior")["frames"]
        == counts["train"]["in_play"]
    )
    assert summary["n"] <= counts["test"]["in_play"] < counts["test"]["total"]
    assert counts["train"]["in_play"] + counts["test"]["in_play"] == sum(with_ball.values())


def test_footage_with_no_ball_game_gets_no_score(small_game, tmp_path, monkeypatch):
    monkeypatch.setattr(play, "SURE_SCORE", 1)
    assert build("RunAll", tmp_path, videos=small_game / "videos/a.mp4", steps=2)
    assert json.loads((tmp_path / "scores.json").read_text())["n"] == 0
    assert "No ball game was found in the footage" in (tmp_path / "report.html").read_text()


def test_a_detector_with_no_ball_class_stops_only_the_search_for_passes(small_game, tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "knows_ball", lambda _: False)
    assert build("RunAll", tmp_path, videos=small_game / "videos/a.mp4", steps=2)
    assert json.loads((tmp_path / "scores.json").read_text())["n"]
    with pytest.raises(UserError, match="cannot find passes"):
        build("FindPasses", tmp_path)
