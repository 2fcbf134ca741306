"""From frames to passes, on a scene whose answers are known from geometry."""

import numpy as np
import pytest
from court_scene import FAR, GUARD, HANDS, MATE, RED, RELEASE_S, Scene, chest, thrown

from models.tracking.clothes import clothes, likeness
from models.tracking.passes import find_passes

TO_MATE = thrown(HANDS, chest(MATE), 0.55)


@pytest.mark.parametrize(("focal_px", "fisheye"), [(150, False), (290, False), (185, True)])
@pytest.mark.parametrize("catcher", [MATE, GUARD])
def test_a_pass_goes_to_whoever_is_at_the_balls_distance(catcher, focal_px, fisheye):
    scene = Scene(thrown(HANDS, chest(catcher), catcher[1] / 11), focal_px=focal_px, fisheye=fisheye)
    (found,) = scene.passes().thrown
    assert found.release_s == pytest.approx(RELEASE_S, abs=0.2)
    assert found.times_s[0] == pytest.approx(RELEASE_S - 2, abs=0.3)
    np.testing.assert_allclose(found.players_xyxy[0][0], 2 * scene.player_box(catcher, 0))


def test_a_bounce_pass():
    def ball_at(time_s):
        x, y, _ = thrown(HANDS, chest(MATE), 0.8)(time_s)
        return x, y, np.interp(time_s - RELEASE_S, [0, 0.5, 0.8], [HANDS[2], 0.12, 1.1])

    scene = Scene(ball_at)
    (found,) = scene.passes().thrown
    np.testing.assert_allclose(found.players_xyxy[0][0], 2 * scene.player_box(MATE, 0))


def test_the_catcher_is_followed_back_through_a_turn_of_the_head_despite_a_lamp():
    scene = Scene(TO_MATE, yaw_at=lambda time_s: np.interp(time_s, [1.6, 2.2], [-0.45, 0.15]), lamp=True)
    (found,) = scene.passes().thrown
    np.testing.assert_allclose(found.players_xyxy[0][0], 2 * scene.player_box(MATE, 1))
    red = clothes(np.full((50, 50, 3), RED, np.uint8), np.array([[10, 5, 25, 45]]))
    assert likeness(found.clothes[None], red) > 0.9


def test_nobody_is_followed_back_across_a_cut():
    def players_at(time_s):
        return [
            (x, y, tuple(255 - np.array(shirt)) if time_s < 2.3 else shirt)
            for x, y, shirt in (FAR, MATE, GUARD)
        ]

    (found,) = Scene(TO_MATE, players_at).passes().thrown
    assert found.times_s == []


@pytest.mark.parametrize(
    "ball_at",
    [
        thrown(HANDS, np.array([1.0, 6.0, 3.2]), 1.2),
        lambda time_s: thrown(HANDS, np.array([1.0, 6.0, 3.2]), 1.2)(time_s) * (1 if time_s < 3.9 else -1),
        thrown(chest(GUARD), chest(FAR), 0.5),
        thrown(chest(GUARD), chest(MATE), 0.4),
        lambda time_s: np.array([0.1, 1.2 + 0.5 * np.sin(9 * time_s), 1.0 - 0.2 * np.sin(9 * time_s)]),
    ],
    ids=[
        "a shot over the mate",
        "a shot lost from view",
        "between others",
        "away between others",
        "a dribble",
    ],
)
def test_what_is_not_the_wearers_pass(ball_at):
    found = Scene(ball_at).passes()
    assert found.thrown == [] and found.received == []


def test_a_pass_to_the_wearer_is_kept_apart_and_names_its_thrower():
    scene = Scene(thrown(chest(MATE), HANDS, 0.55))
    tracks = scene.tracks()
    found = find_passes(tracks)
    (received,) = found.received
    assert found.thrown == [] and received.release_s == pytest.approx(RELEASE_S, abs=0.2)
    np.testing.assert_allclose(
        tracks[0].boxes_xyxy[tracks[0].track == received.track], [2 * scene.player_box(MATE, 0)]
    )


def two_passes(duration_s):
    """The wearer holds the ball, passes at 11.05 s, gets it back, and passes again at 21.05 s."""
    return Scene(lambda time_s: HANDS if time_s < 8 else TO_MATE((time_s - 8) % 10), duration_s=duration_s)


def summary(passes):
    return [(each.release_s, each.confidence, each.known_s, each.track, each.times_s) for each in passes]


@pytest.fixture(scope="module")
def skipping():
    scene = two_passes(25)
    return scene, scene.tracks(lead_s=2)


def test_only_the_stretches_around_passes_are_tracked_and_no_frame_is_detected_twice(skipping):
    scene, tracks = skipping
    times_s = np.array([frame.time_s for frame in tracks])
    assert [round(each.release_s) for each in find_passes(tracks).thrown] == [11, 21]
    assert {9.0, 12.2, 19.0, 22.2} <= set(times_s) and not ((times_s > 13.5) & (times_s < 18)).any()
    assert len(set(scene.detected_s)) == len(scene.detected_s)


@pytest.mark.parametrize("end_s", [12.4, 13.6, 21.4])
def test_what_is_known_by_a_time_is_the_same_if_the_video_ends_then(skipping, end_s):
    _, whole = skipping
    cut = two_passes(end_s + 0.1).tracks(lead_s=2)
    known = [frame for frame in whole if frame.known_s <= end_s]
    for ours, theirs in zip(cut, known, strict=True):
        for name, value in vars(ours).items():
            np.testing.assert_array_equal(value, getattr(theirs, name))
    passes = [[each for each in find_passes(some).thrown if each.known_s <= end_s] for some in (cut, whole)]
    assert summary(passes[0]) == summary(passes[1]) and len(passes[0]) == (end_s > 13)
