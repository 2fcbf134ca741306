import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from models.errors import UserError
from models.records import People
from storage.pose_import.coco_keypoints import read_labelled_photos

benchmark = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "people.py")))
BOX = [10, 10, 50, 110]


def people(*rows, facing=0.5):
    n = len(rows)
    return People(np.array(rows).reshape(n, 4), np.ones(n), np.zeros((n, 17, 3)), np.full(n, facing))


@pytest.fixture
def annotations(tmp_path):
    """One photo that is there and one that is not; in the first a front, a crowd, and an unposed person."""
    (tmp_path / "val").mkdir()
    cv2.imwrite(str(tmp_path / "val" / "a.png"), np.full((120, 200, 3), (255, 0, 0), np.uint8))
    front = [30, 20, 2] + [40, 30, 2, 20, 30, 2] * 8
    content = {
        "images": [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "absent.png"}],
        "annotations": [
            {"image_id": 1, "bbox": [10, 10, 40, 100], "keypoints": front},
            {"image_id": 1, "bbox": [0, 0, 200, 50], "keypoints": [0] * 51, "iscrowd": 1},
            {"image_id": 1, "bbox": [150, 10, 5, 10], "keypoints": [0] * 51},
            {"image_id": 2, "bbox": [10, 10, 40, 100], "keypoints": front},
        ],
    }
    path = tmp_path / "people.json"
    path.write_text(json.dumps(content))
    return path


def test_coco_people_are_read_once_with_corner_boxes(annotations):
    [photo] = read_labelled_photos([annotations, annotations], annotations.parent)
    assert photo.boxes_xyxy.tolist() == [BOX, [150, 10, 155, 20]]
    assert photo.pixels()[0, 0].tolist() == [0, 0, 255]


def test_wrong_paths_and_other_json_are_named(annotations, tmp_path):
    with pytest.raises(UserError, match="elsewhere holds no photo"):
        read_labelled_photos([annotations], tmp_path / "elsewhere")
    annotations.write_text("[]")
    with pytest.raises(UserError, match=r"people\.json: cannot read it"):
        read_labelled_photos([annotations], tmp_path)


def test_a_dropped_person_is_a_miss_and_an_undecided_facing_is_wrong(annotations):
    [photo] = read_labelled_photos([annotations], annotations.parent)
    dropped = benchmark.photo_outcomes(photo, people(BOX), people())
    assert dropped == [("recall", False), ("recall before any box is dropped", True)]
    kept = dict(benchmark.photo_outcomes(photo, people(BOX), people(BOX, facing=0.9)))
    assert kept["fronts right by looks"] and not kept["fronts right by pairs"]


def test_one_box_does_not_find_two_people():
    assert benchmark.matches(np.array([BOX, [12, 10, 52, 110]]), np.array([BOX])) == {0: 0}


def test_an_undetected_arm_does_not_count_as_dropped():
    arm, unseen = [100, 200, 200, 360], [400, 200, 500, 360]
    labels, boxes = ["wearer", "wearer", "other"], np.array([arm, unseen, BOX])
    outcomes = benchmark.frame_outcomes(labels, boxes, people(arm, BOX), people(BOX))
    assert outcomes[3:] == [("other people kept", True), ("wearer's boxes dropped", True)]


def test_real_networks_find_real_people_and_their_facing(shared_data):
    folder = shared_data / "coco_people"
    finder, outcomes = benchmark.default_finder(), []
    for photo in read_labelled_photos([folder / "annotations.json"], folder)[:20]:
        [kept] = finder([photo.pixels()])
        outcomes += benchmark.photo_outcomes(photo, kept, kept)
    for line, least in {"recall": 0.85, "fronts right by looks": 0.85, "backs right by looks": 0.7}.items():
        assert np.mean([hit for name, hit in outcomes if name == line]) >= least, line
