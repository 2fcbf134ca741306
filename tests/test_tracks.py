"""Identities, kits, the ball, the lens and tiles, on made-up scenes."""

import cv2
import numpy as np
import pytest
from court_scene import BALL, BLUE, FAR, GUARD, MATE, RED, Scene, chest

from benchmarks.passes.marking import TruePass, pass_marks, track_marks
from models.people.tiles import TiledDetector
from models.records import Detections, Frame, Pass, Provenance
from models.tracking.ball import BallTracker
from models.tracking.ball_colour import ColourLearner
from models.tracking.camera import Camera
from models.tracking.lens import Lens
from models.tracking.zoom import Zoom
from storage.core.h5 import create_h5, write_arrays
from storage.results import tracks as tracks_file
from storage.results.passes import read_found_passes


def crossing(time_s):
    """Two team-mates swap sides, and pass behind an opponent."""
    return [(-3 + 1.5 * time_s, 7.5, RED), (3 - 1.5 * time_s, 6.0, RED), (0.0, 4.0, BLUE)]


@pytest.fixture(scope="module")
def crossed():
    return Scene(players_at=crossing, duration_s=4).tracks()


def test_team_mates_keep_their_identities_and_share_a_kit(crossed):
    first, last = crossed[0], crossed[-1]
    assert first.track.tolist() == last.track.tolist() and len(set(first.track)) == 3
    assert last.kit[0] == last.kit[1] != last.kit[2]


def test_someone_who_comes_back_into_view_gets_their_number_again():
    frames = Scene(
        players_at=lambda time_s: [FAR, GUARD, *[MATE] * (abs(time_s - 2) > 1)], duration_s=4
    ).tracks()
    assert frames[0].track.tolist() == frames[-1].track.tolist() and len(frames[10].track) == 2


def test_the_tracks_file_gives_back_each_frame(crossed, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks_file, "FRAMES_PER_BLOCK", 7)
    for frames in (crossed, Scene(players_at=lambda time_s: [], duration_s=1).tracks(), []):
        tracks_file.write_tracks(tmp_path / "t.h5", Provenance("tracks", "", "", {}, []), frames)
        for read, written in zip(tracks_file.read_tracks(tmp_path / "t.h5"), frames, strict=True):
            for name, value in vars(written).items():
                np.testing.assert_array_equal(getattr(read, name), value)


def test_a_passes_file_of_the_first_release_opens(tmp_path):
    arrays = {
        "release_s": [3.0],
        "confidence": [0.5],
        "frame_offsets": [0, 1],
        "time_s": [1.0],
        "offsets": [0, 1],
    }
    with create_h5(tmp_path / "p.h5", Provenance("passes", "", "", {}, [])) as file:
        write_arrays(file, arrays | {"boxes_xyxy": [[1.0, 2, 3, 4]], "looked_share": 1.0})
    found = read_found_passes(tmp_path / "p.h5")
    (old,) = found.thrown
    assert (old.release_s, old.times_s, old.players_xyxy[0].tolist()) == (3, [1], [[1, 2, 3, 4]])
    assert found.near_misses == found.received == []


@pytest.mark.parametrize("lens", [Lens(0.37, 0.01), Lens(0.58, 0.01), Lens(0.46, 1.0)], ids=str)
def test_the_lens_and_the_heads_turn_come_from_the_footage(lens):
    size, camera = (400, 300), Camera()
    walls = cv2.resize(
        np.random.default_rng(0).integers(0, 255, (50, 100, 3), np.uint8), (1600, 800), interpolation=0
    )
    u, v = np.meshgrid(*(np.arange(side) - side / 2 for side in size))
    radius = np.hypot(u, v) + 1e-9
    angle = np.arctan(lens.bend * radius / (lens.focal * size[0])) / lens.bend
    right, down = np.arctan2(u / radius * np.sin(angle), np.cos(angle)), np.arcsin(v / radius * np.sin(angle))
    for step in range(8):
        maps = np.float32(np.stack([right + 0.3 * (step - 4), down], axis=-1) * 800 / np.pi + [800, 400])
        rotation = camera.rotation(Frame(0, cv2.remap(walls, maps, None, cv2.INTER_LINEAR), size))
    assert camera.lens.focal == pytest.approx(lens.focal, rel=0.07) and camera.lens.bend == lens.bend
    assert np.arcsin(rotation[0, 2]) == pytest.approx(-0.3, abs=0.02)


def test_a_ball_that_lies_still_or_stays_on_shorts_is_not_in_play():
    tracker = BallTracker()
    for step in range(10):
        player = np.array([100, 100, 140, 200]) + 12 * step * np.array([1, 0, 1, 0])
        shorts = [*np.add(player, [13, 55, -13, -31]), 0.9]
        flying = [600 - 30 * step, 50, 614 - 30 * step, 64, 0.5]
        balls = np.array([[500, 300, 514, 314, 0.9], shorts, flying])
        kept, in_play = tracker.follow(balls, {1: player}, np.eye(3), Lens(), (640, 360))
    assert in_play.tolist() == flying[:4] and kept[1:, 4].max() < 0.1


def test_the_near_ball_teaches_its_colour_unless_the_hall_shares_it():
    def picture(floor, x, radius):
        pixels = np.full((180, 320, 3), floor, np.uint8)
        cv2.circle(pixels, (40, 40), 6, (250, 250, 250), cv2.FILLED)  # a lamp
        return cv2.circle(pixels, (x, 120), radius, BALL, cv2.FILLED)

    colours = []
    for floor in ((190, 160, 120), BALL):
        learner = ColourLearner()
        for x in range(100, 200, 20):
            learner.learn(picture(floor, x, 30), np.array([[x - 30, 90, x + 30, 150, 0.99]]))
        colours.append(learner.colour)
    far = picture((190, 160, 120), 250, 5)
    np.testing.assert_allclose(colours[0].find(far)[:, :4], [[245, 115, 256, 126]], atol=1)
    lamp, ball = colours[0].rescored(far, np.array([[34, 34, 46, 46, 0.9], [245, 115, 256, 126, 0.9]]))[:, 4]
    assert lamp < 0.3 < ball and colours[1] is None


def blob_detector(pictures):
    """Red patches are people and green ones balls. It misses those under a 15th of the picture's height."""
    found = []
    for picture in pictures:
        parts = []
        for channel in (0, 1):
            x, y, w, h, _ = cv2.connectedComponentsWithStats(picture[..., channel].copy())[2][1:].T
            boxes = np.column_stack([x, y, x + w, y + h])[h > len(picture) / 15].astype(np.float32)
            parts += [boxes, np.ones(len(boxes), np.float32)]
        found.append(Detections(*parts))
    return found


@pytest.mark.parametrize(("tall_px", "expected"), [(40, 3), (150, 2)])
def test_tiles_find_who_is_too_small_but_only_where_everyone_is_far(tall_px, expected):
    boxes = [[100, 200, 115, 200 + tall_px], [800, 210, 815, 210 + tall_px], [130, 205, 138, 230]]
    picture = np.zeros((540, 960, 3), np.uint8)
    for x1, y1, x2, y2 in boxes:
        picture[y1:y2, x1:x2, 0] = 255
    (found,) = TiledDetector(blob_detector)([picture])
    assert sorted(found.boxes_xyxy.tolist()) == sorted(boxes[:expected])


def test_a_ball_too_small_for_the_whole_frame_is_followed_in_a_tile_until_it_is_lost():
    zoom, seen = Zoom(blob_detector), []
    for time_s, side_px in [(0, 14), (0.2, 60), (0.4, 14), (0.6, 14), (2.0, 14)]:
        pixels = np.zeros((360, 640, 3), np.uint8)
        pixels[170 : 170 + side_px, 450 : 450 + side_px, 1] = 255
        (whole,) = blob_detector([pixels])
        balls = np.column_stack([whole.balls_xyxy, whole.ball_scores])
        seen.append(
            zoom(Frame(time_s, pixels, (640, 360)), np.array([[440, 150, 470, 240]]), balls)[:, 2].tolist()
        )
    assert seen == [[], [510], [464], [464], []]


def test_the_benchmark_counts_tracks():
    frames = Scene(lambda time_s: chest(MATE), duration_s=3).tracks()
    mate, guard = frames[0].boxes_xyxy[1:]
    truth = {
        0.0: {"Red_1": mate, "Blue_2": guard, "Red_3": np.array([0, 0, 9, 9]), "Ball": frames[0].ball_xyxy},
        2.6: {"Red_1": mate, "Blue_2": frames[0].boxes_xyxy[0], "Referee": guard},
    }
    expected = {"players": 5, "found": 4, "pairs": 2, "same": 1, "kit": 3, "balls": 1, "ball": 1, "wrong": 1}
    assert track_marks(truth, frames) == expected | {"frames": 2}


def test_the_benchmark_counts_passes():
    box, other = np.array([0, 0, 10, 20]), np.array([30, 0, 40, 20])
    truth = [TruePass(5, box), TruePass(10, box), TruePass(15, None), TruePass(20, box)]
    found = [
        Pass(at, 1, [at - 2], [np.array([seen])])
        for at, seen in [(5, box), (10.4, other), (15, box), (30, box)]
    ]
    expected = {"true": 4, "found": 3, "boxed": 3, "listed": 2, "right": 1, "rows": 4, "true rows": 3}
    assert pass_marks(truth, found) == expected
