"""Other people's Hugging Face detectors, against transformers' own processing."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from hf_checkpoints import random_detector

from models.errors import UserError
from models.people import runtime
from models.people.classes import find_classes
from models.people.conversion import save_for_openvino
from models.people.crops import Crops
from models.people.detector import QueryDetector
from models.people.hf_network import MIN_SCORE_SIGMOID, PersonNetwork
from models.people.interfaces import MIN_BALL_SCORE
from models.people.torch_runtime import TorchNetwork
from models.settings import Settings
from tasks import networks

PADDED = {
    "size": {"max_height": 128, "max_width": 128},
    "do_pad": True,
    "pad_size": {"height": 128, "width": 160},
}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def noise(columns, rows):
    coarse = np.random.default_rng(0).integers(0, 256, (rows // 4, columns // 4, 3), np.uint8)
    return cv2.resize(coarse, (columns, rows))


def doubled(picture):
    """Every way of halving it again gives the same pixels, so no resizing filter is under test."""
    return picture.repeat(2, axis=0).repeat(2, axis=1)


def stock_rows(folder, picture, **processing):
    """By transformers alone: rows of x1, y1, x2, y2 and score for each class, in doubled(picture)."""
    processor = transformers.AutoImageProcessor.from_pretrained(folder)
    model = transformers.AutoModelForObjectDetection.from_pretrained(folder, dtype=torch.float32)
    inputs = processor(picture, return_tensors="pt", **processing)
    with torch.no_grad():
        outputs = model(**inputs)
    rows, frame = {}, [2 * side for side in inputs["pixel_values"].shape[2:]]
    for label, name in model.config.id2label.items():
        # One class at a time, since it keeps only as many pairs of a box and a class as there are queries.
        alone = type(outputs)(logits=outputs.logits[..., [label]], pred_boxes=outputs.pred_boxes)
        (found,) = processor.post_process_object_detection(alone, 0, [frame])
        boxes = found["boxes"].numpy().clip(0, [2 * picture.shape[1], 2 * picture.shape[0]] * 2)
        rows[name] = np.column_stack([boxes, found["scores"]])[(boxes[:, 2:] > boxes[:, :2]).all(axis=1)]
    return rows


def assert_same(boxes, scores, expected_rows, least_score):
    expected, order = expected_rows[expected_rows[:, 4] >= least_score], np.argsort(-scores)
    assert len(expected) >= 2
    np.testing.assert_allclose(scores[order], expected[:, 4], atol=1e-4)
    np.testing.assert_allclose(boxes[order], expected[:, :4], atol=0.05)


@pytest.mark.parametrize(
    ("kind", "saved", "sizes"),
    [
        ("rt_detr", PADDED, [(128, 72), (96, 128)]),
        ("rt_detr_v2", {"dtype": torch.bfloat16}, [(128, 128)]),
        ("d_fine", {}, [(128, 128)]),
        ("rf_detr", {}, [(128, 128)]),
        ("deformable_detr", {}, [(160, 90), (100, 144)]),
    ],
)
def test_players_and_balls_equal_those_of_transformers(tmp_path, kind, saved, sizes):
    folder = random_detector(tmp_path / kind, kind, **saved)
    detector = networks.detector(Settings(detector=str(folder)), "cpu", 1, input_pixels=160 * 90)
    for size in sizes:
        picture = noise(*size)
        expected = stock_rows(folder, picture, do_resize=kind != "deformable_detr")
        (found,) = detector([doubled(picture)])
        assert_same(found.boxes_xyxy, found.scores, expected["Player"], MIN_SCORE_SIGMOID)
        assert_same(found.balls_xyxy, found.ball_scores, expected["ball"], MIN_BALL_SCORE)


class Brightness(torch.nn.Module):
    """Its output depends on the picture's width through a Python number, which tracing cannot follow."""

    input_size = None

    def forward(self, pictures):
        return (pictures.float().mean((1, 2)) / len(range(pictures.shape[2] // 100)),)


def test_a_conversion_that_differs_from_torch_is_refused_and_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("models.people.hf_network.PersonNetwork", lambda folder: Brightness())
    with pytest.raises(UserError, match=r"OpenVINO cannot run .* differs from torch's"):
        networks.detector(Settings(detector=str(tmp_path)), "cpu", 1)
    assert not list(tmp_path.rglob("network.*"))


def test_missing_weights_are_refused(tmp_path):
    path = random_detector(tmp_path, "rf_detr") / "model.safetensors"
    weights = safetensors.torch.load_file(path)
    safetensors.torch.save_file({name: each for name, each in weights.items() if "class" not in name}, path)
    with pytest.raises(UserError, match=r"its weights lack .*class"):
        PersonNetwork(tmp_path)


@pytest.mark.parametrize(
    ("players", "balls", "others"),
    [
        ("person", "sports ball", "N/A,baseball bat,teddy bear"),
        ("Person", "Basketball", "Golf Ball,Other Balls,CD_player,Human face"),
        ("PLAYERS", "BALL", "ball boy,basketball hoop,basketball-court,non-player"),
        ("player,player-in-possession,player-jump-shot", "ball,ball-in-basket", "number,rim,player_number"),
        ("basketball-players,Lakers player,ball_handler", "basketball,sports_ball", "coach"),
        ("Player", "Ball", "Team Name,Team Points,Shot Clock"),
        ("team_a,TeamB,team 1,white-team,Home,away", "ball", "team logo"),
    ],
)
def test_classes_are_found_by_name(players, balls, others):
    names = f"{others},Ref,{balls},referee,{players}".split(",")
    found = find_classes(names, Path("config.json"))
    named = [",".join(names[i] for i in each) for each in (found.players, found.balls, found.referees)]
    assert named == [players, balls, "Ref,referee"]


def test_names_that_could_mean_anything_are_listed_with_the_cure():
    with pytest.raises(UserError, match=r"config.json: .*\(Lakers, Celtics, referee\).* player-Lakers"):
        find_classes(["Lakers", "Celtics", "referee"], Path("config.json"))


@pytest.mark.parametrize(("nothing", "expected"), [([], [0.4, 0.6]), ([0.1], [0.7, 0.6])])
def test_classes_of_players_count_together_and_a_referee_is_no_candidate(tmp_path, nothing, expected):
    names = {0: "player", 1: "player-in-possession", 2: "referee"}
    network = PersonNetwork(random_detector(tmp_path, "rf_detr", config={"id2label": names}))
    chances_and_columns = [
        ([0.3, 0.4, 0.2], 0.1),
        ([0.6, 1e-9, 0.3], 0.3),
        ([0.05, 0.05, 0.8], 0.5),
        ([0.6, 0.1, 0.2], 0.51),  # a second box on that referee
        ([0.4, 0.01, 0.49], 0.8),
    ]
    chances = torch.tensor([[each + nothing for each, _ in chances_and_columns]])
    boxes = torch.tensor([[[column, 0.5, 0.1, 0.5] for _, column in chances_and_columns]])
    network._detect = lambda pixels: (chances.log() if nothing else chances.logit(), boxes)

    (found,) = QueryDetector(TorchNetwork(network, "cpu", (128, 128)))([noise(100, 100)])

    np.testing.assert_allclose(found.scores, expected, atol=1e-6)
    np.testing.assert_allclose(found.boxes_xyxy, [[5, 25, 15, 75], [25, 25, 35, 75]], atol=1e-4)


def test_a_cpu_on_which_openvino_prefers_float16_computes_in_float32(tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "_own_precision", lambda: runtime.ov.Type.f16)
    asked = []

    def compile_model(model, device, config, real=runtime.ov.compile_model):
        asked.append(config["INFERENCE_PRECISION_HINT"])
        return real(model, device, config)

    monkeypatch.setattr(runtime.ov, "compile_model", compile_model)
    save_for_openvino(Brightness(), (100, 8), tmp_path / "network.xml", {})
    crops = Crops([np.full((8, 100, 3), 201, np.uint8)], [np.array([[0, 0, 100, 8]])], [(100, 8)], True)
    ((found,),) = runtime.OpenVinoNetwork(tmp_path / "network.xml", 1)(crops)
    assert asked == [runtime.ov.Type.f32] and found.tolist() == pytest.approx([201] * 3)
