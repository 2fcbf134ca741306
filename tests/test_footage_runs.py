"""What whole runs do with damaged, unread and turned footage."""

import json
import shlex
import shutil
import subprocess

import av
import h5py
import numpy as np
import pytest
from footage import build, ffmpeg, h5_files, run_egopass, run_luigi

from models.people.upright import evidence, quarter_turns_needed, rows_to_try
from models.records import People


def scored(workdir):
    with h5py.File(max(h5_files(workdir, "scores"), key=lambda path: path.stat().st_mtime_ns)) as file:
        return dict(zip(file["time_s"][()].tolist(), file["answer_xyxy"][()].tolist(), strict=True))


def test_damage_costs_its_own_label_and_is_named_everywhere(project):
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

    done = run_luigi("RunAll", "--workdir", run)
    assert done.returncode == 0 and f"Labels: {len(rows)} read from labels.csv." in done.stderr, done.stderr
    assert scored(run) == {time_s: box for time_s, box in before.items() if time_s != first_s}
    assert json.loads((run / "scores.json").read_text())["confirmed"] == len(before) - 2
    report = (run / "report.html").read_text()
    assert f"{len(before) - 2} of the {len(before) - 1} scored labels were proposed by a model" in report
    for text in (done.stderr, report, run_egopass("status", run).stdout):
        assert "In c.mp4: it is damaged from" in text and "1 .heic (photo.heic)" in text
        assert f"The label of c.mp4 at {first_s:.2f} s is left out" in text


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


def test_upside_down_footage_stops_the_run_and_its_cure_works(small_game, tmp_path):
    videos, flags = tmp_path / "videos", ["--videos", tmp_path / "videos", "--workdir", tmp_path / "run"]
    videos.mkdir()
    ffmpeg("-i", small_game / "videos" / "a.mp4", "-t", 3, "-vf", "hflip,vflip", videos / "my game.mp4")
    shutil.copy(small_game / "videos" / "b.mp4", videos)
    done = run_luigi("InferPoses", "--only", "my game.mp4", *flags)
    assert done.returncode == 1 and "my game.mp4 is upside down" in done.stderr, done.stderr
    assert not h5_files(tmp_path / "run", "poses", "my game.mp4")
    subprocess.run([*shlex.split(done.stderr.split("`")[-2]), "-v", "error"], cwd=tmp_path, check=True)
    with av.open(tmp_path / "upright.mp4") as cured, av.open(small_game / "videos" / "a.mp4") as original:
        one, other = (next(each.decode(video=0)).to_ndarray().astype(int) for each in (cured, original))
    assert np.abs(one - other).mean() < 3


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
