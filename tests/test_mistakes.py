"""A user's mistake, or damage, ends in one sentence and a non-zero exit, and loses nothing."""

import json
import resource
import shutil
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest
import torch
from footage import build, file_times, h5_files, pattern_video, run_egopass, run_luigi

from models.errors import UserError
from models.records import Provenance
from storage.core import downloads
from storage.core.tensors import read_tensors
from storage.results.frames import read_frames, write_frames


def assert_one_sentence(done, expected):
    lines = [
        line
        for line in done.stderr.splitlines()
        if not line.startswith(("Split:", "Labels:", "Settings that"))
    ]
    assert done.returncode != 0 and len(lines) == 1 and expected in lines[0], done.stderr


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--stepz", "3"], "did you mean --steps?"),
        (["--steps", "many"], "write a whole number"),
        (["--sample-fps", "nan"], "write a number"),
        (["--size-prior", "maybe"], "write true or false"),
        (["--overlap", "mean"], "choose own or max or sum"),
        (["--preset", "papr"], "choose default or paper"),
        (["--device", "cuda:99"], "use --device cpu"),
        (["--videos", "nowhere"], "does not exist"),
        (["--videos", "empty"], "no videos"),
        (["--labels", "missing_video.csv"], 'line 2: there is no video or picture called "z.mp4"'),
        (["--labels", "late.csv"], "past the end of c.mp4"),
        (["--labels", "outside.csv"], "outside the 640x360 frame"),
        (["--only", "a.mp4"], "RunAll is not one"),
        (["--models", "empty", "--force"], "egopass fetch"),
        (["--detector", "facebook/dinov2-small"], "is no object detector"),
        (["--backbone", "./empty"], "is not a timm model"),
        (["--mmdet-model", "rtmdet-m"], "--mmdet-model would have no effect"),
        (["--videos", "videos", "--videos", "empty"], "--videos is given twice"),
    ],
)
def test_a_mistake_is_found_before_any_work(project, flags, expected):
    (project / "empty").mkdir()
    rows = {"missing_video": "z.mp4,1,1,1,9,9", "late": "c.mp4,99,1,1,9,9", "outside": "c.mp4,1,700,1,9,9"}
    for name, row in rows.items():
        (project / f"{name}.csv").write_text(f"video,time_s,x,y,w,h\n{row}\n")
    before = file_times(project)
    assert_one_sentence(run_luigi("RunAll", "--workdir", "run", *flags, cwd=project), expected)
    assert file_times(project) == before


def test_a_mistyped_goal_or_work_folder(tmp_path):
    assert_one_sentence(run_luigi("RunAll", "--workdir", tmp_path / "rnu"), "not a work folder yet")
    assert_one_sentence(run_luigi("RunAl"), "did you mean RunAll?")


def test_a_mistyped_setting_in_the_saved_file(project):
    saved = json.loads((project / "run" / "settings.json").read_text())
    saved["settings"]["seeed"] = 1
    (project / "run" / "settings.json").write_text(json.dumps(saved))
    assert_one_sentence(run_egopass("status", project / "run"), "did you mean seed?")


def test_nobody_in_any_frame(project):
    for name in ("a.mp4", "b.mp4"):
        pattern_video(
            project / "empty" / name, "-vf", "drawbox=c=gray:t=fill", "-metadata", f"title={name}", seconds=1
        )
    scores = (project / "run" / "scores.json").read_bytes()
    done = run_luigi(
        "RunAll", "--workdir", project / "run", "--videos", project / "empty", "--labels", "none"
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "Nobody was found" in done.stderr
    assert (project / "run" / "scores.json").read_bytes() == scores


def test_a_users_file_in_a_new_work_folder_is_not_replaced(tmp_path, small_game):
    (tmp_path / "report.html").write_text("mine")
    assert_one_sentence(
        run_luigi("RunAll", "--videos", small_game / "videos", "--workdir", tmp_path), "would be lost"
    )


@pytest.mark.parametrize("damage", ["truncated", "foreign", "swapped", "newer"])
def test_a_damaged_file_is_named(project, damage):
    path, other = h5_files(project / "run", "poses")[:2]
    if damage == "truncated":
        path.write_bytes(path.read_bytes()[:-100])
    elif damage == "swapped":
        shutil.copy(other, path)
    else:
        with h5py.File(path, "w" if damage == "foreign" else "r+") as file:
            file.attrs.update({"format_version": 2} if damage == "newer" else {})
    cure = "upgrade egopass" if damage == "newer" else "delete it and run again"
    done = run_luigi("RunAll", "--workdir", project / "run")
    assert_one_sentence(done, cure)
    assert path.name in done.stderr and cure in run_egopass("status", project / "run").stdout


def test_a_flipped_bit_is_noticed(project):
    for path, read in [
        (h5_files(project / "run", "frames")[0], lambda path: list(read_frames(path))),
        (project / "run" / "model.safetensors", read_tensors),
    ]:
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content)
        with pytest.raises(UserError, match="damaged"):
            read(path)


def test_a_full_disk(tmp_path, small_game):
    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    flags = ["--videos", small_game / "videos", "--workdir", tmp_path]
    done = run_luigi("ExtractFrames", *flags, preexec_fn=no_room)
    assert_one_sentence(done, "no room left")
    assert done.returncode == 1 and list((tmp_path / "frames").iterdir()) == []
    assert run_luigi("ExtractFrames", *flags).returncode == 0


def test_a_loss_that_goes_nan_writes_no_model(project, monkeypatch, caplog):
    import logging

    monkeypatch.setattr(logging.getLogger("egopass"), "propagate", True)
    monkeypatch.setattr(
        torch.nn.functional, "binary_cross_entropy_with_logits", lambda a, _: a.sum() * np.nan
    )
    assert not build("TrainFCN", project / "run", seed=5)
    assert (
        "loss became nan at step 1" in caplog.text and len(list((project / "run" / "model").iterdir())) == 1
    )


def test_a_broken_download_is_not_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "weights.pth").write_bytes(b"abc")
    with pytest.raises(UserError, match="broken"):
        downloads.url_file((tmp_path / "weights.pth").as_uri(), "00000000")
    assert list((tmp_path / "cache" / "egopass").iterdir()) == []
    kept = downloads.url_file((tmp_path / "weights.pth").as_uri(), "ba7816bf")  # the SHA-256 of "abc"
    kept.write_bytes(b"ab")
    with pytest.raises(UserError, match=r"weights\.pth is damaged"):
        downloads.url_file((tmp_path / "weights.pth").as_uri(), "ba7816bf")


def test_files_are_opened_without_locks(project, tmp_path):
    """As on NFS or Lustre: here another holder of the lock stands for a file system that has none."""
    import fcntl

    path = h5_files(project / "run", "frames")[0]
    with path.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        write_frames(tmp_path / "copy.h5", Provenance("frames", "", "", {}, []), read_frames(path))
    assert len(list(read_frames(tmp_path / "copy.h5"))) == 6


def test_a_file_that_a_notebook_has_open_is_not_called_damaged(finished_run):
    path = h5_files(finished_run, "frames", "a.mp4")[0]
    with h5py.File(path):
        assert len(list(read_frames(path))) == 6


def test_importing_the_pipeline_loads_no_torch():
    code = "import sys, pipeline, pipeline.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
