"""A finished model outlives missing footage, failed runs and `clean`, and a user's files stay."""

import json
import shutil

import pytest
from footage import build, pattern_video
from unattended import egopass

from models.errors import UserError
from pipeline import ExtractFrames, InferPoses, TrainFCN
from pipeline.command import Command
from storage.core.workdir import read_remembered

TOP = ("model.safetensors", "loss.csv", "scores.json", "report.html")


def top(run):
    return {name: (run / name).read_bytes() for name in TOP if (run / name).exists()}


def notes(run):
    return "\n".join(Command(ExtractFrames(workdir=run)).notes())


@pytest.mark.parametrize("flags", [{}, {"seed": 1}])
@pytest.mark.parametrize("mishap", ["vanished", "dangling link", "unreadable"])
def test_results_outlive_footage_that_is_out_of_reach(project, tmp_path, mishap, flags):
    run, video = project / "run", project / "videos/a.mp4"
    (project / "labels.csv").write_text(
        "".join(line for line in (project / "labels.csv").open() if "a.mp4" not in line)
    )
    before, files = top(run), [*run.glob("model/*"), *run.glob("*/a-*")]
    video.rename(tmp_path / "away.mp4")
    if mishap == "dangling link":
        video.symlink_to(tmp_path / "disk/a.mp4")
    elif mishap == "unreadable":
        video.write_bytes(b"no video")

    assert build("ExtractFrames", run, **flags) == (mishap == "vanished")
    egopass("clean", run, "--remove")

    assert top(run) == before and all(path.exists() for path in files)
    assert ("Missing since the last run, so left out: a.mp4" in notes(run)) == (mishap == "vanished")


def test_vanished_footage_is_named_until_a_model_is_trained_without_it(project):
    run = project / "run"
    (project / "videos/b.mp4").unlink()
    (project / "labels.csv").write_text(
        "".join(line for line in (project / "labels.csv").open() if "b.mp4" not in line)
    )
    assert build("InferPoses", run) and "left out: b.mp4" in notes(run)
    assert build("TrainFCN", run) and "b.mp4" not in notes(run)
    assert list(top(run)) == ["model.safetensors", "loss.csv"]  # the scores were of the earlier model


def test_a_renamed_video_has_not_vanished(project):
    (project / "videos/b.mp4").rename(project / "videos/d.mp4")
    (project / "labels.csv").write_text((project / "labels.csv").read_text().replace("b.mp4", "d.mp4"))
    assert "Missing" not in notes(project / "run")


def test_the_newest_model_outlives_clean_under_other_settings(project):
    run, model = project / "run", TrainFCN(workdir=project / "run").path
    assert build("ExtractFrames", run, seed=1) and top(run) == {}
    egopass("clean", run, "--remove")
    assert model.exists() and build("ExtractFrames", run, seed=0) and len(top(run)) == 4


def test_the_only_copy_of_a_model_stays_at_the_top(project):
    run, model = project / "run", top(project / "run")["model.safetensors"]
    assert build("AggregatePrior", run, force=True) and build("ExtractFrames", run, seed=1)
    assert not list(run.glob("model/*")) and top(run)["model.safetensors"] == model


@pytest.mark.parametrize("name", TOP)
def test_a_users_file_at_the_top_is_never_touched(project, name):
    run = project / "run"
    (run / name).write_text("mine")
    assert build("ExtractFrames", run) and build("ExtractFrames", run, seed=1)
    with pytest.raises(UserError, match=f"holds a {name} that egopass did not write"):
        build("RunAll", run)
    egopass("clean", run, "--remove")
    assert (run / name).read_text() == "mine"


def test_export_replaces_only_its_own_file(project):
    (project / "run/model.onnx").write_text("mine")
    with pytest.raises(SystemExit, match="would be lost"):
        egopass("export", project / "run")


def test_a_copy_of_a_project_reads_its_own_footage_and_labels(project, tmp_path):
    assert build("ExtractFrames", project / "run")
    copy = shutil.copytree(project, tmp_path / "copy")
    (copy / "videos/a.mp4").unlink()
    (copy / "labels.csv").unlink()
    pattern_video(copy / "videos/new.mp4", seconds=1)
    remembered = read_remembered(copy / "run")
    assert (remembered["videos"], remembered["labels"]) == (str(copy / "videos"), str(copy / "labels.csv"))

    for name in "bc":  # now nothing tells it from another project's folder of the same name
        (copy / f"videos/{name}.mp4").unlink()
    with pytest.raises(UserError, match="name the right one with --videos"):
        InferPoses(workdir=copy / "run")
    assert len(InferPoses(workdir=copy / "run", videos=copy / "videos", labels="none").output()) == 1


def test_a_settings_file_from_before_the_newer_settings_means_the_first_recipe(project):
    run, saved = project / "run", json.loads((project / "run/settings.json").read_text())
    saved["settings"] = {"overlap": "max", "backbone": "resnet18.a1_in1k"}
    (run / "settings.json").write_text(json.dumps(saved))
    assert build("ExtractFrames", run)
    migrated = json.loads((run / "settings.json").read_text())["settings"]
    assert (migrated["prior_map"], migrated["loss"], migrated["overlap"]) == ("boxes", "pixels", "max")


def test_the_copies_that_the_first_release_put_at_the_top_are_recognised(project):
    """It kept no record of them, and its model.safetensors was the trained file as it is."""
    run = project / "run"
    for name in (".published.json", "scores.csv"):
        (run / name).unlink()
    shutil.copy(TrainFCN(workdir=run).path, run / "model.safetensors")
    (run / "loss.csv").write_text("mine")
    with pytest.raises(UserError, match=r"holds a loss\.csv"):
        build("RunAll", run)
    (run / "loss.csv").unlink()
    assert build("ExtractFrames", run) and build("ExtractFrames", run, seed=1) and top(run) == {}
