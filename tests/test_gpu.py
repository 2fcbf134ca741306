"""On a real GPU, against the same weights in float32 on the CPU. `make test-gpu` runs these."""

import csv
import json

import hf_checkpoints
import numpy as np
import pytest
from footage import QUICK, h5_files, run_egopass, run_luigi
from mm_checkpoints import random_detector, random_keypoint_model
from on_device import STUDENTS, batch_of, game_pictures, new_trainer

from models.boxes import iou
from models.people.appearance import Appearance
from models.people.appearance_network import AppearanceNetwork
from models.people.detector import QueryDetector
from models.people.hf_network import PersonNetwork
from models.people.torch_runtime import TorchNetwork
from models.settings import DINO, Settings
from models.student.torch_runtime import score
from storage.core.downloads import hub_folder
from storage.results.poses import read_poses
from tasks import networks
from tasks.student.starting import starting_student

pytestmark = pytest.mark.gpu

GPU = "cuda:0"


@pytest.fixture(scope="module")
def pictures():
    return game_pictures(4)


def test_the_detector_in_float16(pictures):
    exact = QueryDetector(TorchNetwork(PersonNetwork(hub_folder(Settings.detector)), "cpu", None))
    found = networks.detector(Settings(), GPU, 1)(pictures)
    overlaps = np.concatenate(
        [
            iou(expected.boxes_xyxy[expected.scores > 0.97], ours.boxes_xyxy).max(axis=1, initial=0)
            for expected, ours in zip(exact(pictures), found, strict=True)
        ]
    )
    assert len(overlaps) >= 4 and overlaps.min() > 0.9


@pytest.mark.parametrize("kind", hf_checkpoints.CONFIGS)
def test_other_detectors_in_float16(pictures, tmp_path, kind):
    """They keep their best queries, and with random weights rounding changes which. So only roughly."""
    folder = hf_checkpoints.random_detector(tmp_path, kind)
    exact = QueryDetector(TorchNetwork(module := PersonNetwork(folder), "cpu", module.input_size))
    expected, found = (
        np.concatenate([each.scores for each in detector(pictures)])
        for detector in (exact, QueryDetector(TorchNetwork(PersonNetwork(folder), GPU, module.input_size)))
    )
    assert len(expected) >= 4 and abs(found.sum() / expected.sum() - 1) < 0.15


def test_appearance_features_in_float16(pictures):
    boxes = [np.array([[20, 10, 120, 200], [300, 100, 380, 300]], np.float32)] * len(pictures)
    exact = Appearance(TorchNetwork(AppearanceNetwork(hub_folder(DINO)), "cpu", None))
    expected, found = (
        np.stack(each(pictures, boxes)) for each in (exact, networks.appearance(Settings(), GPU, 1))
    )
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_a_trained_student_scores_as_on_the_cpu_whatever_its_batch(pictures):
    trainer = new_trainer("default", GPU)
    batch = batch_of(trainer.features(pictures))
    for _ in range(30):
        trainer.step(batch)
    assert trainer.losses[-1] < trainer.losses[0]
    found, (alone,) = score(trainer.student, pictures), score(trainer.student, pictures[2:3])
    np.testing.assert_array_equal(alone.heat, found[2].heat)
    on_cpu = starting_student(Settings()).eval()
    on_cpu.load_state_dict(trainer.student.state_dict())
    for ours, expected in zip(found, score(on_cpu, pictures), strict=True):
        np.testing.assert_allclose(ours.heat, expected.heat, atol=0.005)


@pytest.mark.parametrize("name", [name for name in STUDENTS if name != "pspnet"])  # see docs/gpu.md
def test_training_repeats_bit_for_bit_across_a_stop(pictures, name):
    whole, resumed, batch = new_trainer(name, GPU), new_trainer(name, GPU), batch_of(pictures)
    for _ in range(2):
        whole.step(batch)
    resumed.resume(whole.state())
    for trainer in (whole, resumed) * 3:
        trainer.step(batch)
    np.testing.assert_equal(resumed.weights(), whole.weights())


def run_on_gpu(goal, small_game, workdir, *flags):
    inputs = ["--videos", small_game / "videos", "--labels", small_game / "labels.csv"]
    done = run_luigi(goal, *inputs, "--workdir", workdir, "--device", "cuda", *flags)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_run_all_with_the_ranker_and_predict(small_game, tmp_path):
    for workers in ("1", "2"):
        flags = [*QUICK, "--ranker", "true", "--workers", workers]
        assert "on cuda:" in run_on_gpu("RunAll", small_game, tmp_path / workers, *flags)
    assert (tmp_path / "1/scores.csv").read_text() == (tmp_path / "2/scores.csv").read_text()
    assert "ranker" in json.loads((tmp_path / "1/scores.json").read_text())["methods"]

    video = small_game / "videos/a.mp4"
    done = run_egopass("predict", tmp_path / "1", video, "--device", "cuda", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    (table,) = (tmp_path / "out").rglob("*.csv")
    assert len({row["time_s"] for row in csv.DictReader(table.read_text().splitlines())}) >= 3


def test_mmdet_and_mmpose_in_forked_workers(small_game, tmp_path):
    config, boxes = random_detector(tmp_path, classes=("person", "ball"))
    _, points = random_keypoint_model(tmp_path)
    flags = ["--detector", "mmdet", "--mmdet-model", config, "--mmdet-checkpoint", boxes]
    flags += ["--keypoints", "mmpose", "--mmpose-model", "rtmpose-t", "--mmpose-checkpoint", points]
    run_on_gpu("FindPasses", small_game, tmp_path / "run", *flags, "--workers", "2")
    assert sum(len(each.people) for each in read_poses(h5_files(tmp_path / "run", "poses", "c.mp4")[0])) > 3
