"""Each source of people, through the pipeline."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from footage import build, h5_files
from mm_checkpoints import random_detector, random_keypoint_model
from pose_exports import write_mmpose_demo, write_mmpose_inferencer, write_openpose

from models.boxes import iou
from models.errors import UserError
from models.people.blazepose_network import BlazePoseNetwork
from models.people.crops import Crops
from models.people.detector import QueryDetector
from models.people.hf_network import PersonNetwork
from models.people.pairs import facing_from_pairs
from models.people.runtime import ov
from models.people.torch_runtime import TorchNetwork, cut
from models.settings import Settings
from storage.core.downloads import blazepose_file, hub_folder
from storage.results.frames import read_frames
from storage.results.poses import read_poses
from tasks import networks

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.fixture(scope="module")
def pictures(finished_run):
    return [frame.pixels for frame in read_frames(h5_files(finished_run, "frames", "a.mp4")[0], [0, 3])]


@pytest.fixture(scope="module")
def own_poses(finished_run):
    return read_poses(h5_files(finished_run, "poses", "a.mp4")[0])


def poses_of(small_game, workdir, **flags):
    assert build("InferPoses", workdir, videos=small_game / "videos" / "a.mp4", **flags)
    return read_poses(h5_files(workdir, "poses")[0])


def stock_boxes(folder, picture, person, least):
    """By transformers' own processor, at the size that we use."""
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    model = transformers.AutoModelForObjectDetection.from_pretrained(folder)
    with torch.no_grad():
        outputs = model(**processor(picture, size={"height": 432, "width": 768}, return_tensors="pt"))
    (found,) = processor.post_process_object_detection(outputs, least, [picture.shape[:2]])
    return found["boxes"][found["labels"] == person].numpy().clip(0, [640, 360, 640, 360])


def test_both_runtimes_find_whom_transformers_finds(pictures):
    folder = hub_folder(Settings.detector)
    expected = stock_boxes(folder, pictures[0], person=1, least=0.97)
    by_torch = QueryDetector(TorchNetwork(PersonNetwork(folder), "cpu", None))
    assert len(expected) >= 2
    for detector, least_iou in [(by_torch, 0.95), (networks.detector(Settings(), "cpu", 2), 0.8)]:
        assert iou(expected, detector(pictures)[0].boxes_xyxy).max(axis=1).min() > least_iou


@pytest.mark.parametrize("device", DEVICES)
def test_blazepose_in_torch_equals_openvino(pictures, device):
    crops = Crops(
        pictures, [np.array([[140, 0, 500, 360]])] * len(pictures), [(256, 256)] * len(pictures), False
    )
    exact = ov.compile_model(blazepose_file(), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    found = TorchNetwork(BlazePoseNetwork(blazepose_file()), device, None)(crops)
    for crop, (landmarks,) in zip(next(cut(crops, torch.device(device))).cpu().numpy(), found, strict=True):
        np.testing.assert_allclose(
            landmarks, exact(crop[None].copy())["Identity"][0], atol=0.05 if device == "cpu" else 5
        )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("smooth", [True, False])
def test_crops_cut_by_torch_equal_those_cut_by_opencv(pictures, device, smooth):
    mixed = [pictures[0], pictures[0][::-1], pictures[0], pictures[0][:300, :500]]
    boxes = np.array([[0, 0, 500, 300], [200, 100, 260, 220], [100, 20, 400, 290]])
    windows = [boxes, boxes[1:], boxes[:0], boxes[:1] if smooth else boxes - 30.5]
    crops = Crops(mixed, windows, [(84, 168)] * 3 + [(100, 60)], smooth)
    found = [crop.cpu().numpy() for some in cut(crops, torch.device(device)) for crop in some]
    for ours, expected in zip(found, crops, strict=True):
        assert np.abs(ours - expected).mean() < (1.5 if smooth else 0.7 / 255)


def test_another_hugging_face_detector_by_folder(tmp_path, pictures, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.YolosConfig(
        **sizes, num_detection_tokens=3, id2label={0: "ball", 1: "hoop", 2: "Player"}
    )
    model = transformers.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data[2] = 5
    folder = tmp_path / "detector"
    model.save_pretrained(folder)
    transformers.YolosImageProcessor().save_pretrained(folder)
    (found,) = networks.detector(Settings(detector=str(folder)), "cpu", 1)(pictures[:1])
    np.testing.assert_allclose(
        found.boxes_xyxy, stock_boxes(folder, pictures[0], person=2, least=0.5), atol=4
    )
    assert len(found.scores) == 3

    (folder / "config.json").write_text((folder / "config.json").read_text().replace("Player", "cone"))
    with pytest.raises(UserError, match="none of this detector's classes"):
        networks.detector(Settings(detector=str(folder)), "cpu", 1)


def test_mmdet_and_mmpose_in_the_pipeline(small_game, tmp_path):
    (config, boxes), (_, points) = random_detector(tmp_path), random_keypoint_model(tmp_path)
    flags = {"detector": "mmdet", "mmdet_model": config, "mmdet_checkpoint": boxes, "keypoints": "mmpose"}
    frames = poses_of(
        small_game, tmp_path / "run", **flags, mmpose_model="rtmpose-t", mmpose_checkpoint=points
    )
    assert sum(len(frame.people) for frame in frames) > 3
    for people in (frame.people for frame in frames):
        assert ((people.scores >= 0.3) & (people.scores < 1)).all()
        np.testing.assert_array_equal(people.facing, facing_from_pairs(people.keypoints))
    with pytest.raises(UserError, match="name them with --mmdet-checkpoint"):
        build("InferPoses", tmp_path / "run", mmdet_checkpoint="none")


@pytest.mark.parametrize("form", ["openpose18", "openpose25", "inferencer", "demo"])
def test_poses_from_elsewhere_equal_our_own(small_game, own_poses, tmp_path, form):
    exported = {round(frame.time_s * 5): frame.people for frame in own_poses}
    if form.startswith("openpose"):
        write_openpose(tmp_path / "poses", "a", exported, int(form[-2:]))
    else:
        (write_mmpose_demo if form == "demo" else write_mmpose_inferencer)(tmp_path / "poses", "a", exported)
    imported = poses_of(small_game, tmp_path / "run", poses=tmp_path / "poses")
    assert sum(len(frame.people) for frame in imported) >= 0.9 * sum(len(frame.people) for frame in own_poses)
    for found, own in zip(imported, own_poses, strict=True):
        for keypoints, facing in zip(found.people.keypoints, found.people.facing, strict=True):
            same = np.abs(own.people.keypoints - keypoints).max(axis=(1, 2)) < 1e-3
            assert same.sum() == 1 and facing == facing_from_pairs(own.people.keypoints[same])[0]


def test_a_frame_that_the_tool_left_out_is_not_a_frame_with_nobody(small_game, own_poses, tmp_path):
    written = write_openpose(tmp_path / "poses", "a", {0: own_poses[0].people, 5: own_poses[0].people[:0]})
    frames = poses_of(small_game, tmp_path / "run", poses=tmp_path / "poses")
    assert [frame.processed for frame in frames] == [True, True, False, False, False, False]
    written[0].write_text(json.dumps({"people": []}))
    shutil.rmtree(tmp_path / "run" / "frames")
    assert build("InferPoses", tmp_path / "run") and len(h5_files(tmp_path / "run", "poses")) == 2
