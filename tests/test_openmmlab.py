import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from mm_checkpoints import random_detector, random_keypoint_model, real_detr, stock_model
from PIL import Image

from models.checkpoints import read_checkpoint
from models.errors import UserError
from models.people.classes import find_classes
from models.people.openmmlab import compat, network
from models.people.openmmlab.catalogue import DETECTORS, KEYPOINT_MODELS
from models.people.openmmlab.detector import MMDetector
from models.people.openmmlab.keypoints import MMKeypoints
from models.people.openmmlab.openvino_features import OpenVinoFeatures

pytest.importorskip("mmpose", reason="needs the packages that `make install` brings")
pytestmark = pytest.mark.filterwarnings("ignore")

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]
BOXES = np.array([[20, 10, 120, 200], [150, 30, 230, 170], [-10, 100, 90, 260]], np.float32)


@pytest.fixture(scope="module")
def rtmdet(tmp_path_factory):
    return random_detector(tmp_path_factory.mktemp("mmdet"), max_boxes=100)


@pytest.fixture(scope="module")
def rtmpose(tmp_path_factory):
    return random_keypoint_model(tmp_path_factory.mktemp("mmpose"))


@pytest.fixture(scope="module")
def photo():
    from matplotlib.cbook import get_sample_data

    return Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).convert("RGB")


@pytest.fixture(scope="module")
def pictures(photo):
    # At full contrast random weights saturate, and boxes with tied scores come in any order.
    photo = photo.point(lambda value: 80 + value // 3)
    return [
        np.asarray(photo.rotate(turn, fillcolor="grey").resize(size))
        for turn, size in enumerate([(320, 240), (300, 400), (480, 270)])
    ]


@pytest.fixture(autouse=True)
def float32_convolutions():
    # TF32's rounding differs with the batch's size, and random weights magnify that.
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def edited(files, folder, config_text="", **meta):
    """A config that extends this one, and the same weights with other metadata."""
    config, checkpoint = folder / "edited.py", folder / "edited.pth"
    config.write_text(f"_base_ = {str(files[0])!r}\n{config_text}\n")
    torch.save({"state_dict": read_checkpoint(files[1])[0], "meta": meta}, checkpoint)
    return config, checkpoint


@pytest.mark.parametrize("device", DEVICES)
def test_detector_equals_inference_detector(rtmdet, pictures, device, monkeypatch):
    from mmdet.apis import inference_detector, init_detector

    monkeypatch.setattr(network, "PER_PASS_CPU", 2)
    model = stock_model(init_detector, rtmdet, device)
    for picture, found in zip(pictures, MMDetector(*rtmdet, device)(pictures), strict=True):
        expected = inference_detector(model, picture[..., ::-1].copy()).pred_instances.numpy()
        boxes = expected.bboxes.clip(0, picture.shape[1::-1] * 2)
        keep = (expected.scores >= 0.3) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        assert 2 <= keep.sum() < len(keep) and expected.scores.max() < 0.99
        np.testing.assert_allclose(found.boxes_xyxy, boxes[keep], atol=0.01)
        np.testing.assert_allclose(found.scores, expected.scores[keep], atol=1e-4)
        assert found.boxes_xyxy.dtype == found.scores.dtype == np.float32


@pytest.mark.parametrize("device", DEVICES)
def test_keypoints_equal_inference_topdown(rtmpose, pictures, device, monkeypatch):
    from mmpose.apis import inference_topdown, init_model

    monkeypatch.setattr(network, "PER_PASS_CPU", 4)
    model = stock_model(init_model, rtmpose, device)
    ours = MMKeypoints(*rtmpose, device)
    assert isinstance(ours._network.model.extract_feat, OpenVinoFeatures) == (device == "cpu")
    found = ours(pictures, [BOXES, BOXES[:0], BOXES])
    assert [points.shape for points in found] == [(3, 17, 3), (0, 17, 3), (3, 17, 3)]
    for row in (0, 2):
        samples = inference_topdown(model, pictures[row][..., ::-1].copy(), BOXES)
        for points, sample in zip(found[row], samples, strict=True):
            np.testing.assert_allclose(points[:, :2], sample.pred_instances.keypoints[0], atol=1e-3)
            np.testing.assert_allclose(points[:, 2], sample.pred_instances.keypoint_scores[0], atol=1e-4)
    assert np.abs(found[0] - found[2]).max() > 10, "the random weights must respond to the picture"
    assert ours([], []) == []
    assert ours(pictures[:1], [BOXES[:0]])[0].shape == (0, 17, 3)


def test_real_detr_weights_give_the_boxes_of_transformers(tmp_path, photo):
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    pair = np.hstack([photo.resize((272, 320)), photo.resize((208, 320))])  # neither library resizes this
    (found,) = MMDetector(*real_detr(tmp_path), "cpu")([pair])

    processor = AutoImageProcessor.from_pretrained("facebook/detr-resnet-50")
    model = AutoModelForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    with torch.no_grad():
        outputs = model(**processor(pair, do_resize=False, return_tensors="pt"))
    (expected,) = processor.post_process_object_detection(outputs, 0.7, [pair.shape[:2]])
    people = expected["labels"] == model.config.label2id["person"]
    scores, order = expected["scores"][people].sort(descending=True)
    assert len(scores) == 2
    boxes = expected["boxes"][people][order].numpy().clip(0, [480, 320, 480, 320])
    np.testing.assert_allclose(found.boxes_xyxy, boxes, atol=0.05)
    np.testing.assert_allclose(found.scores, scores, atol=1e-4)


def test_both_libraries_side_by_side_silent_and_offline(
    rtmdet, rtmpose, pictures, tmp_path, monkeypatch, capfd
):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: attempts.append(args))
    monkeypatch.setattr(socket.socket, "connect", lambda *args: attempts.append(args))
    # Without metadata, the class and the skeleton come from the configs. RTMPose's names a URL in init_cfg.
    find = MMDetector(*edited(rtmdet, tmp_path, "load_from = 'absent.pth'"), "cpu")
    pose = MMKeypoints(*edited(rtmpose, tmp_path), "cpu")
    (found,) = find(pictures[:1])
    assert pose(pictures[:1], [found.boxes_xyxy[:2]])[0].shape == (2, 17, 3)
    assert find([]) == []
    assert not attempts
    assert capfd.readouterr() == ("", "")


def test_nobody_is_invented(rtmdet, pictures, tmp_path):
    (found,) = MMDetector(*edited(rtmdet, tmp_path, "model = dict(test_cfg=dict(score_thr=1))"), "cpu")(
        pictures[:1]
    )
    assert found.boxes_xyxy.shape == (0, 4) and found.scores.shape == (0,)


def test_keypoints_are_mapped_by_name(rtmpose, pictures, tmp_path):
    skeleton = read_checkpoint(rtmpose[1])[1]["dataset_meta"]
    (plain,) = MMKeypoints(*rtmpose, "cpu")(pictures[:1], [BOXES[:1]])
    rows = skeleton["keypoint_name2id"]
    rows.update({name: 16 - row for name, row in rows.items()})
    (turned,) = MMKeypoints(*edited(rtmpose, tmp_path, dataset_meta=skeleton), "cpu")(
        pictures[:1], [BOXES[:1]]
    )
    np.testing.assert_array_equal(turned, plain[:, ::-1])

    rows["snout"] = rows.pop("nose")
    with pytest.raises(UserError, match="lacks nose"):
        MMKeypoints(*edited(rtmpose, tmp_path, dataset_meta=skeleton), "cpu")


@pytest.mark.parametrize(
    ("config_text", "meta", "message"),
    [
        ("", {"CLASSES": ("hand",)}, "hand.* is called person or player"),
        ("model = dict(bbox_head=dict(num_classes=2))", {}, "does not fit.*differ in size"),
        ("model = dict(type='Unheard')", {}, "edited.py: mmdet cannot build.*Unheard"),
    ],
)
def test_unusable_detectors(rtmdet, tmp_path, config_text, meta, message):
    with pytest.raises(UserError, match=message):
        MMDetector(*edited(rtmdet, tmp_path, config_text, **meta), "cpu")


def test_a_referee_is_no_candidate(rtmdet, pictures):
    detector = MMDetector(*rtmdet, "cpu")
    detector.classes = find_classes(["referee", "player"], rtmdet[1])
    found = SimpleNamespace(
        bboxes=BOXES[[0, 0, 1, 1]], scores=np.array([0.9, 0.6, 0.4, 0.8]), labels=np.array([0, 1, 0, 1])
    )
    np.testing.assert_allclose(detector._people(found, pictures[0]).scores, [0.8])


def test_wrong_files(rtmdet, rtmpose, tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    (tmp_path / "cut.pth").write_bytes(rtmdet[1].read_bytes()[:5000])
    for config, checkpoint, message in [
        (tmp_path / "none.py", rtmdet[1], "no such config"),
        (rtmdet[0], tmp_path / "none.pth", "no such checkpoint"),
        (rtmdet[0], tmp_path / "cut.pth", "damaged"),
        (rtmdet[0], tmp_path / "other.pth", "lacks .* weights"),
        (*rtmpose, "a config for mmpose"),
    ]:
        with pytest.raises(UserError, match=message):
            MMDetector(config, checkpoint, "cpu")


def test_checkpoint_with_a_training_log_and_numpy_1_arrays(tmp_path):
    from mmengine import ConfigDict, MessageHub

    hub = MessageHub("training")
    hub.update_scalar("loss", 0.5)
    meta = {
        "sigmas": np.ones(17, np.float32),
        "best": np.float64(0.7),
        "dataset_meta": ConfigDict(classes=["a"]),
    }
    content = {"state_dict": {"module.w": torch.ones(2)}, "meta": meta, "message_hub": hub.state_dict()}
    path = tmp_path / "epoch_1.pth"
    torch.save(content, path, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"numpy._core", b"numpy.core"))
    weights, found = read_checkpoint(path)
    assert (
        list(weights) == ["w"] and found["sigmas"].sum() == 17 and found["dataset_meta"] == {"classes": ["a"]}
    )


def test_checkpoint_with_other_objects_is_refused(tmp_path):
    torch.save({"state_dict": {}, "meta": {"work_dir": Path("runs")}}, tmp_path / "odd.pth")
    with pytest.raises(UserError, match=r"odd\.pth .* not safe to load"):
        read_checkpoint(tmp_path / "odd.pth")


def test_missing_library_names_the_cure(monkeypatch):
    monkeypatch.setitem(sys.modules, "mmdet.models", None)
    with pytest.raises(UserError, match=r"Cannot import mmdet.*--no-deps"):
        compat.import_library.__wrapped__("mmdet")


def test_missing_compiled_operator_names_the_cure():
    with pytest.raises(UserError, match=r"roi_align_forward.*full build"):
        compat._MmcvOperators("mmcv._ext").roi_align_forward()


def test_catalogue_needs_no_torch_and_agrees_with_mmpose():
    code = (
        "import sys; from models.people.openmmlab.catalogue import DETECTORS;"
        "DETECTORS['rtmdet-nano'].config_path(); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
    assert all(model.config_path().is_file() for model in (DETECTORS | KEYPOINT_MODELS).values())
    for model in KEYPOINT_MODELS.values():
        index = model.config_path().with_name("rtmpose_body8-coco.yml").read_text()
        entry = index.split(f"Config: {model.config_in_mmpose}")[1].split("Config:")[0]
        assert model.url in entry
