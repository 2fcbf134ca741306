"""What whole runs do with damaged, unread and turned footage."""

import json
import logging
import shlex
import shutil
import subprocess
from argparse import Namespace

import av
import h5py
import numpy as np
import pytest
from footage import build, h5_files, pattern_video
from PIL import Image

from models.errors import UserError
from models.people.detector import QueryDetector
from models.people.upright import evidence, quarter_turns_needed, rows_to_try
from models.records import Detections, People, Provenance
from pipeline.commands import status
from storage.results.frames import read_frames, write_frames
from storage.results.poses import read_poses, write_poses
from storage.video.sources import find_sources, sampled_frames
from tasks.student import upright
from tasks.student.frames import ExtractFrames


@pytest.fixture
def blind(monkeypatch):
    """A detector that finds nobody, and so takes no time. The log goes to caplog."""
    nothing = Detections(*(np.zeros(shape, np.float32) for shape in ((0, 4), (0,), (0, 4), (0,))))
    monkeypatch.setattr(QueryDetector, "__call__", lambda _, pictures: [nothing] * len(pictures))
    monkeypatch.setattr(logging.getLogger("egopass"), "propagate", True)


def scored(workdir):
    with h5py.File(max(h5_files(workdir, "scores"), key=lambda path: path.stat().st_mtime_ns)) as file:
        return dict(zip(file["time_s"][()].tolist(), file["answer_xyxy"][()].tolist(), strict=True))


def test_damage_costs_its_own_label_and_is_named_everywhere(project, blind, caplog, capsys):
    run, video, labels = project / "run", project / "videos" / "c.mp4", project / "labels.csv"
    before, data = scored(run), bytearray(video.read_bytes())
    with av.open(video) as container:
        keys = [
            (float(each.pts * each.time_base), each.pos, each.size)
            for each in container.demux()
            if each.is_keyframe
        ]
    first_s = min(before)
    _, start, size = max(key for key in keys if key[0] <= first_s)
    data[start : start + size] = bytes(size)
    video.write_bytes(data)
    (project / "videos" / "photo.heic").touch()
    header, *rows = labels.read_text().splitlines()
    labels.write_text(
        "\n".join([f"{header},labelled_by", *(f"{row},confirmed" for row in rows[:-1]), rows[-1]])
    )

    assert build("BuildReport", run)
    assert f"Labels: {len(rows)} read from labels.csv." in caplog.text
    capsys.readouterr()
    status.run(Namespace(workdir=run))
    assert scored(run) == {time_s: box for time_s, box in before.items() if time_s != first_s}
    assert json.loads((run / "scores.json").read_text())["confirmed"] == len(before) - 2
    report = (run / "report.html").read_text()
    assert f"{len(before) - 2} of the {len(before) - 1} scored labels were proposed by a model" in report
    for text in (caplog.text, report, capsys.readouterr().out):
        assert "In c.mp4: it is damaged from" in text and "1 .heic (photo.heic)" in text
        assert f"The label of c.mp4 at {first_s:.2f} s is left out" in text


def test_a_bad_picture_costs_only_its_own_label(tmp_path, blind, caplog):
    for folder in ("test", "train"):
        (tmp_path / "videos" / folder).mkdir(parents=True)
        for number in range(3):
            noise = np.random.default_rng([len(folder), number]).integers(0, 255, (48, 64), np.uint8)
            Image.fromarray(noise).save(tmp_path / "videos" / folder / f"{number}.jpg")
    (tmp_path / "videos" / "test" / "1.jpg").write_bytes(b"")
    (tmp_path / "labels.csv").write_text("video,x,y,w,h\ntest/1.jpg,1,1,9,9\ntest/2.jpg,2,2,9,9\n")
    flags = {"videos": str(tmp_path / "videos"), "labels": str(tmp_path / "labels.csv")}
    assert build("ExtractFrames", tmp_path / "run", **flags)
    assert (
        "Skipped: test/1.jpg cannot be read" in caplog.text
        and "label of test/1.jpg is left out" in caplog.text
    )
    stage = ExtractFrames(workdir=tmp_path / "run", only="test/2.jpg", labelled="test")
    assert [each.box_xyxy[0] for each in stage.row_labels()] == [2]
    assert [each.name for each in read_frames(stage.path)] == ["test/2.jpg"]


def test_poses_of_no_frames_at_all(tmp_path):
    """As where a video's only label is on a damaged frame."""
    write_poses(tmp_path / "a.h5", Provenance("poses", "", "", {}, []), [])
    assert read_poses(tmp_path / "a.h5") == []


def test_a_repair_that_the_sampled_bytes_miss_is_noticed(small_game, tmp_path, monkeypatch):
    monkeypatch.setattr("storage.video.sources.sampled_id", lambda path: path.name)
    videos = shutil.copytree(small_game / "videos", tmp_path / "videos")
    whole = (videos / "a.mp4").read_bytes()

    def frames(content):
        (videos / "a.mp4").write_bytes(content)
        assert build("ExtractFrames", tmp_path / "run", videos=str(videos))
        with h5py.File(h5_files(tmp_path / "run", "frames", "a.mp4")[0]) as file:
            return len(file["time_s"]), "damage" in file

    half = len(whole) // 2
    count, is_damaged = frames(whole[:half] + bytes(len(whole) - half))
    assert count < 6 and is_damaged and frames(whole) == (6, False)


def test_turned_footage_stops_the_run(small_game, tmp_path, blind, caplog, monkeypatch):
    monkeypatch.setattr(upright, "quarter_turns_needed", lambda pictures, _: 2 * bool(list(pictures)))
    assert not build("InferPoses", tmp_path, videos=str(small_game / "videos"), only="a.mp4")
    assert "a.mp4 is upside down" in caplog.text and not h5_files(tmp_path, "poses")


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_cure_turns_it_upright(tmp_path, monkeypatch, turns):
    (source,) = find_sources(pattern_video(tmp_path / "my game.mp4", size="96x64", seconds=0.1))
    (frame,) = sampled_frames(source, 1, 64, 1)
    write_frames(tmp_path / "a.h5", Provenance("frames", "", "", {}, []), [frame])
    monkeypatch.setattr(upright, "quarter_turns_needed", lambda *_: turns)
    with pytest.raises(UserError) as stop:
        list(upright.checked_upright([], source, tmp_path / "a.h5", finder({})))
    subprocess.run([*shlex.split(str(stop.value).split("`")[1]), "-v", "error"], cwd=tmp_path, check=True)
    (cured,) = sampled_frames(find_sources(tmp_path / "upright.mp4")[0], 1, 64, 1)
    assert np.abs(cured.pixels - np.rot90(frame.pixels, turns).astype(int)).mean() < 10


def standing(boxes, score=0.998):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    keypoints = np.ones((len(boxes), 17, 3), np.float32)
    keypoints[:, :7, 1], keypoints[:, 7:, 1] = boxes[:, 1:2], boxes[:, 3:]
    return People(boxes, np.full(len(boxes), score, np.float32), keypoints, np.ones(len(boxes), np.float32))


def finder(by_turn):
    """A picture's marked corner tells which way it lies; `by_turn` says who is found then."""

    def find(pictures):
        corners = [[each[0, 0], each[-1, 0], each[-1, -1], each[0, -1]].index(1) for each in pictures]
        return [by_turn.get(corner, standing([])) for corner in corners]

    return find


UPRIGHT = np.pad([[1]], (0, 99))
PLAYERS = [[10, 20, 20, 60], [40, 20, 50, 60]]


@pytest.mark.parametrize("turns", range(4))
def test_the_turn_that_is_needed(turns):
    find = finder({0: standing(PLAYERS), 2: standing(PLAYERS, 0.98)})
    assert quarter_turns_needed([np.rot90(UPRIGHT, -turns)] * 8, find) == turns


def test_doubtful_footage_is_not_stopped():
    own_legs, crowd = standing([[40, 0, 55, 60]]), standing(PLAYERS * 10, 0.99)
    for by_turn in ({}, {2: own_legs}, {0: crowd, 2: standing(PLAYERS * 10, 0.995)}):
        assert quarter_turns_needed([UPRIGHT] * 8, finder(by_turn)) == 0
    assert quarter_turns_needed([UPRIGHT], finder({1: crowd})) == 0  # one frame proves nothing
    assert not evidence(standing([[10, 20, 60, 30]]), (100, 100)).any()
    assert rows_to_try([2] * 100, sure=150) == [] and len(rows_to_try([2] * 100, sure=50)) == 8
