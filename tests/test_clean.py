import os
import shutil

from footage import build, file_times
from unattended import egopass

from pipeline import TrainFCN
from storage.core.atomic import PARTIAL_SUFFIX
from storage.core.jobs import Job, new_submission_folder, write_jobs
from storage.core.workdir import read_remembered, remember


def change_prior(workdir):
    remember(workdir, read_remembered(workdir) | {"prior_map": "boxes"})


def removed_by_clean(project):
    before = file_times(project)
    egopass("clean", project / "run", "--remove")
    return sorted(name.removeprefix("run/") for name in before.keys() - file_times(project).keys())


def test_a_finished_run_has_nothing_to_remove(project):
    assert removed_by_clean(project) == []


def test_it_lists_what_other_settings_made_and_removes_it_only_on_request(project, capsys):
    assert build("RunAll", project / "run", seed=1)
    before = file_times(project)

    egopass("clean", project / "run")

    assert " MB  model/" in capsys.readouterr().out and file_times(project) == before
    assert [name.split("/")[0] for name in removed_by_clean(project)] == [
        "goals",
        "model",
        "report",
        "scores",
    ]


def test_it_spares_the_user_s_files_however_they_are_named(project):
    workdir = project / "run"
    frames = next(workdir.glob("frames/*"))
    shutil.copy(frames, workdir / "frames/copy-0123456789abcdef.h5")
    shutil.copy(project / "videos/a.mp4", workdir / "frames/clip-0123456789abcdef.mp4")
    shutil.copy(project / "labels.csv", workdir / "poses/labels-0123456789abcdef.csv")
    shutil.copytree(workdir / "frames", workdir / "backup")
    assert removed_by_clean(project) == []


def test_it_spares_what_a_run_may_be_writing_or_go_on_from(project):
    old, new = (project / f"run/poses/.{digit * 16}{PARTIAL_SUFFIX}" for digit in "01")
    old.touch()
    new.touch()
    os.utime(old, (0, 0))
    model = TrainFCN(workdir=project / "run").path
    model.rename(model.with_suffix(".checkpoint.safetensors"))
    assert removed_by_clean(project) == [f"poses/{old.name}"]


def test_it_spares_the_files_of_a_video_that_is_unreadable_for_now(project):
    (project / "videos/a.mp4").write_bytes(b"")
    assert not [name for name in removed_by_clean(project) if "/a-" in name]


def test_without_slurm_it_spares_what_an_unfinished_job_needs(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    workdir = project / "run"
    prior = f"prior/{next(workdir.glob('prior/*')).name}"
    job = Job(new_submission_folder(workdir), 0, "ScoreTest", [["scores/to-come.h5"]], [prior])
    write_jobs(job.folder, [job])
    (job.folder / "notes.txt").write_text("the user's")
    change_prior(workdir)
    assert [name.split("/")[0] for name in removed_by_clean(project)] == ["goals", *["pseudo_gt"] * 3]

    (workdir / "scores/to-come.h5").touch()
    assert removed_by_clean(project) == [f"jobs/{job.folder.name}/jobs.json", prior]
