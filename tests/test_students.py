"""The students' networks and their training, against libraries and sums worked by hand."""

import math
from dataclasses import asdict, replace

import numpy as np
import pytest
import timm
import torch
import transformers
from footage import posed_frame

from models.errors import UserError
from models.game import film
from models.records import Batch, Provenance
from models.settings import DINO, GROWN_RESNET101, PAPER, RESNET50, Settings
from models.student import dino
from models.student.config import RANGES_FILE
from models.student.openvino_runtime import OpenVinoStudent
from models.student.schedule import input_size, schedule_for
from models.student.torch_runtime import has_fast_bfloat16, score
from models.student.training import Trainer, players_loss
from models.teacher import receiver_map
from storage.core.downloads import backbone_name, hub_folder
from storage.core.tensors import read_pretrained, write_tensors
from storage.results.examples import Examples
from tasks.core.devices import Machine
from tasks.student.loading import load_student
from tasks.student.starting import starting_student

PICTURE = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8)


@torch.no_grad()
def test_the_default_backbone_equals_transformers():
    pixels = torch.randn(1, 3, 252, 448, generator=torch.Generator().manual_seed(0))
    stock = transformers.Dinov2Model.from_pretrained(hub_folder(DINO))
    expected = stock.layernorm(stock(pixels, output_hidden_states=True).hidden_states[dino.BLOCKS])[:, 1:]
    (found,) = starting_student(Settings()).backbone(pixels)
    np.testing.assert_allclose(found.flatten(2).transpose(1, 2), expected, atol=2e-3)


@torch.no_grad()
def test_the_default_backbone_in_bfloat16_stays_near_float32():
    student, pictures = starting_student(Settings()), torch.tensor(np.stack([PICTURE, PICTURE[::-1]]))
    (expected,) = student.features(pictures)
    with torch.autocast("cpu", torch.bfloat16):
        (found,) = student.features(pictures)
    assert (found - expected).norm() < 0.04 * expected.norm()


@torch.no_grad()
def test_the_grown_resnet101_starts_as_resnet50():
    grown = starting_student(Settings(student="fcn", backbone=GROWN_RESNET101)).backbone.eval()
    stock = timm.create_model("resnet50", output_stride=16).eval()
    stock.load_state_dict(
        {
            k: torch.tensor(v)
            for k, v in read_pretrained(hub_folder(backbone_name(RESNET50)) / "model.safetensors").items()
        }
    )
    pixels = torch.randn(1, 3, 64, 64)
    assert len(grown.layer3) == 23
    np.testing.assert_allclose(grown(pixels)[-1], stock.forward_features(pixels), atol=1e-4)


def openpose_layers():
    """The published network's convolutions in order: name, inputs, outputs and kernel."""
    names = ["1_1", "1_2", "2_1", "2_2", "3_1", "3_2", "3_3", "3_4", "4_1", "4_2", "4_3_CPM", "4_4_CPM"]
    widths = [3, 64, 64, 128, 128, 256, 256, 256, 256, 512, 512, 256, 128]
    layers = [(f"conv{name}", widths[i], widths[i + 1], 3) for i, name in enumerate(names)]
    for branch, maps in (("L1", 38), ("L2", 19)):
        first = [(128, 128, 3)] * 3 + [(128, 512, 1), (512, maps, 1)]
        later = [(185, 128, 7)] + [(128, 128, 7)] * 4 + [(128, 128, 1), (128, maps, 1)]
        layers += [(f"conv5_{i}_CPM_{branch}", *shape) for i, shape in enumerate(first, 1)]
        layers += [
            (f"Mconv{i}_stage{s}_{branch}", *shape) for s in range(2, 7) for i, shape in enumerate(later, 1)
        ]
    return layers


@torch.no_grad()
def test_the_pose_network_takes_the_ports_file_and_computes_as_published(tmp_path):
    torch.manual_seed(0)
    weights = {}
    for name, inputs, outputs, kernel in openpose_layers():
        weights[f"{name}.weight"] = (
            torch.randn(outputs, inputs, kernel, kernel) * (2 / inputs) ** 0.5 / kernel
        )
        weights[f"{name}.bias"] = torch.randn(outputs) / 100
    assert sum(each.numel() for each in weights.values()) == 52_311_446
    torch.save(weights, tmp_path / "body.pth", _use_new_zipfile_serialization=False)
    settings = Settings(**PAPER, pose_weights=str(tmp_path / "body.pth"))

    def through(values, names):
        for name in names:
            kernel = weights[f"{name}.weight"]
            values = torch.conv2d(values, kernel, weights[f"{name}.bias"], padding="same")
            values = values if len(kernel) in (19, 38) else values.relu()
            values = torch.max_pool2d(values, 2) if name in ("conv1_2", "conv2_2", "conv3_4") else values
        return values

    names = [name for name, *_ in openpose_layers()]
    picture = np.random.default_rng(0).integers(0, 256, (*input_size(settings)[::-1], 3), np.uint8)
    values = features = through(
        torch.tensor(picture[None, ..., ::-1] / 256 - 0.5).float().permute(0, 3, 1, 2), names[:12]
    )
    for stage in ("CPM", "stage2", "stage3", "stage4", "stage5"):
        branches = [through(values, [n for n in names if f"{stage}_{side}" in n]) for side in ("L1", "L2")]
        values = torch.cat([*branches, features], dim=1)
    expected = through(values, [f"Mconv{i}_stage6_L2" for i in range(1, 7)])[0].mean(dim=0)
    (found,) = score(starting_student(settings), [picture])
    np.testing.assert_allclose(found.activations, expected, atol=1e-4)

    torch.save({"conv1_1.weight": weights["conv1_1.weight"]}, tmp_path / "body.pth")
    with pytest.raises(UserError, match=r"body\.pth does not hold the six-stage"):
        starting_student(settings)


def test_the_papers_schedule_and_first_step():
    full = schedule_for(401, Settings(**PAPER, schedule="full"))
    assert (full.steps, full.batch_size, full.finetune) == (5000, 15, True)
    settings = Settings(optimiser="sgd", loss="pixels")
    trainer = Trainer(starting_student(settings), schedule_for(1, settings), "cpu")
    last = trainer.student.decoder.last[0]
    last.weight.data.zero_()
    trainer.step(Batch(np.stack([PICTURE] * 2), np.ones((2, 90, 160), np.float32), []))
    # Every logit is -4, so the summed loss has this gradient in the four biases together.
    gradient = 2 * 90 * 160 * (1 / (1 + math.exp(4)) - 1) + 5e-4 * -16
    assert last.bias.sum().item() + 16 == pytest.approx(-1e-7 * gradient, rel=0.02)


def test_the_players_loss_by_hand():
    boxes = np.array([[0.1, 0.2, 0.2, 0.8], [0.7, 0.45, 0.72, 0.55]])
    wanted = receiver_map(posed_frame(boxes[::-1] * [640, 360, 640, 360]))
    heat = torch.full((2, 90, 160), 0.1)
    heat[:, :, 80:] = 0.3
    # The small player has 3/4 of the student's scores. Alone in a frame, they have all.
    found = players_loss(heat.logit(), torch.tensor(np.stack([wanted] * 2)), [boxes, boxes[1:]])
    assert found.item() == pytest.approx(-math.log(0.75) / 2, abs=1e-4)


def test_mirroring_turns_the_input_the_map_and_the_boxes_alike(monkeypatch):
    box = np.array([[0.1, 0.2, 0.3, 0.8]])
    heat = receiver_map(posed_frame(box * [640, 360, 640, 360]))
    monkeypatch.setattr("storage.results.examples.read_maps", lambda path, rows: [heat] * len(rows))
    examples = Examples([("frames", "maps")], np.array([[0, 0]]), [box])
    batch = examples.batch(np.array([0, 0]), np.array([False, True]), lambda rows: [heat[..., None]] * 2)
    np.testing.assert_allclose(batch.unit_boxes, [box, [[0.7, 0.2, 0.9, 0.8]]])
    assert batch.maps[1, 45].argmax() in (127, 128) and (batch.inputs[..., 0] == batch.maps).all()


@pytest.mark.parametrize("student", ["light", "deeplabv3", "deeplabv3plus", "pspnet", "fcn"])
def test_each_network_learns_one_frame(student):
    settings = Settings(student=student, steps=8, batch_size=2, loss="pixels", finetune="false")
    settings = settings if student == "light" else replace(settings, backbone="resnet18.a1_in1k")
    trainer = Trainer(starting_student(settings), schedule_for(1, settings), "cpu")
    heat = receiver_map(posed_frame([[100, 60, 300, 300]]))
    for _ in range(8):
        trainer.step(Batch(np.stack([PICTURE, PICTURE[::-1]]), np.stack([heat] * 2), []))
    assert trainer.losses[-1] < 0.7 * trainer.losses[0]


def test_bfloat16_is_asked_of_the_gpu_in_use(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: [(7, 0), (9, 0)][device.index])
    assert [has_fast_bfloat16(torch.device("cuda", index)) for index in (0, 1)] == [False, True]


def test_a_loss_that_is_no_number_stops_the_training():
    settings = Settings(loss="pixels")
    trainer = Trainer(starting_student(settings), schedule_for(1, settings), "cpu")
    features = np.full((1, 18, 32, 384), np.nan, np.float16)
    with pytest.raises(UserError, match="The loss became nan at step 1"):
        trainer.step(Batch(features, np.zeros((1, 90, 160), np.float32), []))


@pytest.fixture(scope="module")
def default_student():
    """In torch, and its weights. The last layer has no bias, so that the map is far from flat."""
    student = starting_student(Settings())
    student.decoder.last[0].bias.data.zero_()
    return student, {name: each.numpy() for name, each in student.state_dict().items()}


def test_a_model_without_int8_ranges_scores_as_in_torch(default_student, tmp_path):
    student, weights = default_student
    path, about = tmp_path / "model.safetensors", {"blueprint": asdict(student.config)}
    write_tensors(path, Provenance("model", "", "", {}, []), weights, about)
    pictures = [PICTURE, next(iter(film(1, 1, fps=1, size=(960, 540)))).pixels]
    found = load_student(path, Machine("cpu", 2))(pictures)
    for ours, expected in zip(found, score(student, pictures), strict=True):
        assert np.ptp(expected.heat) > 0.1
        np.testing.assert_allclose(ours.heat, expected.heat, atol=2e-4)
        np.testing.assert_allclose(ours.activations, expected.activations, atol=2e-4)


@torch.no_grad()
def test_int8_features_stay_near_float32_and_are_those_that_scoring_sees(default_student):
    student, weights = default_student
    quantised = OpenVinoStudent(student.config, weights, dict(np.load(RANGES_FILE)), 2)
    pictures = np.stack([shot.pixels for shot in film(1, 2, fps=1)])
    found = torch.tensor(np.stack(quantised.features(pictures))).permute(0, 3, 1, 2).float()
    (expected,) = student.features(torch.tensor(pictures))
    assert (found - expected).norm() < 0.15 * expected.norm()
    heat = np.stack([each.heat for each in quantised(pictures)])
    np.testing.assert_allclose(heat, student.logits(student.decoder(found)).sigmoid(), atol=1e-3)
    assert (quantised(pictures[1:])[0].heat == heat[1]).all()


@pytest.mark.parametrize("frames", [518, 2000, 15_001])
def test_footage_of_any_length_gets_twelve_epochs_of_which_half_are_mirrored(frames):
    schedule, seen = schedule_for(frames, Settings()), np.zeros((frames, 2), int)
    for shard in range(schedule.shards):
        examples, mirrored = np.hstack([schedule.batch(step) for step in schedule.shard_steps(shard)])
        np.add.at(seen, (examples, mirrored), 1)
        assert len(set(examples)) <= 6400 and np.ptp(examples) > 0.99 * frames
    assert (seen == 6).all(axis=1).mean() > 0.97 and seen.min() >= 5 and seen.max() <= 7
