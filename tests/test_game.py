import itertools
import math
from collections import Counter

import numpy as np
import pytest

from models.game import WEARER, film, play
from models.game.body import Capsules
from models.game.camera import Camera, head_camera
from models.game.render import draw_play, flatten, visible_box

SMALL = (160, 90)
# At the origin, looking along y, with a focal length of 100 px.
CAMERA = Camera(np.zeros(3), np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), 100.0, (200, 100))


@pytest.fixture(scope="module")
def games():
    return [play(seed, 180) for seed in range(4)]


def wearer_passes(game):
    return [event for event in game.events if event.kind == "wearer_pass"]


def bearing(game, time_s, player, other):
    """How far the other is from where the player's head points, in degrees."""
    players = game.at(time_s).players
    x, y = players[other, :2] - players[player, :2]
    return abs(math.degrees(math.remainder(math.atan2(y, x) - players[player, 5], math.tau)))


def spheres(*rows):
    """Each row is a centre, a radius and a colour. Row i belongs to player i + 1."""
    centres, radii, colours = (np.array(column, float) for column in zip(*rows, strict=True))
    owners = np.arange(len(rows)) + 1
    return flatten(Capsules(np.stack([centres] * 2, 1), np.stack([radii] * 2, 1), colours, owners), CAMERA)


def test_a_seed_fixes_the_pixels():
    first, again, other = (np.array([shot.pixels for shot in film(seed, 1)]) for seed in (3, 3, 4))
    assert first.shape == (5, 360, 640, 3) and first.dtype == np.uint8
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_frame_rate_and_length_do_not_change_the_game():
    slow, fast = list(film(1, 2, fps=5, size=SMALL)), list(film(1, 3, fps=15, size=SMALL))
    assert (len(slow), len(fast)) == (10, 45)
    for index, shot in enumerate(slow):
        assert np.array_equal(shot.pixels, fast[3 * index].pixels)


def test_every_kind_of_event_occurs_and_the_wearer_passes_every_six_seconds(games):
    counts = Counter(event.kind for game in games for event in game.events)
    assert set(counts) == {"wearer_pass", "pass_to_wearer", "other_pass", "shot", "dribble"}
    assert 5 < 4 * 180 / counts["wearer_pass"] < 7


def test_play_has_no_cuts_and_stays_on_the_court(games):
    for game in games:
        places = game.players[..., :2]
        assert np.linalg.norm(np.diff(places, axis=0), axis=-1).max() * 30 < 6  # m/s
        assert np.linalg.norm(np.diff(game.ball_xyz, axis=0), axis=-1).max() * 30 < 16
        assert np.degrees(abs(np.diff(game.players[..., 5], axis=0))).max() * 30 < 400
        assert (abs(places - (0, 7)) < 7.5).all() and game.ball_xyz[:, 2].min() > 0.1
        for one, other in itertools.combinations(range(places.shape[1]), 2):
            assert np.linalg.norm(places[:, one] - places[:, other], axis=1).min() > 0.3


def test_the_ball_does_what_the_events_say(games):
    for game in games:
        for event in game.events:
            if event.release_s > 178:
                continue
            step = round(event.release_s * 30)
            ball, players = game.ball_xyz[step : step + 45], game.players[step : step + 45]
            assert math.dist(ball[0, :2], players[0, event.player, :2]) < 0.9
            if event.kind == "dribble":
                assert ball[:15, 2].min() < 0.3
            elif event.kind == "shot":
                assert np.linalg.norm(ball - (0, 1.6, 3.05), axis=1).min() < 0.2
            else:
                assert np.linalg.norm(ball[:, :2] - players[:, event.receiver, :2], axis=1).min() < 0.6
                assert (event.player == WEARER) == (event.kind == "wearer_pass")
                assert (event.receiver == WEARER) == (event.kind == "pass_to_wearer")


def test_gaze_hints_at_the_receiver_without_giving_them_away(games):
    looked_at, faces = [], []
    for game in games:
        mates = range(1, game.players.shape[1] // 2)
        for event in wearer_passes(game):
            time_s = event.release_s - 2
            bearings = {mate: bearing(game, time_s, WEARER, mate) for mate in mates}
            looked_at.append(min(bearings, key=bearings.get) == event.receiver)
            faces.append(bearing(game, time_s, event.receiver, WEARER) < 60)
    assert 0.5 < np.mean(looked_at) < 0.9
    assert 0.6 < np.mean(faces) < 0.95


def test_labels_come_two_seconds_before_a_pass_and_hold_the_receiver():
    game, shots = play(2, 40), film(2, 40, size=SMALL)
    labels = {index / 5: shot.receiver_xyxy for index, shot in enumerate(shots) if shot.receiver_xyxy}
    assert len(labels) >= 3
    for time_s, (x1, y1, x2, y2) in labels.items():
        (event,) = (event for event in wearer_passes(game) if abs(event.release_s - 2 - time_s) < 0.101)
        moment = game.at(time_s)
        camera = head_camera(moment, SMALL, 90)
        x, y = camera.project(camera.view(np.array([*moment.players[event.receiver, :2], 1.2])))
        assert 0 <= x1 < x < x2 <= 160 and 0 <= y1 < y < y2 <= 90


def test_the_field_of_view_spans_the_width():
    moment = play(0, 1).at(0)
    camera = head_camera(moment, (640, 360), 60)
    right, _, ahead = camera.axes
    edge = camera.eye_xyz + math.sin(math.pi / 6) * right + math.cos(math.pi / 6) * ahead
    assert camera.project(camera.view(edge)) == pytest.approx((640, 180))


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_sphere_hides_the_further_in_either_order(order):
    flat = spheres(*[((0, 5, 0), 0.5, (200, 0, 0)), ((0, 10, 0), 3, (0, 0, 200))][::order])
    pixels = draw_play(np.zeros((100, 200, 4), np.uint8), flat, play(0, 1).at(0), CAMERA)
    red, blue = pixels[..., 0] > 50, pixels[..., 2] > 50
    assert red[50, 100] and not blue[50, 100] and blue[50, 120]
    assert red.sum() == pytest.approx(math.pi * 10**2, rel=0.15)


def test_only_a_player_who_is_mostly_in_view_gets_a_box():
    grey = (128, 128, 128)
    flat = spheres(
        ((0, 5, 0), 1, grey),
        ((0, 10, 0), 1, grey),  # behind the first
        ((0, 5, 2.25), 0.5, grey),  # a quarter above the frame
        ((0, 5, -2.75), 0.5, grey),  # three quarters below it
        ((0, -5, 0), 1, grey),  # behind the camera
    )
    boxes = [visible_box(flat, player, CAMERA) for player in range(1, 6)]
    assert boxes == [(80, 30, 120, 70), None, (90, 0, 110, 15), None, None]
