"""Every line that only a GPU reaches, on fake tensors. tests/test_gpu.py checks the values on a real one."""

import numpy as np
import pytest
import torch
from fake_cuda import fake_cuda
from footage import build
from mm_checkpoints import random_detector, random_keypoint_model
from on_device import batch_of, game_pictures, new_trainer

from models.errors import UserError
from models.people.crops import Crops
from models.people.openmmlab.detector import MMDetector
from models.people.openmmlab.keypoints import MMKeypoints
from models.people.torch_runtime import TorchNetwork
from models.settings import Settings
from tasks import networks
from tasks.core import scheduling, stage

pytestmark = pytest.mark.filterwarnings("ignore")

GPU = "cuda:1"  # so that whatever takes the first by default is caught
BOXES = np.array([[20, 10, 120, 200], [150, 30, 230, 170]], np.float32)


@pytest.fixture(scope="module")
def pictures():
    return game_pictures(2)


@pytest.fixture
def cuda():
    with fake_cuda() as mode:
        yield mode


def test_the_fake_refuses_what_a_gpu_would(cuda):
    there = torch.ones(2, 2).to(GPU)
    for mistake in (
        lambda: there + torch.ones(2, 2),
        lambda: there + there.to("cuda:0"),
        lambda: torch.conv2d(there[None], there[None, None].half()),
        lambda: there.numpy(),
    ):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()


def test_boxes_keypoints_and_facing(cuda, pictures):
    found = networks.people_finder(Settings(), GPU, 1)(pictures)
    assert len(found) == 2 and all(len(people) for people in found)
    assert cuda.convolutions == {(GPU, torch.float16)}


def test_nan_is_an_error_and_not_an_empty_frame(pictures):
    class Overflowing(torch.nn.Module):
        def forward(self, crops):
            return ((crops.half() * 1000).softmax(-1),)

    crops = Crops(pictures[:1], [np.array([[0, 0, 640, 360]])], [(8, 8)], smooth=True)
    with pytest.raises(UserError, match=r"Overflowing gave NaN.*--device cpu"):
        TorchNetwork(Overflowing(), "cpu", None)(crops)


def test_mmdet_and_mmpose(pictures, tmp_path):
    boxes_files, points_files = random_detector(tmp_path), random_keypoint_model(tmp_path)
    with fake_cuda() as cuda:
        assert len(MMDetector(*boxes_files, GPU)(pictures)) == 2
        keypoints = MMKeypoints(*points_files, GPU)(pictures, [BOXES, BOXES[:1]])
    assert [each.shape for each in keypoints] == [(2, 17, 3), (1, 17, 3)]
    assert cuda.convolutions == {(GPU, torch.float32)}


def test_the_stages_that_train_and_score(project, monkeypatch):
    for module in (scheduling, stage):
        monkeypatch.setattr(module, "devices", lambda wanted: [GPU])
    with fake_cuda() as cuda:
        assert build("ScoreTest", project / "run", steps=1)
    assert cuda.convolutions == {(GPU, torch.bfloat16), (GPU, torch.float32)}  # training, and scoring


def test_fine_tuning_and_resuming_on_a_gpu_without_bfloat16(cuda, pictures):
    trainer, batch = new_trainer("resnet", "cuda:0"), batch_of(pictures)
    trainer.step(batch)
    assert cuda.waits == 1
    trainer.resume(trainer.state())
    trainer.step(batch)
    assert len(trainer.losses) == 2 and cuda.convolutions == {("cuda:0", torch.float32)}
