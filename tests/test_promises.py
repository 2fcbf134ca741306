"""What a stage promises, on a small game and through the real networks."""

import json
import os
import shutil
import signal
import tracemalloc
from contextlib import nullcontext
from pathlib import Path

import h5py
import numpy as np
import pytest
from footage import build, changed_kinds, ffmpeg, file_times, h5_files, pattern_video, run_egopass, run_luigi

from models.errors import UserError
from models.records import Provenance
from models.student.training import Trainer
from pipeline import TrainFCN
from storage.core.h5 import read_arrays
from storage.results.frames import read_frames, write_frames
from storage.results.poses import read_poses
from storage.video.sources import find_sources, sampled_frames
from tasks.student import train
from tasks.student.teacher import RenderPseudoGT

TOP = ("model.safetensors", "scores.json", "report.html", "loss.csv")


def top(workdir):
    return {name: (workdir / name).read_bytes() for name in TOP}


def rerun(workdir, goal="RunAll", **flags):
    before = file_times(workdir)
    assert build(goal, workdir, **flags)
    return changed_kinds(before, workdir)


def test_the_scores_and_files_are_as_documented(finished_run, small_game):
    scores = json.loads((finished_run / "scores.json").read_text())
    assert scores["n"] == (small_game / "labels.csv").read_text().count(",test") > 0
    assert list(scores["methods"]) == ["cmes", "pseudo_gt", "centre", "largest"] and scores["simulated"]
    assert all(each["ci95"][0] <= each["accuracy"] <= each["ci95"][1] for each in scores["methods"].values())
    assert scores["detector"]["recall"] > 0.5
    with h5py.File(h5_files(finished_run, "poses", "a.mp4")[0]) as file:
        people = file["offsets"][-1]
        assert file["time_s"][()].tolist() == list(range(6)) and people >= 6
        assert file["keypoints"].shape == (people, 17, 3) and file["boxes_xyxy"].dtype == np.float32
        assert file.attrs["format_version"] == 1 and "torch" in json.loads(file.attrs["libraries"])
    assert len((finished_run / "loss.csv").read_text().splitlines()) == 1 + 6


def test_running_again_rewrites_nothing_and_shows_the_result(finished_run):
    before = file_times(finished_run)
    again = run_luigi("RunAll", "--workdir", finished_run, "--device", "cpu", "--workers", "2")
    assert again.returncode == 0 and file_times(finished_run) == before
    assert "simulated" in again.stdout and "largest box" in again.stdout
    assert [line.split()[0] for line in again.stderr.splitlines()] == ["Split:", "Labels:", "Settings"]


def test_moving_or_touching_costs_nothing(project):
    os.utime(project / "videos" / "a.mp4", (1, 1))
    assert rerun(project / "run") == []
    alone = Path(shutil.move(project / "run", project.parent / "elsewhere"))
    assert rerun(alone) == []


def test_a_setting_redoes_its_stage_and_all_after_and_going_back_is_free(project):
    run, first = project / "run", top(project / "run")
    assert rerun(run, size_prior="false") == ["model", *["pseudo_gt"] * 3, "report", "scores"]
    assert top(run)["model.safetensors"] != first["model.safetensors"]
    assert rerun(run) == []
    assert rerun(run, preset="default", batch_size=4, ranker=False) == [] and top(run) == first


def test_the_top_never_holds_a_result_of_other_settings(project):
    run = project / "run"
    assert rerun(run, "TrainFCN", seed=1) == ["model"]
    assert not (run / "scores.json").exists() and not (run / "report.html").exists()
    lines = run_egopass("status", run).stdout.splitlines()
    assert [line.split()[1] for line in lines[lines.index("") + 1 :]] == ["done"] * 7 + ["stale"] * 2


def test_status_says_why(project):
    assert build("ExtractFrames", project / "run", sigma_px=20)
    pattern_video(project / "videos" / "b.mp4", size="640x360", seconds=6)
    pattern_video(project / "videos" / "new.mp4")
    text = run_egopass("status", project / "run").stdout
    assert "the video changed" in text and "sigma_px was 10 and is now 20" in text


def test_a_change_in_the_meaning_of_code_redoes_the_stage(project, monkeypatch):
    monkeypatch.setattr(RenderPseudoGT, "version", 99)
    assert rerun(project / "run", "RenderPseudoGT") == ["pseudo_gt"] * 3


def test_a_new_video_costs_only_its_own_frames_and_poses(project):
    ffmpeg("-i", project / "videos" / "a.mp4", "-t", "2", "-vf", "hflip", project / "videos" / "d.mp4")
    assert rerun(project / "run", "InferPoses") == ["frames", "poses"]


def test_editing_a_test_label_only_rescores(project):
    *rows, last = (project / "labels.csv").read_text().splitlines()
    video, time_s, *_ = last.split(",")
    (project / "labels.csv").write_text("\n".join([*rows, f"{video},{time_s},1,1,20,20,test"]))
    assert rerun(project / "run") == ["report", "scores"]
    (project / "labels.csv").write_text("\n".join([*rows, f"{video},0.2,1,1,20,20,test"]))
    assert rerun(project / "run") == ["frames", "poses", "report", "scores"]


def test_no_test_frame_and_no_label_reaches_the_model(project):
    """The model is trained anew, with other test footage and labels in the folder."""
    run, model = project / "run", TrainFCN(workdir=project / "run").path.read_bytes()
    pattern_video(project / "videos" / "c.mp4", size="640x360", seconds=1)
    (project / "labels.csv").write_text("video,time_s,x,y,w,h\nc.mp4,0,1,1,20,20\n")
    for kind in ("prior", "pseudo_gt", "model"):
        shutil.rmtree(run / kind)
    assert {"prior", "pseudo_gt", "model"} <= set(rerun(run))
    assert next((run / "model").iterdir()).read_bytes() == model


def test_force_redoes_the_stage_and_what_was_made_from_it_once(project):
    run, first = project / "run", top(project / "run")
    assert rerun(run, "TrainFCN", seed=1) == ["model"]
    assert rerun(run, "RenderPseudoGT", force=True, only="a.mp4", seed=0) == ["pseudo_gt"]
    assert list((run / "model").iterdir()) == []
    assert rerun(run) == ["model", "report", "scores"] and top(run) == first
    assert rerun(run) == []


def test_workers_change_nothing(project):
    first = top(project / "run")
    done = run_luigi("RunAll", "--workdir", project / "run", "--force", "--workers", "2")
    assert done.returncode == 0, done.stderr
    assert "TrainFCN: 6 steps" in done.stderr and top(project / "run") == first


def test_checking_a_backbone_before_the_fork_does_not_hang_a_worker(project):
    flags = ["--workdir", project / "run", "--backbone", "resnet18.a1_in1k", "--workers", "2"]
    assert run_luigi("TrainFCN", *flags, timeout=180).returncode == 0


@pytest.mark.parametrize("by_signal", [True, False])
def test_an_interrupted_training_ends_in_the_same_model(project, monkeypatch, by_signal):
    run, flags = project / "run", {} if by_signal else {"finetune": "true", "backbone": "resnet18.a1_in1k"}
    assert build("TrainFCN", run, **flags)
    whole, step, calls = TrainFCN(workdir=run).path.read_bytes(), Trainer.step, []

    def interrupted(self, *batch):
        calls.append(len(self.losses))
        if len(calls) == 3 and not by_signal:
            raise MemoryError
        step(self, *batch)
        if len(calls) == 3:
            signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)  # a real one could end pytest itself

    monkeypatch.setattr(Trainer, "step", interrupted)
    monkeypatch.setattr(train, "SAVE_INTERVAL_S", 1000 if by_signal else 0)
    with pytest.raises(KeyboardInterrupt, match="saved at step 3") if by_signal else nullcontext():
        assert not build("TrainFCN", run, force=True)
    assert build("TrainFCN", run)
    assert calls == ([0, 1, 2, 3, 4, 5] if by_signal else [0, 1, 2, 2, 3, 4, 5])
    assert (run / "model.safetensors").read_bytes() == whole and not list(run.glob("model/*checkpoint*"))


def test_a_file_appears_whole_or_not_at_all(tmp_path, small_game):
    def dying():
        for frame in sampled_frames(find_sources(small_game / "videos")[0], 1, 540, 1):
            yield frame
            assert not (tmp_path / "out.h5").exists()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_frames(tmp_path / "out.h5", Provenance("frames", "", "", {}, []), dying())
    assert list(tmp_path.iterdir()) == []


def test_memory_does_not_grow_with_the_footage(tmp_path):
    peaks = []
    for seconds in (3, 30):
        (source,) = find_sources(
            pattern_video(tmp_path / f"{seconds}.mp4", "-g", "30", "-preset", "ultrafast", seconds=seconds)
        )
        tracemalloc.start()
        write_frames(
            tmp_path / "out.h5", Provenance("frames", "", "", {}, []), sampled_frames(source, 30, 540, 1)
        )
        assert sum(1 for _ in read_frames(tmp_path / "out.h5")) == 30 * seconds
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 4_000_000  # the extra frames would take 186 MB, or 10 MB as JPEG


def test_an_unreadable_video_is_named_and_the_rest_still_runs(project):
    run = project / "run"
    whole = pattern_video(project / "videos" / "late.mkv").read_bytes()
    (project / "videos" / "late.mkv").write_bytes(whole[: len(whole) // 2])  # it is read as far as it goes
    (project / "videos" / "broken.mp4").write_bytes(b"no video")
    for _ in range(2):
        done = run_luigi("RunAll", "--workdir", run)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        assert "broken.mp4 was left out" in done.stderr and "late.mkv was left out" not in done.stderr
        assert "largest box" in done.stdout
    report = (run / "report.html").read_text()
    assert "broken.mp4" in report and "late.mkv" in report
    assert len(h5_files(run, "failure", "broken.mp4")) == 1
    (project / "videos" / "late.mkv").chmod(0o600)  # no repair, so nothing is redone
    before = file_times(run)
    assert not build("RunAll", run) and file_times(run) == before
    with pytest.raises(UserError, match="incomplete"):
        build("InferPoses", run, only="broken.mp4")
    (project / "videos" / "broken.mp4").unlink()
    (project / "videos" / "late.mkv").unlink()
    assert rerun(run) == []


def test_the_same_footage_at_twice_the_size_picks_the_same_players(project):
    from models.boxes import iou
    from models.evaluation.scoring import player_scores
    from storage.results.maps import read_maps

    run = project / "run"
    ffmpeg(
        "-i",
        project / "videos" / "a.mp4",
        "-vf",
        "scale=1280:720",
        "-crf",
        "10",
        project / "videos" / "big.mp4",
    )
    assert build("RenderPseudoGT", run)
    picks = []
    for name, scale in (("a.mp4", 1), ("big.mp4", 2)):
        frames = read_poses(h5_files(run, "poses", name)[0])
        maps = read_maps(max(h5_files(run, "pseudo_gt", name), key=os.path.getmtime), range(len(frames)))
        scores = [player_scores(heat, frame) for frame, heat in zip(frames, maps, strict=True)]
        # Either of two players who tie is a fair pick.
        pairs = zip(frames, scores, strict=True)
        picks.append([frame.people.boxes_xyxy[some >= 0.99 * some.max()] / scale for frame, some in pairs])
    assert np.mean([iou(*pair).max() > 0.5 for pair in zip(*picks, strict=True)]) >= 5 / 6


def test_pictures_without_labels_give_agreement(tmp_path, small_game):
    (tmp_path / "shots").mkdir()
    ffmpeg("-i", small_game / "videos" / "c.mp4", "-vf", "fps=0.6", tmp_path / "shots" / "%d.jpg")
    assert build("RunAll", tmp_path / "run", videos=tmp_path / "shots", steps=2, batch_size=2)
    text = (tmp_path / "run" / "scores.json").read_text()
    picks = read_arrays(h5_files(tmp_path / "run", "scores")[0], "scores")["picks"]
    assert len(picks) == 2 and "accuracy" not in text
    for column, method in ((0, "cmes"), (2, "centre"), (3, "largest")):
        assert json.loads(text)["methods"][method]["agreement"] == np.mean(picks[:, column] == picks[:, 1])
    assert [each.name for each in read_poses(h5_files(tmp_path / "run", "poses")[0])][8:10] == [
        "9.jpg",
        "10.jpg",
    ]
    assert "egopass label" in (tmp_path / "run" / "report.html").read_text()
