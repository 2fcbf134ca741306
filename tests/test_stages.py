"""The stages as ordinary Luigi tasks, in a user's own code."""

import json
import logging
import os
import signal
import subprocess
import sys

import h5py
import luigi
import pytest
from footage import build, changed_kinds, file_times, h5_files, luigi_command, pattern_video, run_tasks
from unattended import wait_for

import pipeline
from models.errors import UserError
from pipeline import AggregatePrior, ExtractFrames, InferPoses, RenderPseudoGT, RunAll, TrainFCN
from pipeline.command import Command
from pipeline.luigi_setup import stage_classes
from storage.results.poses import read_poses
from tasks.core import progress
from tasks.core.parameters import Uncached


class Wrapper(luigi.Task, metaclass=Uncached):
    """It calls `make` anew whenever Luigi asks what it requires."""

    def __init__(self, make):
        super().__init__()
        self.requires, self.seen, self.task_id = make, None, f"Wrapper_{id(self)}"

    def complete(self):
        return self.seen is not None

    def run(self):
        self.seen = self.input()


def test_looking_at_a_task_changes_nothing(project):
    before = file_times(project)
    for stage_class in {
        each for name, each in stage_classes().items() if "Why" not in name and each.kind[:3] != "why"
    }:
        task = stage_class(workdir=project / "run", force=True, seed=1, ranker=True)
        task.requires(), task.output(), task.complete(), task.deps()
    TrainFCN(workdir=project / "new", videos=project / "videos").complete()
    assert file_times(project) == before and not (project / "new").exists()


def test_force_acts_once_in_each_build(project):
    run = project / "run"
    for _ in range(2):
        before = file_times(run)
        assert run_tasks(Wrapper(lambda: AggregatePrior(workdir=run, force=True)))
        assert changed_kinds(before, run) == ["prior"] and not h5_files(run, "pseudo_gt")


def test_siblings_do_not_inherit_each_others_flags(project):
    run, priors = project / "run", ("location_prior", "size_prior", "pose_prior")
    remembered = (run / "settings.json").read_text()
    wrapper = Wrapper(lambda: [RenderPseudoGT(workdir=run, **{prior: False}) for prior in priors])
    assert run_tasks(wrapper)
    for off, targets in zip(priors, wrapper.seen, strict=True):
        settings = [json.loads(_attributes(each.path)["settings"]) for each in targets]
        assert [[each[prior] for prior in priors] for each in settings] == [
            [prior != off for prior in priors]
        ] * 3
    assert (run / "settings.json").read_text() == remembered


def _attributes(path):
    with h5py.File(path) as file:
        return dict(file.attrs)


@pytest.mark.parametrize("parent", [RunAll, AggregatePrior, RenderPseudoGT])
def test_a_subclass_runs_and_has_files_of_its_own(project, parent):
    calls = []

    def run(self):
        calls.append(self.source_name)
        parent.run(self)

    task = type(f"My{parent.__name__}", (parent,), {"run": run, "__module__": __name__})(
        workdir=project / "run"
    )
    assert run_tasks(task) and sorted(calls) == (["a.mp4", "b.mp4", "c.mp4"] if task.is_per_video else [""])
    assert task.members[0].path != parent(workdir=project / "run").members[0].path


def test_a_users_task_gets_the_pose_files(finished_run):
    wrapper = Wrapper(lambda: [InferPoses(workdir=finished_run), InferPoses(workdir=finished_run, only="c")])
    assert run_tasks(wrapper)
    every_video, one = wrapper.seen
    assert [len(read_poses(each.path)) for each in (*every_video, one)] == [6, 6, 18, 18]


class Loading(pipeline.VideoStage):
    kind = "loading"

    def load_networks(self):
        return f"{os.getpid()} {os.urandom(4).hex()}"

    def run(self):
        with self.output().open("w") as file:
            file.write(self.networks())


@pytest.mark.parametrize("workers", [1, 2])
def test_networks_load_once_for_each_worker(small_game, tmp_path, workers):
    task = Loading(workdir=tmp_path, videos=small_game / "videos")
    assert run_tasks(task, workers=workers)
    assert len({each.open().read() for each in task.output()}) == workers
    assert not (tmp_path / "settings.json").exists()


def test_a_mistake_is_a_user_error(finished_run):
    with pytest.raises(UserError, match="whole number"):
        RunAll(workdir=finished_run, steps="many")
    with pytest.raises(UserError, match="stepz is not a parameter"):
        RunAll(workdir=finished_run).clone(TrainFCN, stepz=1)


def test_a_setting_that_a_stage_did_not_declare_fails_at_once(finished_run):
    stage = AggregatePrior(workdir=finished_run, sigma_px=5)
    for read in (lambda: stage.settings.sigma_px, lambda: stage.sigma_px):
        with pytest.raises(AttributeError, match="add that to its `uses`"):
            read()


def test_a_goal_publishes_from_python_unless_the_folder_remembers_other_settings(project):
    run = project / "run"
    scores = (run / "scores.json").read_bytes()
    (run / "scores.json").unlink()
    assert run_tasks(RunAll(workdir=run)) and (run / "scores.json").read_bytes() == scores
    assert (
        run_tasks(RunAll(workdir=run, labels="none", steps=1))
        and (run / "scores.json").read_bytes() == scores
    )


def test_importing_the_pipeline_leaves_another_programs_luigi_alone(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import luigi, pipeline\n"
        "class Mine(luigi.Task):\n"
        "    def run(self):\n"
        "        print(luigi.configuration.get_config().sections(), luigi.interface.core().no_lock)\n"
    )
    command = [sys.executable, "-m", "luigi", "--module", "mine", "Mine", "--local-scheduler"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout == "[] False\n"


def test_every_stage_can_be_run_and_forced_by_its_name(project):
    run = project / "run"
    for name in (
        "ExtractFrames",
        "InferPoses",
        "AggregatePrior",
        "RenderPseudoGT",
        "TrainFCN",
        "ScoreTest",
        "BuildReport",
    ):
        redone = Command.parse(stage_classes()[name], {"workdir": str(run), "force": True}).to_redo()
        assert {each.path for each in redone} == set(run.glob(f"{redone[0].kind}/*")), name


def test_each_run_prints_the_settings_that_differ_from_the_defaults(project):
    assert build("ExtractFrames", project / "run", pose_prior="false")
    *_, settings = Command.parse(ExtractFrames, {"workdir": str(project / "run"), "sigma_px": 5}).notes()
    assert settings.endswith("--pose-prior false --sigma-px 5 --ranker false --steps 6 --batch-size 4")


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_the_run_with_one_line(tmp_path, workers):
    for name in "ab":
        pattern_video(tmp_path / f"videos/{name}.mp4", "-metadata", f"title={name}", seconds=1)
    (tmp_path / "mine.py").write_text(
        "import pathlib, time, pipeline\n"
        "class Slow(pipeline.VideoStage):\n"
        "    kind = 'slow'\n"
        "    def run(self):\n"
        "        pathlib.Path(f'started-{self.source.name}').touch()\n"
        "        time.sleep(600)\n"
    )
    command = luigi_command("Slow", "--videos", "videos", "--workdir", "run", "--workers", workers)
    command[:3] = [sys.executable, "-m", "luigi", "--module", "mine"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as run:
        wait_for(lambda: len(list(tmp_path.glob("started-*"))) == workers or run.poll() is not None)
        os.killpg(run.pid, signal.SIGINT)
        lines = run.stderr.read().splitlines()
    assert run.returncode != 0 and lines[1:] == ["Stopped. What was finished is kept; run again to go on."]
    assert len(list(tmp_path.glob("started-*"))) == workers


def test_progress_gives_no_estimate_before_it_has_a_speed(monkeypatch, caplog):
    monkeypatch.setattr(logging.getLogger("egopass"), "propagate", True)
    monkeypatch.setattr(progress, "LOG_INTERVAL_S", 0)
    with progress.progress("Work", 153, "s") as tracker:
        tracker.advance(0)
        tracker.advance(150)
    assert list(dict.fromkeys(caplog.messages))[:2] == ["Work: 0/153 s", "Work: 150/153 s, 00:00 left"]
