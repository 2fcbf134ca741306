import cv2
import numpy as np
import pytest

from models.people.appearance import CROP_SIZE, FEATURES, Appearance, head
from models.people.candidates import Candidates
from models.people.facing import facing_from_appearance, keypoint_hints
from models.people.nms import nms
from models.people.wearer import is_wearer
from models.records import People

FRAME = np.full((360, 640, 3), 90, np.uint8)
ARM, PLAYER = [300, 150, 480, 360], [100, 100, 140, 220]


def boxes(*rows):
    return np.array(rows, np.float32).reshape(-1, 4)


def people(*rows):
    n = len(rows)
    return People(boxes(*rows), np.linspace(1, 0.9, n), np.zeros((n, 17, 3), np.float32), np.full(n, 0.25))


class BrightIsBody:
    """A network that the shipped head reads as a body for a bright crop, and as limbs for a dark one."""

    input_size = CROP_SIZE

    def __init__(self):
        self.crops = []

    def __call__(self, crops):
        crops = list(crops)
        self.crops += crops
        return [(np.sign(head("body")[:-1]) * (1 if crop.mean() > 100 else -1),) for crop in crops]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        pytest.param([[0, 0, 40, 100], [2, 3, 42, 101]], [True, False], id="repeat"),
        pytest.param([[0, 0, 40, 100], [0, 0, 40, 50]], [True, False], id="top half"),
        pytest.param([[0, 0, 40, 100], [18, 0, 58, 100]], [True, True], id="side by side"),
        pytest.param([[0, 0, 100, 200], [35, 0, 100, 150]], [True, True], id="close behind another"),
        pytest.param([[0, 0, 100, 300], [60, 20, 90, 100]], [True, True], id="far player behind a near one"),
        pytest.param([[0, 0, 40, 99], [80, 0, 120, 99], [0, 0, 122, 99]], [True, True, False], id="group"),
        pytest.param([[0, 0, 20, 50], [60, 0, 80, 50], [0, 0, 99, 300]], [True] * 3, id="two far, one near"),
        pytest.param([], [], id="nobody"),
    ],
)
def test_one_box_for_each_person(rows, expected):
    scores = np.linspace(1, 0.5, len(rows))
    assert nms(boxes(*rows), scores).tolist() == expected
    assert nms(boxes(*rows)[::-1], scores[::-1]).tolist() == expected[::-1]


@pytest.mark.parametrize(
    ("box", "body", "expected"),
    [
        pytest.param(ARM, 0.1, True, id="arm from below"),
        pytest.param(ARM, 0.9, False, id="near player cut off by the bottom edge"),
        pytest.param([250, 100, 380, 290], 0.1, False, id="blurred player in the middle"),
        pytest.param([570, 80, 640, 360], 0.1, False, id="player mostly beyond the side"),
        pytest.param([0, 0, 200, 150], 0.1, False, id="legs at the top"),
    ],
)
def test_the_wearer_needs_both_place_and_looks(box, body, expected):
    assert is_wearer(FRAME, boxes(box), np.array([body])).tolist() == [expected]
    assert is_wearer(FRAME[::2, ::2], boxes(box) / 2, np.array([body])).tolist() == [expected]


def test_a_fisheye_view_ends_at_its_rim():
    fisheye = cv2.circle(np.zeros((360, 360, 3), np.uint8), (180, 180), 185, (90, 90, 90), -1)
    arm = boxes([200, 200, 320, 310])
    assert is_wearer(fisheye, arm, np.array([0.1])).tolist() == [True]
    assert is_wearer(FRAME[:, :360], arm, np.array([0.1])).tolist() == [False]


def test_a_raised_hand_goes_with_its_arm():
    hand, arm = [480, 100, 640, 220], [480, 100, 640, 360]
    assert is_wearer(FRAME, boxes(hand, arm), np.array([0.1, 0.1])).tolist() == [True, True]
    assert is_wearer(FRAME, boxes(hand), np.array([0.1])).tolist() == [False]


@pytest.mark.parametrize(("by_looks", "crops"), [(False, 2), (True, 3)])
def test_candidates_look_only_where_needed(by_looks, crops):
    network, dark = BrightIsBody(), np.zeros((360, 640, 3), np.uint8)
    found = [people(ARM, PLAYER, PLAYER), People.nobody(), people(ARM)]
    kept = Candidates(Appearance(network), by_looks)([dark, dark, dark + 255], found)
    assert [some.boxes_xyxy.tolist() for some in kept] == [[PLAYER], [], [ARM]]
    assert len(network.crops) == crops
    assert (kept[0].facing[0] != 0.25) == by_looks


def test_boxes_that_are_empty_or_outside_still_get_a_crop():
    network = BrightIsBody()
    odd = boxes([-50, -50, 20, 20], [700, 400, 800, 500], [10, 10, 10, 10])
    [features] = Appearance(network)([np.zeros((360, 640, 3), np.uint8)], [odd])
    assert features.shape == (3, FEATURES)
    assert {crop.shape for crop in network.crops} == {(168, 84, 3)}


def test_keypoints_sway_facing_and_unseen_ones_do_not():
    keypoints = np.zeros((3, 17, 3), np.float32)
    keypoints[0, 5:7] = [[30, 20, 1], [10, 20, 1]]  # the left shoulder is on the picture's right: a front
    keypoints[1, 5] = [30, 20, 1]
    keypoints[2, 5:7] = [[10, 20, 1], [30, 20, 1]]
    same = boxes(*[[0, 0, 40, 100]] * 3)
    assert keypoint_hints(same, keypoints).tolist() == [[1, 0.5], [0.5, 0], [0, -0.5]]
    front, unknown, back = facing_from_appearance(np.zeros((3, FEATURES)), same, keypoints)
    assert 1 > front > unknown > back > 0
