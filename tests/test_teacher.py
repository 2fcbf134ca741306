import itertools
import math

import numpy as np
import pytest
from footage import posed_frame

from models.evaluation.scoring import pick
from models.people.pairs import facing_from_pairs
from models.priors import centres_prior, location_prior
from models.settings import PAPER, Settings
from models.teacher import confidence_map, pseudo_ground_truth

SIZE = (32, 18)


def random_frame(rng, size=(640, 360)):
    n = rng.integers(0, 6)
    corners = rng.uniform(-0.1, 0.8, (n, 2))
    boxes = np.hstack([corners, corners + rng.uniform(0.05, 0.5, (n, 2))]) * np.tile(size, 2)
    return posed_frame(boxes, rng.uniform(0.3, 1, n), rng.integers(0, 9, n) / 8, size)


def naive_v(frame, values, combine=sum):
    """The paper's sum of V(B, v), pixel by pixel."""
    result = np.zeros(SIZE[::-1])
    for row, column in np.ndindex(result.shape):
        x, y = (column + 0.5) / SIZE[0] * frame.source_size[0], (row + 0.5) / SIZE[1] * frame.source_size[1]
        boxes = zip(frame.people.boxes_xyxy, values, strict=True)
        result[row, column] = combine(
            [0, *(v for (x1, y1, x2, y2), v in boxes if x1 <= x < x2 and y1 <= y < y2)]
        )
    return result


def naive_teacher(frame, prior, settings):
    combine = sum if settings.overlap == "sum" else max
    values = []
    for (_, y1, _, y2), facing in zip(frame.people.boxes_xyxy, frame.people.facing, strict=True):
        size = math.exp(-10 / ((y2 - y1) * 368 / frame.source_size[1]))
        values.append((size if settings.size_prior else 1) * (facing if settings.pose_prior else 1))
    location = prior * naive_v(frame, frame.people.scores, combine) if settings.location_prior else 1
    result = location * naive_v(frame, values, combine)
    return result / result.max() if result.any() else result


@pytest.mark.parametrize("overlap", ["sum", "max"])
def test_equals_the_formula_worked_pixel_by_pixel(overlap):
    rng = np.random.default_rng(0)
    frames = [random_frame(rng, size) for size in [(640, 360), (1080, 1920)] * 6]
    prior, count = location_prior(frames, SIZE)
    expected = np.mean([naive_v(frame, frame.people.scores) for frame in frames], axis=0)
    assert count == 12
    np.testing.assert_allclose(prior, expected, atol=1e-6)
    for location, size, pose in itertools.product([True, False], repeat=3):
        changes = {"overlap": overlap, "location_prior": location, "size_prior": size, "pose_prior": pose}
        settings = Settings(**PAPER | changes)
        for frame in frames:
            found = pseudo_ground_truth(frame, prior, settings)
            np.testing.assert_allclose(found, naive_teacher(frame, expected, settings), atol=1e-5)


def test_a_case_worked_by_hand():
    # Four cells in a row. A covers cells 0 and 1, B covers 1 and 2, and a second frame has one person in 1.
    frame = posed_frame([[0, 0, 200, 368], [100, 84, 300, 284]], [1, 0.5], [1, 0.5], (400, 368))
    prior, _ = location_prior([frame, posed_frame([[100, 0, 200, 368]], size=(400, 368))], (4, 1))
    np.testing.assert_allclose(prior, [[0.5, 1.25, 0.25, 0]])
    # A: exp(-10/368) = 0.97319. B: exp(-10/200) * 0.5 = 0.47561.
    # Cells: 0.5 * 1 * 0.97319, 1.25 * 1.5 * 1.44880, 0.25 * 0.5 * 0.47561 = 0.48660, 2.71651, 0.05945.
    found = pseudo_ground_truth(frame, prior, Settings(**PAPER))
    np.testing.assert_allclose(found, [[0.17913, 1, 0.02189, 0]], atol=1e-5)


def test_the_default_map_has_a_peak_on_each_player_by_their_share_of_the_best():
    # Cells are 4 px, so each box's centre is a cell's centre, and its edge is two sigmas from it.
    frame = posed_frame([[62, 102, 142, 262], [402, 102, 482, 262]], facing=[1, 0.8])
    found = pseudo_ground_truth(frame, np.ones((90, 160)), Settings())
    np.testing.assert_allclose(found[45, [25, 35, 110, 70]], [1, math.exp(-2), 0.8**4, 0], atol=1e-3)


def test_a_back_in_front_takes_nothing_from_the_player_behind_it():
    frame = posed_frame([[280, 100, 360, 300], [270, 90, 350, 310]], scores=[0.9, 1], facing=[1, 0.1])
    flat = Settings(teacher_map="boxes", size_prior=False)
    np.testing.assert_allclose(pseudo_ground_truth(frame, np.ones((90, 160)), flat)[50, [68, 80]], [1 / 9, 1])
    assert pick(pseudo_ground_truth(frame, np.ones((90, 160)), Settings()), frame) == 0


def test_the_default_prior_counts_each_player_once_however_big():
    # Centres at 0.25 and 0.75 with weights 1 and 3: a mean of 0.625, and a variance of 3/64.
    frames = [
        posed_frame([[0, 0, 320, 360]], [0.25]),
        posed_frame([[470, 0, 490, 50]], [0.75]),
        posed_frame([]),
    ]
    prior, count = centres_prior(frames, (4, 2))
    assert count == 3
    np.testing.assert_allclose(prior, [np.exp([-8 / 3, -2 / 3, 0, -2 / 3])] * 2)
    assert not centres_prior([posed_frame([])])[0].any()


def test_the_pose_network_as_it_comes_sums_confidences():
    frame = posed_frame([[0, 0, 320, 360], [160, 0, 480, 360]], scores=[0.5, 0.75])
    np.testing.assert_allclose(confidence_map(frame)[10, [20, 60, 100, 140]], [0.5, 1.25, 0.75, 0])


@pytest.mark.parametrize("settings", [Settings(), Settings(**PAPER)])
def test_nobody_or_only_backs_gives_zeros(settings):
    for frame in (posed_frame([]), posed_frame([[10, 10, 200, 300]], facing=[0])):
        assert (pseudo_ground_truth(frame, np.ones((9, 16)), settings) == 0).all()


def test_the_resolution_changes_no_pick():
    rng = np.random.default_rng(1)
    small = [random_frame(rng) for _ in range(200)]
    large = [
        posed_frame(f.people.boxes_xyxy * 4, f.people.scores, f.people.facing, (2560, 1440)) for f in small
    ]
    picks = []
    for frames in (small, large):
        prior, _ = location_prior(frames)
        picks.append([pick(pseudo_ground_truth(frame, prior, Settings()), frame) for frame in frames])
    assert picks[0] == picks[1] and len(set(picks[0])) > 3


def test_only_seen_pairs_count_for_facing():
    keypoints = np.zeros((2, 17, 3))
    keypoints[0, [5, 6]] = [[20, 0, 1], [10, 0, 1]]  # the right shoulder is on the picture's left
    keypoints[0, [11, 12]] = [[20, 0, 1], [10, 0, 1]]
    keypoints[0, [15, 16]] = [[10, 0, 1], [20, 0, 1]]
    keypoints[0, 1] = [20, 5, 1]  # an eye without its partner
    np.testing.assert_allclose(facing_from_pairs(keypoints), [2 / 3, 0.5])
