"""egopass submit on a real Slurm. `make test-slurm` runs these."""

import os
import shutil

import pytest
from footage import h5_files, run_luigi
from slurm_cluster import cancel_all, pause, queued, restart_now, resume, run_all_jobs, running_cluster, slurm
from unattended import AWKWARD_NAME, THREADS, egopass, environment, film_tiny_game, results, wait_for

pytestmark = pytest.mark.slurm

# Holds training at step 3, and after its first restart at step 5, until Slurm stops it.
HOLD_TRAINING = """
import os, pathlib, signal

restarts = int(os.environ.get("SLURM_RESTART_COUNT", 0))
if "TrainFCN" in os.environ.get("SLURM_JOB_NAME", "") and restarts < 2:
    from models.student.training import Trainer

    def held(self, *batch, step=Trainer.step):
        step(self, *batch)
        if len(self.losses) == 3 + 2 * restarts:
            signals, sink = os.pipe()
            os.set_blocking(sink, False)
            signal.set_wakeup_fd(sink)
            pathlib.Path(__file__).with_name(f"held-{restarts}").touch()
            while os.read(signals, 1)[0] != signal.SIGTERM:
                pass

    Trainer.step = held
"""


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch, running_cluster(patch):
        yield


@pytest.fixture(autouse=True)
def paused_cluster(cluster, monkeypatch, tmp_path):
    monkeypatch.setattr("pipeline.slurm.dividing.FOOTAGE_PER_TASK_S", 3)
    monkeypatch.chdir(tmp_path)
    pause()
    yield
    cancel_all()
    assert not (tmp_path / "pwned").exists()


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game") / AWKWARD_NAME
    return folder, film_tiny_game(folder)


def logs(workdir, stage=""):
    return "\n".join(path.read_text() for path in sorted(workdir.glob(f"jobs/*/*{stage}-*.log")))


def test_a_run_that_is_cancelled_requeued_and_out_of_time_equals_a_local_one(
    game, tmp_path, monkeypatch, capsys
):
    folder, flags = game
    local = run_luigi("RunAll", "--workdir", folder / "local", *flags, env=environment())
    assert local.returncode == 0, local.stderr
    (tmp_path / "sitecustomize.py").write_text(HOLD_TRAINING)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    workdir = folder / "two\nlines %a"
    submit = ["submit", "--workdir", workdir, f"--sbatch=--cpus-per-task={THREADS}"]

    egopass(*submit, *flags)
    first = queued()
    assert len(first["ExtractFrames"]) == len(first["InferPoses"]) == 2
    egopass(*submit)
    assert queued() == first

    kept, cancelled = first["ExtractFrames"]
    slurm("scancel", cancelled)
    egopass(*submit)
    second = queued()
    assert kept in second["ExtractFrames"] and len(second["ExtractFrames"]) == 2
    (training,) = second["TrainFCN"]
    assert training not in first["TrainFCN"]

    resume()

    def wait_until_held(restarts):
        def is_held():
            assert "TrainFCN" in queued(), logs(workdir)
            return (tmp_path / f"held-{restarts}").exists()

        wait_for(is_held, lambda: logs(workdir) + slurm("scontrol", "show", "jobs"))

    wait_until_held(0)
    slurm("scancel", "--batch", "--signal=USR1", training)  # the warning of the time limit
    restart_now(training)
    wait_until_held(1)
    slurm("scontrol", "requeue", training)  # as pre-emption does
    restart_now(training)
    run_all_jobs()

    assert "going on from step 3" in logs(workdir) and "going on from step 5" in logs(workdir)
    assert results(workdir) == results(folder / "local")
    capsys.readouterr()
    egopass("status", workdir)
    assert "RunAll.finish           done" in capsys.readouterr().out
    egopass(*submit)
    assert not queued()


@pytest.fixture
def videos(game, tmp_path):
    return shutil.copytree(game[0] / "videos", tmp_path / "videos")


def test_an_unreadable_video_fails_only_the_last_job(videos, tmp_path, capsys):
    (videos / "cut.mp4").write_bytes((videos / "c.mp4").read_bytes()[:2000])
    workdir = tmp_path / "back\\slash"
    egopass("submit", "ExtractFrames", "--videos", videos, "--workdir", workdir)
    shutil.copy(videos / "c.mp4", videos / "late.mp4")
    run_all_jobs()

    assert len(h5_files(workdir, "frames")) == 3
    assert "cut.mp4 was left out" in logs(workdir, "finish")
    egopass("status", workdir)
    jobs = capsys.readouterr().out.split("Slurm jobs")[1]
    assert "2 done" in jobs
    assert "failed" in jobs and "cut.mp4 was left out" in jobs
    assert str(next(workdir.glob("jobs/*/*finish*.log"))) in jobs


def test_a_failed_job_is_replaced_and_clean_spares_what_is_queued(videos, tmp_path):
    workdir = tmp_path / "run"
    egopass("submit", "ExtractFrames", "--videos", videos, "--workdir", workdir)
    shutil.copy(videos / "b ö.mp4", videos / "c.mp4")
    run_all_jobs()
    assert "c.mp4 changed" in logs(workdir)
    assert not h5_files(workdir, "frames", "c.mp4")

    pause()
    egopass("submit", "ExtractFrames", "--workdir", workdir)
    egopass("submit", "ExtractFrames", "--workdir", workdir, "--sample-fps", 2)
    egopass("clean", workdir, "--remove")
    assert len(list(workdir.glob("jobs/*"))) == 2
    run_all_jobs()
    assert len(h5_files(workdir, "frames")) == 6
    assert logs(workdir, "finish").count("The job is done.") == 2

    egopass("clean", workdir, "--remove")
    assert len(h5_files(workdir, "frames")) == 3
    assert not list(workdir.glob("jobs/*"))


def test_slurm_s_refusal_is_one_sentence(videos, tmp_path):
    with pytest.raises(SystemExit, match=r"sbatch failed \(invalid partition"):
        egopass(
            "submit", "ExtractFrames", "--videos", videos, "--workdir", tmp_path / "run", "--partition", "x"
        )


def test_a_quiet_sbatch_and_a_small_limit_on_arrays(videos, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.slurm.dividing.FOOTAGE_PER_TASK_S", 0.1)
    submit = ["submit", "ExtractFrames", "--videos", videos, "--workdir", tmp_path / "run"]
    with pytest.raises(SystemExit, match="queued no job"):
        egopass(*submit, "--sbatch=--test-only")
    egopass(*submit, "--sbatch=--quiet")
    (first, _), (last,) = queued()["ExtractFrames"], queued()["ExtractFrames.finish"]
    assert f"afterok:{first.split('_')[0]}_*" in slurm(
        "squeue", "--noheader", "--format=%E", f"--jobs={last}"
    )
