from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from pose_exports import (
    COCO_META,
    mmpose_instances,
    openpose_content,
    write_json,
    write_mmpose_demo,
    write_mmpose_inferencer,
    write_openpose,
)

from models.errors import UserError
from models.people.pairs import facing_from_pairs
from models.records import People
from storage.pose_import.files import find_pose_files
from storage.pose_import.frames import read_pose_json

SIZE = (640, 360)
WRITERS = [partial(write_openpose, parts=18), write_openpose, write_mmpose_inferencer, write_mmpose_demo]


def some_people(seed=0, count=2):
    keypoints = np.random.default_rng(seed).uniform([100, 50, 0.1], [500, 300, 1], (count, 17, 3))
    keypoints[:, 3] = 0
    boxes = np.tile([90, 40, 510, 310], (count, 1))
    columns = boxes, np.linspace(0.9, 0.6, count), keypoints, np.full(count, 0.5)
    return People(*(column.astype(np.float32) for column in columns))


def read_picture(folder, content, name="shot.json"):
    return read_pose_json([write_json(folder / name, content)], [0], SIZE)[0]


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_gives_the_same_keypoints(tmp_path, write):
    frames = {1: some_people(1), 2: People.nobody(), 12: some_people(2, 3)}
    write(tmp_path / "a", "clip", frames)
    files = find_pose_files(tmp_path, ["a/clip.mp4"])["a/clip.mp4"]
    last, skipped, first, empty, beyond = read_pose_json(files, [12, 0, 1, 2, 13], SIZE)
    assert skipped is None and beyond is None and len(empty) == 0
    for found, written in ((first, frames[1]), (last, frames[12])):
        np.testing.assert_array_equal(found.keypoints, written.keypoints)
        assert found.boxes_xyxy.dtype == found.scores.dtype == found.keypoints.dtype == np.float32
        assert (found.facing == 0.5).all()


@pytest.mark.parametrize("write", WRITERS)
def test_a_point_at_the_origin_is_unseen_whatever_its_score(tmp_path, write):
    people = some_people()
    people.keypoints[:, 3, 2] = 0.4
    people.keypoints[:, 4, 0] = np.nan
    (found,) = read_pose_json(write(tmp_path, "clip", {0: people}), [0], SIZE)
    assert not found.keypoints[:, 3:5].any()
    assert found.boxes_xyxy.min() > 0


def test_only_the_frames_asked_for_are_opened(tmp_path):
    files = write_openpose(tmp_path, "clip", {0: some_people(), 1: some_people()})
    files[0].write_text("{")
    assert len(read_pose_json(files, [1], SIZE)[0]) == 2


def test_openpose_boxes_are_the_padded_extent(tmp_path):
    people = some_people()
    people.keypoints[:] = 0  # the second person stays without any point
    people.keypoints[0, [0, 15]] = [[200, 100, 0.9], [220, 200, 0.5]]
    found = read_picture(tmp_path, openpose_content(people), "val_000000000192_keypoints.json")
    np.testing.assert_allclose(found.boxes_xyxy, [[192, 90, 228, 208]])
    np.testing.assert_allclose(found.scores, [0.7])


@pytest.mark.parametrize("lowest", [0, -1])
def test_normalised_coordinates(tmp_path, lowest):
    people = some_people()
    keypoints = people.keypoints.copy()
    keypoints[..., :2] = keypoints[..., :2] / SIZE * (1 - lowest) + lowest
    found = read_picture(tmp_path, openpose_content(replace(people, keypoints=keypoints)))
    np.testing.assert_allclose(found.keypoints, people.keypoints, atol=1e-3)


@pytest.mark.parametrize("lowest", [0, -1])
@pytest.mark.parametrize("size", [(640, 360), (520, 900)])
def test_coordinates_normalised_by_the_longer_side_are_refused(tmp_path, lowest, size):
    people = some_people()
    people.keypoints[..., :2] = people.keypoints[..., :2] / max(size) * (1 - lowest) + lowest
    files = write_openpose(tmp_path, "clip", {0: people, 1: People.nobody()})
    with pytest.raises(UserError, match=r"keypoints\.json has normalised .* --keypoint_scale 0"):
        read_pose_json(files, [0, 1], size)


@pytest.mark.parametrize("wrap", [list, lambda found: {"meta_info": COCO_META, "instance_info": found}])
def test_mmpose_pictures_keep_boxes_and_scores(tmp_path, wrap):
    people = some_people()
    instances = mmpose_instances(people)
    instances[0]["bbox_score"] = {"__ndarray__": 0.9, "dtype": "float32", "shape": []}
    found = read_picture(tmp_path, wrap(instances))
    np.testing.assert_array_equal(found.boxes_xyxy, people.boxes_xyxy)
    np.testing.assert_array_equal(found.scores, people.scores)
    assert len(read_picture(tmp_path, wrap([]))) == 0


def test_the_whole_picture_person_that_mmpose_invents_is_dropped(tmp_path):
    (instance,) = mmpose_instances(some_people(count=1))
    assert len(read_picture(tmp_path, [{**instance, "bbox": [[0, 0, *SIZE]], "bbox_score": 1.0}])) == 0
    assert len(read_picture(tmp_path, [{**instance, "bbox_score": 1.0}])) == 1


def test_mmpose_keypoints_are_mapped_by_name_and_need_no_box(tmp_path):
    people = some_people()
    instances = mmpose_instances(replace(people, keypoints=people.keypoints[:, ::-1]))
    bare = [{key: one[key] for key in ("keypoints", "keypoint_scores")} for one in instances]
    rows = {name: 16 - row for name, row in COCO_META["keypoint_name2id"].items()}
    found = read_picture(tmp_path, {"meta_info": {"keypoint_name2id": rows}, "instance_info": bare})
    np.testing.assert_array_equal(found.keypoints, people.keypoints)


def skeleton(count):
    return [{"keypoints": [[5, 5]] * count, "keypoint_scores": [1] * count}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"people": [{"pose_keypoints_2d": [1] * 45}]}, "15 parts"),
        ({"people": [{"pose_keypoints_2d": [], "pose_keypoints_3d": [1] * 100}]}, "without 2D"),
        ({"people": [{"pose_keypoints_2d": [900, 50, 1] * 18}]}, "outside the 640x360 frame"),
        (skeleton(21), "unknown skeleton of 21"),
        ({"meta_info": {"keypoint_name2id": {"nose": 0}}, "instance_info": skeleton(17)}, "without left_eye"),
        ({"instance_info": [{"frame_id": 0, "instances": []}]}, "counts from 1"),
        ({"annotations": []}, "not laid out"),
        ([{"keypoints": [1, 2, 3]}], "not laid out"),
        (None, "not laid out"),
    ],
)
def test_refusals_name_the_file(tmp_path, content, message):
    with pytest.raises(UserError, match=rf"shot\.json .*{message}"):
        read_picture(tmp_path, content)


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_cut_short_is_named(tmp_path, write):
    (path,) = write(tmp_path, "clip", {0: some_people()})
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UserError, match=f"{path.name} is not valid JSON"):
        read_pose_json([path], [0, 1], SIZE)


@pytest.mark.parametrize(
    ("name", "count", "left_shoulder", "toward_camera"),
    [
        ("openpose/coco18_v1.0_two_people.json", 2, (406.876, 200.91), False),
        ("openpose/body25_v1.3_face_hands.json", 1, (790.031, 368.809), True),
        ("openpose/body25_frame0.json", 1, (699.916, 263.053), True),
        ("mmpose/inferencer_000000197388.json", 5, (339.2035, 144.7739), True),
    ],
)
def test_real_exports(shared_data, name, count, left_shoulder, toward_camera):
    (people,) = read_pose_json([shared_data / "tool_exports" / name], [0], (1280, 720))
    assert len(people) == count
    np.testing.assert_allclose(people.keypoints[0, 5, :2], left_shoulder, atol=1e-3)
    assert (facing_from_pairs(people.keypoints)[0] > 0.5) == toward_camera


def test_a_real_3d_export_is_refused(shared_data):
    with pytest.raises(UserError, match=r"demo_video_results\.json holds 3D poses"):
        read_pose_json([shared_data / "tool_exports/mmpose/demo_video_results.json"], [0], SIZE)


@pytest.mark.parametrize("write", WRITERS[1:3])
def test_a_frame_with_too_many_people_is_refused(tmp_path, write):
    files = write(tmp_path, "clip", {0: some_people(count=1001)})
    with pytest.raises(UserError, match="over the limit of 1000"):
        read_pose_json(files, [0], SIZE)
