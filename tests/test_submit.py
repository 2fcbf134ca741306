"""egopass submit, with stand-ins for Slurm's commands. test_slurm.py uses the real ones."""

import json
import shutil

import pytest
from footage import file_times
from PIL import Image
from unattended import egopass

from models.errors import UserError
from pipeline.slurm import commands, work
from pipeline.slurm.frozen import read_frozen
from storage.core.jobs import all_jobs
from storage.results.frames import frame_times


class FakeSlurm:
    def __init__(self):
        self.jobs = {}  # each one's options, by id
        self.queue = {}  # the name, state and reason of each task, by id
        self.config = ""

    def __call__(self, program, *arguments):
        cluster = next((each.split("=")[1] for each in arguments if each.startswith("--clusters=")), None)
        here = [each for each in self.queue if self.jobs[each.split("_")[0]].get("clusters") == cluster]
        if program == "scontrol":
            return self.config
        if program == "sbatch":
            options = dict(each[2:].split("=", 1) for each in arguments if each[:2] == "--" and "=" in each)
            job_id = str(len(self.jobs) + 1)
            self.jobs[job_id] = options
            count = int(options.get("array", "0-0").split("-")[1]) + 1
            for task_id in [f"{job_id}_{index}" for index in range(count)] if count > 1 else [job_id]:
                self.queue[task_id] = [options["job-name"], "PENDING", "Priority"]
            return f"{job_id};cluster\n"
        if program == "scancel":
            for task_id in set(arguments) & set(here):
                del self.queue[task_id]
            return ""
        rows = ["{1}|{0}|{2}|{3}\n".format(each, *self.queue[each]) for each in here]
        return "".join([f"CLUSTER: {cluster}\n"] * bool(cluster) + rows)

    def of(self, title):
        """The newest job of a stage."""
        return [job for job in self.jobs.values() if job["job-name"].split("-")[1] == title][-1]


@pytest.fixture
def slurm(monkeypatch):
    fake = FakeSlurm()
    monkeypatch.setattr(commands, "_run", fake)
    monkeypatch.setattr(commands, "require_slurm", lambda: None)
    monkeypatch.setattr("pipeline.slurm.dividing.FOOTAGE_PER_TASK_S", 20)
    monkeypatch.setattr(work, "_requeue_on_warning", lambda outputs: None)
    return fake


@pytest.fixture
def new_run(small_game, tmp_path):
    videos = shutil.copytree(small_game / "videos", tmp_path / "videos")
    return ["--videos", videos, "--labels", small_game / "labels.csv", "--workdir", tmp_path / "run"]


def test_a_dry_run_writes_and_queues_nothing(project, slurm, capsys):
    before = file_times(project)
    egopass("submit", "TrainFCN", "--workdir", project / "run", "--force", "--dry-run")
    assert "--dependency=afterok:JOB0" in capsys.readouterr().out
    egopass("submit", "--workdir", project / "new", "--videos", project / "videos", "--dry-run")
    assert "pipeline.slurm.work" in capsys.readouterr().out
    assert file_times(project) == before and not slurm.jobs and not (project / "new").exists()


def test_resources_go_by_stage(new_run, slurm):
    cluster = ["--partition", "cpu", "--gpus", "a100:1", "--gpu-partition", "gpu", "--account", "lab"]
    egopass("submit", *new_run, *cluster, "--time", "1:00:00", "--sbatch=--mem=99G")

    frames, training = slurm.of("ExtractFrames"), slurm.of("TrainFCN")
    assert (frames["array"], frames["partition"], frames.get("gres")) == ("0-1", "cpu", None)
    assert (training.get("array"), training["partition"], training["gres"]) == (None, "gpu", "gpu:a100:1")
    assert (training["account"], training["time"], training["mem"]) == ("lab", "1:00:00", "99G")


def test_only_lost_tasks_and_the_jobs_that_wait_for_them_are_queued_again(new_run, slurm, tmp_path):
    egopass("submit", *new_run)
    count = len(slurm.jobs)
    egopass("submit", *new_run)
    assert len(slurm.jobs) == count

    del slurm.queue["1_1"]
    egopass("submit", *new_run)

    assert [each for each in slurm.queue if int(each.split("_")[0]) <= count] == ["1_0"]
    first, again = (job for job in all_jobs(tmp_path / "run") if job.title == "ExtractFrames")
    assert again.batches == first.batches[1:]
    assert slurm.of("InferPoses")["dependency"] == f"afterok:1_0:{count + 1}"


def test_jobs_on_another_cluster_are_found_and_cancelled_there(new_run, slurm):
    submit = ["submit", "ExtractFrames", *new_run, "--sbatch=--clusters=far"]
    egopass(*submit)
    egopass(*submit)
    assert list(slurm.queue) == ["1_0", "1_1", "2"]

    del slurm.queue["1_1"]
    egopass(*submit)
    assert list(slurm.queue) == ["1_0", "3", "4"]
    with pytest.raises(SystemExit, match="submit with --sbatch=--clusters=far"):
        egopass("submit", "InferPoses", *new_run)
    with pytest.raises(SystemExit, match="across clusters"):
        egopass("submit", *new_run, "--sbatch=-Mfar,near")


@pytest.mark.parametrize("config", ["MaxArraySize   = 0", "MaxArraySize = 9\nS = a=1,max_array_tasks=1"])
def test_a_cluster_without_arrays_gets_none(new_run, slurm, config):
    slurm.config = config
    egopass("submit", "ExtractFrames", *new_run)
    assert list(slurm.queue) == ["1", "2"]


def test_a_job_that_slurm_has_given_up_on_is_replaced(project, slurm):
    submit = ["submit", "TrainFCN", "--workdir", project / "run", "--seed", 1]
    egopass(*submit)
    slurm.queue["2"][2] = "DependencyNeverSatisfied"
    egopass(*submit)
    assert list(slurm.queue) == ["1", "3"] and slurm.jobs["3"]["dependency"] == "afterok:1"


@pytest.mark.parametrize("newer", ["settings", "videos"])
def test_an_old_job_leaves_the_top_and_the_settings_to_a_newer_run(project, slurm, newer, capsys):
    workdir = project / "run"
    report = next(workdir.glob("*/*.html"))
    content = report.read_bytes()
    report.unlink()
    egopass("submit", "--workdir", workdir)
    report.write_bytes(content)
    if newer == "videos":
        shutil.copy(project / "videos/a.mp4", project / "videos/late.mp4")
    egopass("submit", "--workdir", workdir, *(["--seed", 1] if newer == "settings" else []))
    (workdir / "report.html").write_text("the newer run's")
    settings = (workdir / "settings.json").read_text()

    work.work(all_jobs(workdir)[1], 0, "cpu")

    assert "A newer run" in capsys.readouterr().out
    assert (workdir / "report.html").read_text() == "the newer run's"
    assert (workdir / "settings.json").read_text() == settings


def test_a_video_that_changes_while_it_is_read_leaves_no_file(new_run, slurm, tmp_path, monkeypatch):
    from tasks.student import frames

    def sampled_frames(source, *arguments, real=frames.sampled_frames):
        yield from real(source, *arguments)
        if source.name == "a.mp4":
            with source.path.open("ab") as file:
                file.write(b"the rest of a slow copy")

    monkeypatch.setattr(frames, "sampled_frames", sampled_frames)
    egopass("submit", "ExtractFrames", *new_run)
    with pytest.raises(UserError, match=r"a\.mp4 changed"):
        work.work(all_jobs(tmp_path / "run")[0], 1, "cpu")
    assert [path.name[0] for path in tmp_path.glob("run/frames/*")] == ["b"]


def test_a_job_refuses_pose_files_that_changed(new_run, slurm, tmp_path):
    (tmp_path / "poses").mkdir()
    for name in "abc":
        (tmp_path / f"poses/{name}.json").write_text(json.dumps([{"frame_id": 0, "instances": []}]))
    egopass("submit", "InferPoses", *new_run, "--poses", tmp_path / "poses", "--only", "a.mp4")
    frames, poses, _ = all_jobs(tmp_path / "run")
    work.work(frames, 0, "cpu")
    (tmp_path / "poses/a.json").write_text("[]")
    with pytest.raises(UserError, match=r"a\.mp4 changed"):
        work.work(poses, 0, "cpu")


def test_pictures_are_frozen_as_they_were_listed(slurm, tmp_path):
    (tmp_path / "pictures").mkdir()
    for name in "123456":
        Image.new("RGB", (64, 64), int(name)).save(tmp_path / f"pictures/{name}.png")
    egopass("submit", "ExtractFrames", "--videos", tmp_path / "pictures", "--workdir", tmp_path / "run")
    (job, _), first = all_jobs(tmp_path / "run"), tmp_path / "pictures/1.png"
    first.rename(first.with_name("0.png"))
    with pytest.raises(UserError, match="changed or vanished"):
        work.work(job, 0, "cpu")

    shutil.copy(first.with_name("0.png"), first)
    work.work(job, 0, "cpu")
    assert len(frame_times(job.workdir / job.batches[0][0])) == 6


def test_another_goal_s_plan_is_frozen_too(slurm, tmp_path, monkeypatch):
    monkeypatch.setattr("storage.core.model_files.hub_folder", lambda *arguments: None)
    Image.new("RGB", (64, 64)).save(tmp_path / "1.png")
    (tmp_path / "why.csv").write_text(
        "image,action,object,scene,motivation,split\n1.png,sitting,bench,park,wait,train\n"
    )
    egopass("submit", "RunWhy", "--labels", tmp_path / "why.csv", "--workdir", tmp_path / "run")
    Image.new("RGB", (64, 64), "red").save(tmp_path / "1.png")

    assert slurm.of("RunWhy.finish")["dependency"].count(":") == len(slurm.jobs) - 1
    with pytest.raises(UserError, match="EmbedPictures changed"):
        work.work(all_jobs(tmp_path / "run")[0], 0, "cpu")


def test_status_needs_no_slurm_and_submit_says_that_it_does(new_run, slurm, tmp_path, monkeypatch, capsys):
    egopass("submit", *new_run)
    log = all_jobs(tmp_path / "run")[0].log(1)
    log.write_text("Started.\nThe disk caught fire.\n")
    monkeypatch.undo()
    monkeypatch.setenv("PATH", "")

    egopass("status", tmp_path / "run")

    assert f"The disk caught fire.\n    See {log}" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="login node"):
        egopass("submit", *new_run)


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["Runall"], "choose one of"),
        (["--videos", "builtin"], "not been filmed"),
        (["--gpu-partition", "gpu"], "add --gpus"),
        (["--sbatch", "qos=low"], "one whole option"),
        (["--steps", "many"], "whole number"),
    ],
)
def test_mistakes(slurm, tmp_path, flags, cure):
    with pytest.raises(SystemExit, match=cure):
        egopass("submit", *flags, "--workdir", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_frozen_plan_may_name_no_function(tmp_path):
    (tmp_path / "plan").write_text('{"subprocess:Popen": {"dict": []}}')
    with pytest.raises(UserError, match="no record of egopass"):
        read_frozen(tmp_path / "plan", "cpu")
