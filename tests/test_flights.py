"""The reasoning over time, on a scene whose boxes are worked out from geometry with no renderer."""

import numpy as np
import pytest

from models.records import Detections, Frame
from models.tracking import catchers, coarse_scan
from models.tracking.tracks import Tracker
from models.tracking.zoom import Zoom

SIZE = (640, 360)
# Metres to the right and ahead, and a shirt. The guard stands nearly in line with the mate.
MATE, GUARD, FAR = (1.0, 6.0, (200, 40, 40)), (0.2, 3.0, (40, 40, 200)), (-3.0, 7.0, (40, 180, 40))
HANDS = np.array([0, 0.45, 1.45])
RELEASE_S = 3.05


def chest(player):
    return np.array([player[0], player[1] - 0.4, 1.3])


def thrown(start, end, flight_s):
    def place(time_s):
        part = np.clip((time_s - RELEASE_S) / flight_s, 0, 1)
        return start + (end - start) * part + [0, 0, 9.81 / 2 * flight_s**2 * part * (1 - part)]

    return place


def box(x, y, low_m, high_m, half_width_m, yaw, focal_px):
    right, ahead = x * np.cos(yaw) - y * np.sin(yaw), x * np.sin(yaw) + y * np.cos(yaw)
    corners = np.array([right - half_width_m, 1.68 - high_m, right + half_width_m, 1.68 - low_m])
    return (corners * focal_px / max(ahead, 0.01) + np.tile(SIZE, 2) / 2).clip(0, SIZE * 2)


def found_in(ball_at, yaw_at=lambda time_s: 0.0, focal_px=320, lamp=False, cut_s=None, duration_s=5.5):
    tracker, looks = Tracker(), []
    for time_s in np.arange(0, duration_s, 0.2):
        pixels, boxes, yaw = np.full((360, 640, 3), 128, np.uint8), [], yaw_at(time_s)
        for x, y, shirt in (FAR, MATE, GUARD):
            x1, y1, x2, y2 = corners = box(x, y, 0, 1.8, 0.25, yaw, focal_px)
            if x2 - x1 > 5:
                other_game = cut_s is not None and time_s < cut_s
                pixels[int(y1) : int(y2), int(x1) : int(x2)] = (
                    np.subtract(255, shirt) if other_game else shirt
                )
                boxes.append(corners)
        x, y, z = ball_at(time_s)
        balls = [box(x, y, z - 0.12, z + 0.12, 0.12, yaw, focal_px), *([[500, 300, 520, 320]] * lamp)]
        balls = np.array([each for each in balls if min(each[2] - each[0], each[3] - each[1]) > 3]).reshape(
            -1, 4
        )
        detections = Detections(
            np.reshape(boxes, (-1, 4)), np.ones(len(boxes)), balls, np.full(len(balls), 0.95)
        )
        looks.append(tracker.follow(Frame(round(time_s, 1), pixels, SIZE), detections))
    return list(catchers.passes(looks, (2, 2)))


@pytest.mark.parametrize("focal_px", [200, 320, 480])
@pytest.mark.parametrize("catcher", [MATE, GUARD])
def test_a_pass_goes_to_whoever_is_at_the_balls_distance(catcher, focal_px):
    (found,) = found_in(thrown(HANDS, chest(catcher), catcher[1] / 11), focal_px=focal_px)
    assert found.release_s == pytest.approx(RELEASE_S, abs=0.2)
    assert found.times_s[0] == pytest.approx(RELEASE_S - 2, abs=0.3)
    np.testing.assert_allclose(found.players_xyxy[0][0], 2 * box(*catcher[:2], 0, 1.8, 0.25, 0, focal_px))


def test_the_catcher_is_followed_back_through_a_turn_of_the_head_despite_a_lamp():
    def yaw_at(time_s):
        return np.interp(time_s, [1.6, 2.2], [-0.45, 0.15])

    (found,) = found_in(thrown(HANDS, chest(MATE), 0.55), yaw_at, lamp=True)
    np.testing.assert_allclose(found.players_xyxy[0][0], 2 * box(*MATE[:2], 0, 1.8, 0.25, -0.45, 320))


def test_nobody_is_followed_back_across_a_cut():
    (found,) = found_in(thrown(HANDS, chest(MATE), 0.55), cut_s=2.3)
    assert found.times_s == []


@pytest.mark.parametrize("max_looks", [15, 17, 22])
def test_a_long_shot_is_taken_in_parts_and_no_pass_is_lost_or_doubled(monkeypatch, max_looks):
    ball_at = thrown(HANDS, chest(MATE), 0.55)
    whole = found_in(lambda time_s: ball_at(time_s % 5), duration_s=30)
    monkeypatch.setattr(catchers, "MAX_LOOKS", 50 + max_looks)
    parts = found_in(lambda time_s: ball_at(time_s % 5), duration_s=30)
    assert len(whole) == 6 and [each.times_s for each in parts] == [each.times_s for each in whole]


@pytest.mark.parametrize(
    "ball_at",
    [
        thrown(HANDS, np.array([1.0, 6.0, 3.2]), 1.2),
        thrown(chest(MATE), HANDS, 0.55),
        thrown(chest(GUARD), chest(FAR), 0.5),
        thrown(chest(GUARD), chest(MATE), 0.4),
        lambda time_s: np.array([0.1, 1.2 + 0.5 * np.sin(9 * time_s), 0.9 - 0.2 * np.sin(9 * time_s)]),
    ],
    ids=["a shot over the mate", "to the wearer", "between others", "away between others", "a dribble"],
)
def test_what_is_not_the_wearers_pass(ball_at):
    assert found_in(ball_at) == []


def test_a_ball_too_small_for_the_whole_frame_is_found_in_a_zoom_while_it_may_be_a_pass():
    def detector(pictures):
        """It sees a white square that spans over a fortieth of the picture."""
        found = []
        for picture in pictures:
            y, x = np.nonzero(picture[..., 0])
            large = len(x) and np.ptp(x) > picture.shape[1] / 40
            balls = np.array([[x.min(), y.min(), x.max() + 1, y.max() + 1]] if large else np.empty((0, 4)))
            found.append(Detections(np.array([[440, 150, 470, 240]]), np.ones(1), balls, np.ones(len(balls))))
        return found

    frames = [Frame(index / 5, np.zeros((360, 640, 3), np.uint8), SIZE) for index in range(10)]
    for frame, side_px in zip(frames, [12, 60, *[12] * 8], strict=True):
        frame.pixels[170 : 170 + side_px, 450 : 450 + side_px] = 255
    seen, zoom = list(zip(frames, detector([frame.pixels for frame in frames]), strict=True)), Zoom(detector)
    balls = [found.balls_xyxy.tolist() for _, found in zoom(seen[:3]) + zoom(seen[3:])]
    assert balls == [[], [[450, 170, 510, 230]], *[[[450, 170, 462, 182]]] * 6, [], []]


def test_the_first_look_skips_an_empty_hall_and_others_play():
    empty, theirs, unknown = (False, False, False), (True, True, True), (True, False, False)
    glances = [empty] * 20 + [theirs] * 10 + [unknown] + [theirs] * 10 + [unknown] * 30
    times_s = np.arange(0, 70, 0.2)
    wanted = coarse_scan.worth_a_look(range(len(glances)), glances, times_s)
    assert wanted[(times_s > 26.2) & (times_s < 32.3)].all()
    assert not wanted[
        (times_s < 14) | (abs(times_s - 24) < 2) | (abs(times_s - 35) < 2) | (times_s > 47)
    ].any()
