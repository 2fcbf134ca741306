"""RunExperiments, with two steps for each network."""

import csv
import json
import shutil

import numpy as np
import pytest
from browser import NARROW, chromium, scrolls_sideways, visit
from footage import build, changed_kinds, file_times, h5_files

from models.errors import UserError
from models.evaluation.experiments import figures
from models.evaluation.experiments import rows as table_rows
from models.evaluation.saliency import saliency
from models.settings import Settings
from pipeline import RunExperiments, TrainFCN
from pipeline.cli import main
from pipeline.command import Command
from storage.core.tensors import read_tensors
from tasks.core import scheduling
from tasks.student.starting import starting_student


@pytest.fixture(scope="module")
def run(finished_run, tmp_path_factory):
    folder = shutil.copytree(finished_run.parent, tmp_path_factory.mktemp("experiments") / "project")
    assert build("RunExperiments", folder / "run", steps=2, batch_size=2, device="cpu")
    yield folder / "run"
    shutil.rmtree(folder)  # its models take over a gigabyte


def table(run):
    return list(csv.DictReader((run / "experiments.csv").read_text().splitlines()))


def test_every_row_is_there_and_says_how_it_was_trained(run):
    rows = table(run)
    assert list(rows[0]) == ["table", "method", "supervised", "accuracy", "ci_low", "ci_high"]
    assert [sum(row["table"] == number for row in rows) for number in "23"] == [17, 8]
    assert sum(row["supervised"] == "true" for row in rows) == 7
    assert sum("from scratch" in row["method"] for row in rows) == 2
    assert sum("short schedule" in row["method"] for row in rows) == 7
    scores = json.loads((run / "scores.json").read_text())["methods"]
    accuracy = {row["method"]: float(row["accuracy"]) for row in rows}
    for name, method in (("student", "cmes"), ("teacher, full", "pseudo_gt"), ("largest box", "largest")):
        assert accuracy[name] == pytest.approx(scores[method]["accuracy"], abs=1e-4)
    latex = (run / "experiments.tex").read_text()
    assert latex.count(" \\\\\n") == len(rows) + 2 and "simulated" in latex and "other footage" in latex


def test_each_network_trained_on_shared_frames_and_poses(run):
    trainings = [each for each in Command(RunExperiments(workdir=run)).needed if isinstance(each, TrainFCN)]
    assert len(trainings) == 14
    for training in trainings:
        weights, start = read_tensors(training.path)[0], starting_student(training.settings).decoder.last
        moved = [
            (weights[f"decoder.last.{name}"] != first.numpy()).any()
            for name, first in start.state_dict().items()
        ]
        assert all(moved), training.settings.student
    assert len(h5_files(run, "poses", "b.mp4")) == 2  # the steady samples, and the labelled frames


def test_the_report_keeps_the_tables_while_they_are_current(run):
    assert build("RunAll", run)
    with chromium() as browser, visit(browser, run / "report.html", NARROW) as page:
        assert "DeepLabv3+" in page.inner_text("main") and not scrolls_sideways(page)
    assert build("BuildReport", run, force=True) and "DeepLabv3+" in (run / "report.html").read_text()
    assert build("ExtractFrames", run, seed=1) and not (run / "experiments.csv").exists()
    assert build("ExtractFrames", run, seed=0)
    before = file_times(run)
    main(["clean", str(run), "--remove"])
    assert build("RunExperiments", run) and changed_kinds(before, run) == [] and table(run)


def test_seeds_multiply_only_the_networks_which_take_turns_on_the_device(run, monkeypatch):
    needed = Command(RunExperiments(workdir=run, seeds=3)).needed
    assert sum(isinstance(each, TrainFCN) for each in needed) == 3 * 14
    assert {each.kind for each in needed if not each.complete()} == {
        "model",
        "scores",
        "experiments",
        "report",
        "goals",
    }
    monkeypatch.setattr(scheduling, "devices", lambda wanted: ["cuda:0", "cuda:1"])
    trainings = [task for task in scheduling.tasks_for(needed) if task.kind == "model"]
    assert len({name for task in trainings for name in task.resources}) == 2


def test_a_gpu_gets_the_full_schedule_and_test_labels_are_needed(project):
    for has_gpus, schedule in ((True, "full"), (False, "short")):
        command = Command.parse(RunExperiments, {"workdir": str(project / "run")}, cluster_gpus=has_gpus)
        assert command.project.settings.schedule == schedule
    with pytest.raises(UserError, match="need test labels"):
        build("RunExperiments", project / "run", labels="none")


def test_force_redoes_only_its_own_trainings_and_tables(project):
    redone = Command.parse(RunExperiments, {"workdir": str(project / "run"), "force": True}).to_redo()
    assert [each.title for each in redone] == ["TrainFCN"] * 13 + ["TabulateExperiments"]
    assert not any(each.path.exists() for each in redone)


def test_the_row_of_the_papers_formula_changes_only_the_formula():
    row = next(row for row in table_rows(Settings()) if row.name == "default student on the paper's formula")
    assert row.settings == Settings(
        facing="pairs", prior_map="boxes", overlap="sum", teacher_map="boxes", ranker=False
    )


def test_the_default_students_rows_ignore_a_work_folders_other_network():
    older = {
        row.name: row.settings for row in table_rows(Settings(backbone="resnet18.a1_in1k", loss="pixels"))
    }
    assert older["default student on the true labels"] == Settings(teacher="labels", ranker=False)
    assert older["student"].backbone == "resnet18.a1_in1k"


def test_seeds_are_averaged_and_count_each_frame_once():
    right = np.array([[1, 1, 0, 0], [1, 0, 0, 0]] * 5)
    found = figures(right, np.array([[1, 0, 0, 0]]), ["a"] * 4)
    assert (found["accuracy"], found["minus_reference"]["difference"]) == (0.375, 0.125)
    assert found["ci95"][1] - found["ci95"][0] > 0.6


def test_saliency_finds_the_odd_one_out():
    pixels = np.tile((np.arange(256) // 16 % 2 * 60 + 90).astype(np.uint8)[:, None], (256, 1, 3))
    pixels[60:76, 180:196] = 255
    heat = saliency(pixels)
    np.testing.assert_allclose(np.unravel_index(heat.argmax(), heat.shape), (17, 47), atol=3)
