"""FindPasses on the built-in game, and what is made of its passes."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from footage import build, ffmpeg, h5_files, run_luigi

from models.boxes import iou
from models.drawing.paint import ORANGE
from models.errors import UserError
from models.game import play
from pipeline import FindPasses
from pipeline.cli import main
from storage.core.h5 import read_arrays
from storage.labels.matching import read_labels
from storage.results.passes import read_passes
from storage.results.poses import read_poses
from storage.results.tracks import read_tracks
from storage.video.sources import find_sources
from tasks.student.receivers import RenderReceivers


@pytest.fixture(scope="module")
def searched(finished_run, tmp_path_factory):
    folder = shutil.copytree(finished_run.parent, tmp_path_factory.mktemp("passes") / "project")
    assert build("FindPasses", folder / "run")
    return folder


@pytest.fixture
def project(searched, tmp_path):
    return shutil.copytree(searched, tmp_path / "project")


def listed(project):
    return list(csv.DictReader((project / "run/passes.csv").read_text().splitlines()))


def test_the_passes_are_the_games_own(searched):
    (path,) = h5_files(searched / "run", "passes", "c.mp4")
    true_s = [each.release_s for each in play(103, 12).events if each.kind == "wearer_pass"]
    np.testing.assert_allclose(
        [each.release_s for each in read_passes(path) if each.release_s < 12], true_s, atol=0.5
    )
    rows, compared = listed(searched), 0
    assert list(rows[0]) == ["video", "time_s", "x", "y", "w", "h", "release_s", "confidence", "labelled_by"]
    for label in read_labels(searched / "labels.csv", find_sources(searched / "videos")):
        for row in (r for r in rows if r["video"] == label.source and float(r["time_s"]) == label.time_s):
            x, y, w, h = (float(row[name]) for name in "xywh")
            assert iou(np.array([[x, y, x + w, y + h]]), np.array([label.box_xyxy])) > 0.5
            compared += 1
    assert compared >= 2


def test_the_tracks_hold_the_posed_frames_as_they_were_found(searched):
    tracked = {each.time_s: each for each in read_tracks(h5_files(searched / "run", "tracks", "c.mp4")[0])}
    posed = max(map(read_poses, h5_files(searched / "run", "poses", "c.mp4")), key=len)
    shared = [(each, tracked[each.time_s]) for each in posed if each.time_s in tracked]
    assert len(shared) >= 8
    for poses, tracks in shared:
        np.testing.assert_allclose(tracks.boxes_xyxy[tracks.scores > 0], poses.people.boxes_xyxy, atol=0.01)


@pytest.mark.parametrize("kind", ["tracks", "passes"])
def test_show_draws_them_on_the_stored_frames(searched, tmp_path, kind):
    main(["show", str(h5_files(searched / "run", kind, "c.mp4")[0]), "--png", str(tmp_path / "sheet.png")])
    sheet = cv2.imread(str(tmp_path / "sheet.png"))[..., ::-1]
    assert (sheet == ORANGE).all(axis=2).sum() > 50 and (sheet == 60).all(axis=2).mean() < 0.01


def test_unconfirmed_passes_are_refused_as_labels(project):
    done = run_luigi("RunAll", "--workdir", project / "run", "--labels", project / "run/passes.csv")
    assert done.returncode == 1 and "no ground truth" in done.stderr and "Traceback" not in done.stderr


def test_passes_csv_stands_while_it_is_current(project, capsys):
    run, before = project / "run", listed(project)
    assert build("RunAll", run, seed=1) and listed(project) == before
    assert build("ExtractFrames", run, frame_side_px=200) and not (run / "passes.csv").exists()
    main(["status", str(run)])
    assert "FindPasses      stale" in capsys.readouterr().out
    assert build("ExtractFrames", run, frame_side_px=540) and listed(project) == before


def test_a_users_own_passes_csv_is_not_overwritten(finished_run, tmp_path):
    run = shutil.copytree(finished_run.parent, tmp_path / "project") / "run"
    (run / "passes.csv").write_text("mine")
    with pytest.raises(UserError, match=r"already holds a passes\.csv"):
        build("FindPasses", run)
    assert build("RunAll", run) and (run / "passes.csv").read_text() == "mine"


def test_hindsight_trains_on_the_training_videos_catchers_alone(project):
    run = project / "run"
    ffmpeg("-f", "lavfi", "-i", "color=gray:s=320x180:r=10:d=2", project / "videos/wall.mp4")
    assert build("RunAll", run, teacher="hindsight")
    known = {
        name: [
            table
            for path in h5_files(run, "pseudo_gt", name)
            if "offsets" in (table := read_arrays(path, ""))
        ]
        for name in ("a.mp4", "c.mp4", "wall.mp4")
    }
    assert not known["c.mp4"] and len(known["wall.mp4"][0]["time_s"]) == 0
    (found,) = read_passes(h5_files(run, "passes", "a.mp4")[0])
    heat = known["a.mp4"][0]["maps"][sorted(found.times_s).index(found.times_s[0])]
    peak_xy = 4 * np.array(np.unravel_index(heat.argmax(), heat.shape))[::-1] + 2
    np.testing.assert_allclose(peak_xy, found.players_xyxy[0][0].reshape(2, 2).mean(axis=0), atol=4)
    assert (
        json.loads((run / "scores.json").read_text())["n"]
        and "a model found" in (run / "report.html").read_text()
    )


def test_deleted_passes_are_found_again_before_anything_reads_them(project):
    assert build("RenderReceivers", project / "run", only="a.mp4")
    rendering = RenderReceivers(workdir=project / "run", only="a.mp4")
    for stage in (rendering, rendering.clone(FindPasses)):  # the frames between them stay
        stage.path.unlink()
    assert [task.title for task in rendering.deps()] == ["FindPasses"]
