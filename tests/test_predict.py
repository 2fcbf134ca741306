import csv
import json
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import av
import h5py
import numpy as np
import onnxruntime
import pytest
from footage import ffmpeg, h5_files, posed_frame, run_egopass
from PIL import Image

from models.boxes import iou
from models.drawing.overlay import Overlay
from models.drawing.paint import ORANGE
from models.errors import UserError
from models.records import Prediction, Source
from models.student.config import StudentConfig
from models.student.openvino_runtime import OpenVinoStudent
from pipeline.cli import main
from pipeline.predictor import Predictor
from storage.core.h5 import read_arrays
from storage.core.tensors import read_tensors
from storage.results.frames import read_frames
from storage.results.poses import read_poses
from storage.results.predictions import Table, check_room, gather, prediction_rows, stems
from storage.video.sources import find_sources
from tasks.core.devices import Machine
from tasks.student.loading import load_student


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_predict_picks_whom_the_scoring_picked(finished_run, small_game):
    predictor = Predictor(finished_run)
    table = read_arrays(h5_files(finished_run, "scores")[0], "scores")
    scored = min((read_poses(path) for path in h5_files(finished_run, "poses", "c.mp4")), key=len)
    predictions = {}
    for prediction in predictor.video(small_game / "videos" / "c.mp4", fps=5):
        predictions[round(prediction.frame.time_s, 3)] = prediction
    for frame, picks in zip(scored, table["picks"], strict=True):
        found = predictions[round(frame.time_s, 3)]
        np.testing.assert_array_equal(
            found.frame.people.boxes_xyxy[found.chosen], frame.people.boxes_xyxy[picks[0]]
        )


def test_a_model_file_alone_gives_a_table_maps_and_an_overlay(
    finished_run, small_game, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(logging.getLogger("egopass"), "propagate", True)
    model = shutil.copy(finished_run / "model.safetensors", tmp_path)
    assert str(small_game).encode() not in (tmp_path / "model.safetensors").read_bytes()
    footage, out = tmp_path / "footage", tmp_path / "out"
    footage.mkdir()
    ffmpeg("-i", small_game / "videos" / "a.mp4", "-t", "2", "-r", "25", footage / "=1+1.mp4")
    ffmpeg("-i", small_game / "videos" / "b.mp4", "-frames:v", "1", footage / "still.png")
    (footage / "broken.mp4").write_bytes(b"no video")
    with pytest.raises(SystemExit, match=r"broken\.mp4 was left out"):
        main(["predict", str(model), str(footage), "--out", str(out), "--fps", "2"])

    rows = rows_of(out / "predictions.csv")
    assert list(rows[0]) == [
        "video",
        "time_s",
        "x",
        "y",
        "w",
        "h",
        "probability",
        "chosen",
        "track",
        "in_play",
    ]
    assert {row["video"] for row in rows} == {"'=1+1.mp4", "still.png"}
    for place in {(row["video"], row["time_s"]) for row in rows}:
        frame = [row for row in rows if (row["video"], row["time_s"]) == place]
        assert sum(float(row["probability"]) for row in frame) == pytest.approx(1, abs=1e-4)
        assert [row for row in frame if row["chosen"] == "1"] == [
            max(frame, key=lambda r: float(r["probability"]))
        ]
    with h5py.File(out / "=1+1.maps.h5") as file:
        assert file["maps"].shape == (4, 90, 160) and file["time_s"][()] == pytest.approx([0, 0.48, 1, 1.48])
    with av.open(out / "=1+1.overlay.mp4") as overlay, av.open(footage / "=1+1.mp4") as source:
        stream = overlay.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        assert [frame.time for frame in overlay.decode(stream)] == [each.time for each in source.decode()]
    assert Image.open(out / "still.png.overlay.jpg").size == (640, 360)
    assert "learnt from simulated footage" in caplog.text

    video, other = find_sources(footage / "=1+1.mp4")[0], find_sources(small_game / "videos/a.mp4")[0]
    check_room(out / "=1+1.maps.h5", out / "=1+1.overlay.mp4", video)
    for maps, source in (("=1+1.maps.h5", replace(other, name=video.name)), ("absent.maps.h5", video)):
        with pytest.raises(UserError, match="would be lost"):
            check_room(out / maps, out / "=1+1.overlay.mp4", source)


def test_the_table_keeps_the_rows_of_other_videos_and_is_never_a_users_file(tmp_path):
    path, prediction = tmp_path / "predictions.csv", Prediction(posed_frame([[1, 2, 4, 8]]), None, [0.5], 0)
    first_release = [
        "video,time_s,x,y,w,h,probability,chosen",
        '"\'=a;b.mp4",1.0,-1.5,2,3,4,1e-06,1',
        "two.mp4,9,9,9,9,9,1,1",
    ]
    path.write_text("\n".join(first_release))
    table = Table(tmp_path, with_why=False)
    with table.adding(Source("two.mp4", tmp_path, "")) as add_row:
        add_row(*prediction_rows("two.mp4", prediction))
    table.save()
    assert path.read_text().splitlines()[1:] == [
        '"\'=a;b.mp4",1.0,-1.5,2,3,4,0.000001,1,-1,1',
        "two.mp4,0.0,1.0,2.0,3.0,6.0,0.5,1,-1,1",
    ]
    path.write_text("player,points\nAnn,12\n")
    with pytest.raises(UserError, match="would be lost"):
        Table(tmp_path, with_why=False)


def marked_columns(painted):
    return np.flatnonzero((painted == ORANGE).all(axis=2).any(axis=0))


def test_the_overlay_marks_the_tables_player_or_nobody():
    overlay, frame = Overlay(), posed_frame([[100, 100, 160, 260], [400, 100, 460, 260]])
    grey, heat = np.full((360, 640, 3), 90, np.uint8), np.zeros((90, 160), np.float32)
    overlay.draw(0, grey, Prediction(frame, heat, np.array([0.98, 0.02]), 0))
    changed = Prediction(frame, heat, np.array([0.02, 0.98]), 1)
    assert marked_columns(overlay.draw(0.01, grey, changed)).min() > 390
    gone = replace(changed, frame=posed_frame([[100, 100, 160, 260], [700, 100, 760, 260]]))
    assert not len(marked_columns(overlay.draw(1, grey, gone)))
    assert (overlay.draw(2, grey, replace(changed, in_play=False))[:300] == grey[:300]).all()
    assert (Overlay("simulated").draw(0, grey, changed)[-8:] != grey[-8:]).any()


def test_the_marker_moves_with_the_player_between_looks():
    rng = np.random.default_rng(0)
    scene = np.kron(rng.integers(0, 120, (45, 120, 1), np.uint8), np.ones((8, 8, 3), np.uint8))
    overlay, frame = Overlay(), posed_frame([[400, 100, 460, 260]])
    first = Prediction(frame, np.zeros((90, 160), np.float32), np.array([1.0]), 0)
    for step in range(16):
        painted = overlay.draw(
            step / 30, scene[:, 10 * step : 10 * step + 640].copy(), None if step else first
        )
    columns = np.flatnonzero((painted[180] == ORANGE).all(axis=1))
    assert iou(np.array([[columns[0], 0, columns[-1], 1]]), np.array([[250, 0, 310, 1]])) > 0.85


def test_onnx_runtime_gives_the_same_map(finished_run, tmp_path):
    main(["export", str(finished_run), "--out", str(tmp_path / "model.onnx")])
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    student = load_student(finished_run / "model.safetensors", Machine("cpu", 2))
    weights, about = read_tensors(finished_run / "model.safetensors")
    in_float32 = OpenVinoStudent(StudentConfig(**about["blueprint"]), weights, {}, 2)
    for size, count in [((640, 360), 3), ((1920, 1080), 1), ((200, 301), 2)]:
        frames = read_frames(h5_files(finished_run, "frames")[0], range(count), size)
        pictures = np.stack([frame.pixels for frame in frames])
        expected, in_int8 = (np.stack([each.heat for each in one(pictures)]) for one in (in_float32, student))
        assert np.ptp(expected) > 0.01
        (found,) = session.run(None, {"frames": pictures})
        np.testing.assert_allclose(found, expected, atol=1e-3)
        np.testing.assert_allclose(found, in_int8, atol=0.1 * expected.max())


def test_a_file_that_is_no_model(finished_run, small_game):
    done = run_egopass("predict", finished_run / "scores.json", small_game / "videos")
    assert done.returncode == 1 and "no egopass student" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("kind", ["frames", "poses", "prior", "pseudo_gt"])
def test_show(finished_run, tmp_path, capsys, kind):
    path = h5_files(finished_run, kind)[0]
    main(["show", str(path), "--png", str(tmp_path / "sheet.png")])
    text = capsys.readouterr().out
    with h5py.File(path) as file:
        assert all(name in text for name in [*file, *json.loads(file.attrs["settings"])])
    assert ("6 frames" in text) == (kind != "prior")
    assert np.asarray(Image.open(tmp_path / "sheet.png")).std() > 10


def test_videos_of_one_name_keep_apart_and_inside_the_output_folder(small_game, tmp_path, monkeypatch):
    for name in ("here/a.mp4", "here/a.mov", "other/a.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(small_game / "videos" / "a.mp4", tmp_path / name)
    monkeypatch.chdir(tmp_path / "here")
    sources = gather([Path(), Path("a.mp4"), Path("../other/a.mp4")])
    assert stems(sources) == ["here/a.mov", "here/a.mp4", "other/a.mp4"]


def test_why_adds_a_reading_of_the_chosen_player(finished_run, small_game, tmp_path, monkeypatch):
    from types import SimpleNamespace

    def explain(pixels, box_xyxy, **_):
        return [SimpleNamespace(sentence=f"at {box_xyxy[0] * 1280 / pixels.shape[1]:.0f}")]

    monkeypatch.setattr("tasks.why_reading.explain", explain)
    ffmpeg("-i", small_game / "videos" / "a.mp4", "-frames:v", "1", "-s", "1280x720", tmp_path / "a.png")
    main(["predict", str(finished_run), str(tmp_path / "a.png"), "--out", str(tmp_path / "out"), "--why"])
    rows = rows_of(tmp_path / "out" / "predictions.csv")
    (chosen,) = (row for row in rows if row["why"])
    assert chosen["chosen"] == "1" and float(chosen["why"][3:]) == pytest.approx(float(chosen["x"]), abs=1)
