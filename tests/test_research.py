"""Run, `egopass compare`, and the score in the model file."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from footage import build
from made_up_scores import made_up_frames, made_up_summary

from models.errors import UserError
from models.records import Provenance
from pipeline import InferPoses, Run, TrainFCN
from pipeline.cli import main
from storage.core.h5 import read_arrays
from storage.core.tensors import read_tensors
from storage.results.scores import write_frame_scores


def test_scores_csv_adds_up_to_scores_json(finished_run):
    summary = json.loads((finished_run / "scores.json").read_text())
    rows = list(csv.DictReader((finished_run / "scores.csv").read_text().splitlines()))
    for method, score in summary["methods"].items():
        own = [row for row in rows if row["method"] == method]
        assert len(own) == summary["n"] and sum(int(row["right"]) for row in own) == score["hits"]
        assert np.mean([int(row["top2"]) for row in own]) == score["top2"]
    assert summary["settings"]["steps"] == 6
    assert [str(each["x"]) for each in Run(finished_run).scores()] == [row["x"] for row in rows]


def test_run_reads_the_current_files_and_no_others(project):
    run = Run(project / "run")
    frames, people, maps = run.frames("a.mp4"), run.poses("a.mp4"), run.maps("a.mp4")
    stored = read_arrays(InferPoses(workdir=project / "run", only="a.mp4").path, "poses")
    assert [each["time_s"] for each in frames] == [each["time_s"] for each in maps] == list(stored["time_s"])
    assert frames[-1]["pixels"].shape == (360, 640, 3) and maps[1:3][0]["map"].shape == (90, 160)
    np.testing.assert_allclose(
        [each["x"] + each["w"] for each in people], stored["boxes_xyxy"][:, 2], atol=0.11
    )
    with pytest.raises(UserError, match=r"a\.mp4"):
        run.poses("aa.mp4")
    assert build("ExtractFrames", project / "run", sigma_px=40)
    assert len(Run(project / "run").poses("a.mp4")) == len(people)
    with pytest.raises(UserError, match="ScoreTest has not run"):
        Run(project / "run").scores()


def test_only_the_published_model_has_the_score(project):
    run, labels = project / "run", project / "labels.csv"
    summary = json.loads((run / "scores.json").read_text())
    weights, about = read_tensors(run / "model.safetensors")
    score = about["score"]
    assert (score["n"], score["videos"], score["simulated"]) == (summary["n"], 1, True)
    assert score["value"] == summary["methods"][score["method"]]["accuracy"]
    trained, unscored = read_tensors(TrainFCN(workdir=run).path)
    assert "score" not in unscored and all(np.array_equal(weights[name], trained[name]) for name in trained)
    assert build("RunAll", run)  # which records where the copy lies
    labels.write_text("".join(labels.read_text().splitlines(keepends=True)[:-1]))
    assert build("TrainFCN", run)
    assert "score" not in read_tensors(run / "model.safetensors")[1] and (run / "scores.json").exists()


def store(workdir, number, frames, **settings):
    fingerprint = f"{number:016x}"
    summary = made_up_summary(frames, settings={"seed": 0, "steps": 6} | settings)
    provenance = Provenance("scores", "ScoreTest", fingerprint, {}, [])
    write_frame_scores(workdir / f"scores/scores-{fingerprint}.h5", provenance, summary, frames)


def test_compare_pairs_the_frames_that_variants_share(tmp_path, capsys):
    weak, strong = made_up_frames(200, skill=0.1), made_up_frames(200, skill=3)
    variants = {
        "one": (weak, {}),
        "two": ([replace(each, video=f"season/{each.video}") for each in strong[:49:-1]], {"seed": 1}),
        "three": (made_up_frames(20, ["z.mp4"]), {}),
    }
    for name, (frames, settings) in variants.items():
        store(tmp_path / name, 1, frames, **settings)
        (tmp_path / name / "settings.json").write_text("{}")
    main(["compare", *(str(tmp_path / name) for name in variants)])
    _, first, second, third, *_ = capsys.readouterr().out.splitlines()
    gain = np.mean([a.headline.right - b.headline.right for a, b in zip(strong[50:], weak[50:], strict=True)])
    assert f"{100 * gain:+.1f} (" in second and "on 150: better" in second and "none shared" in third
    assert "seed=0" in first and "seed=1" in second and "steps" not in first


def test_clean_says_that_a_scored_variant_would_go(project, capsys):
    store(project / "run", 1, made_up_frames(10), seed=5)
    pictures = project / "run/report/pictures" / next((project / "run").glob("frames/a-*")).stem
    pictures.mkdir(parents=True)
    (pictures / "3.jpg").write_bytes(b"of a video that is still in use")
    main(["clean", str(project / "run")])
    assert "would remove 1 scored variant " in capsys.readouterr().out
    assert build("ExtractFrames", project / "run", frame_side_px=64) and pictures.exists()
    main(["clean", str(project / "run"), "--remove"])
    assert not pictures.exists()
