"""Fits the two heads in models/people/heads.npz on COCO photos: facing, and body or only limbs."""

import argparse
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import minimize
from tqdm import tqdm

from models.boxes import intersections
from models.errors import UserError
from models.people.appearance import FEATURES, Appearance, probability
from models.people.facing import keypoint_hints
from models.people.interfaces import KeypointModel
from models.people.pairs import facing_from_pairs
from models.people.shipped import HEADS_FILE
from models.settings import Settings
from storage.pose_import.coco_keypoints import LabelledPhoto, read_labelled_photos
from tasks import networks

MIN_KEYPOINTS = 6
FAR_HEIGHTS_PX = (40, 100)  # far players in head-camera footage
BOX_JITTER = 0.03  # of the box's size: a detector's boxes are not the labelled ones
MIN_PART_PX = 32
SHADOW_SHARE = 0.3  # of the photos with free ground
FOLDS = 4
# Chosen by the cross-validation that this script prints.
PENALTY = 0.2
HINT_PENALTY = 0.002
BACK_WEIGHT = 2.5

UPPER_BODY, SHOULDERS = slice(0, 7), slice(5, 7)
FOREARMS = ([7, 9], [8, 10])
LEGS = slice(13, 17)


@dataclass(frozen=True, eq=False)
class Example:
    inputs: np.ndarray
    target: float
    kind: str  # its row in the printed table; empty for none
    fold: int


def facing_examples(
    photo: LabelledPhoto, appearance: Appearance, keypoint_model: KeypointModel, rng: np.random.Generator
) -> Iterator[Example]:
    """Each person as photographed, and far away in a mirror. The target is the labelled share of pairs."""
    picture = photo.pixels()
    shares, counts = facing_from_pairs(photo.keypoints), (photo.keypoints[..., 2] > 0).sum(axis=1)
    for box, share, count in zip(photo.boxes_xyxy, shares, counts, strict=True):
        if count < MIN_KEYPOINTS:
            continue
        side = "fronts" if share >= 0.8 else "backs" if share <= 0.2 else "side views"
        for view, (pixels, boxes) in {"near": (picture, box[None]), "far": _far(picture, box, rng)}.items():
            hints = keypoint_hints(boxes, keypoint_model([pixels], [boxes])[0])
            inputs = np.append(appearance([pixels], [boxes])[0], hints)
            yield Example(inputs, share, f"{side}, {view}" if count >= 8 else "", _fold(photo))


def body_examples(
    photo: LabelledPhoto, appearance: Appearance, rng: np.random.Generator
) -> Iterator[Example]:
    """Up to two kinds of box that the photo offers, near or far at random, and now and then a shadow."""
    picture = photo.pixels()
    offered = [
        part
        for box, keypoints in zip(photo.boxes_xyxy, photo.keypoints, strict=True)
        for part in _parts(box, keypoints, rng)
    ]
    upper_bodies = photo.keypoints[:, UPPER_BODY].reshape(-1, 3)
    upper_bodies = upper_bodies[upper_bodies[:, 2] > 0, :2]
    dots = np.hstack([upper_bodies, upper_bodies + 1])
    chosen = {}
    for index in rng.permutation(len(offered)):
        kind, is_body, box = offered[index]
        box = box.clip(0, np.tile(picture.shape[1::-1], 2))
        if is_body or ((box[2:] - box[:2]).min() >= MIN_PART_PX and not intersections(box[None], dots).any()):
            chosen[kind] = is_body, box
    for kind in rng.permutation(sorted(chosen))[:2]:
        is_body, box = chosen[kind]
        pixels, boxes = _far(picture, box, rng) if rng.random() < 0.5 else (picture, box[None])
        yield Example(appearance([pixels], [boxes])[0][0], is_body, str(kind), _fold(photo))
    ground = np.tile(picture.shape[1::-1], 2) * (
        [0, 0.75, 0.2, 1] + rng.uniform(0, 0.8) * np.array([1, 0, 1, 0])
    )
    if rng.random() < SHADOW_SHARE and not intersections(ground[None], photo.boxes_xyxy).any():
        x1, y1, x2, y2 = ground.astype(int)
        shaded = _shadow_on(picture[y1:y2, x1:x2], rng)
        features = appearance([shaded], [np.array([[0, 0, x2 - x1, y2 - y1]])])[0][0]
        yield Example(features, False, "drawn shadows", _fold(photo))


def _shadow_on(ground: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The ground under a soft shadow of a head and shoulders. COCO labels no shadows."""
    y, x = np.mgrid[0 : 1 : ground.shape[0] * 1j, 0 : 1 : ground.shape[1] * 1j]
    x = x - 0.5 + rng.uniform(-0.3, 0.3) * (y - 0.5)
    head_width, head_height = rng.uniform(0.15, 0.28), rng.uniform(0.1, 0.28)
    head = np.hypot(x / head_width, y / head_height - 1.1) < 1
    trunk = np.hypot(x / 0.48, (1 - y) / (1 - 1.7 * head_height)) < 1
    shade = cv2.GaussianBlur((head | trunk).astype(np.float32), (0, 0), rng.uniform(0.5, 4))
    return (ground * (1 - rng.uniform(0.25, 0.7) * shade[..., None])).astype(np.uint8)


def _parts(
    box: np.ndarray, keypoints: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[str, bool, np.ndarray]]:
    """Boxes on one person, and whether each shows a body or only what a wearer sees of their own."""
    seen, points = keypoints[:, 2] > 0, keypoints[:, :2]
    x1, y1, x2, y2 = box
    if not seen[UPPER_BODY].any():
        if seen.any() or min(x2 - x1, y2 - y1) > 100:  # small people have no keypoints, whatever shows
            yield "labelled limbs", False, box
        return
    if seen[SHOULDERS].all():
        neck_x, neck_y = points[SHOULDERS].mean(axis=0)
        bottom = neck_y + rng.random() * (y2 - neck_y)
        cuts = [[x1, y1, x2, bottom], [x1, y1, neck_x, y2], [neck_x, y1, x2, y2]]
        if rng.random() < 0.5:
            yield "whole people", True, box
        else:
            yield "people cut off", True, np.array(cuts[rng.integers(len(cuts))])
    for forearm in FOREARMS:
        if seen[forearm].all():
            elbow, wrist = points[forearm]
            ends = np.array([elbow, wrist + 0.5 * (wrist - elbow)])  # to the fingertips
            margin = rng.uniform(0.15, 0.6, 4) * np.linalg.norm(wrist - elbow) * [-1, -1, 1, 1]
            yield "arms", False, np.append(ends.min(axis=0), ends.max(axis=0)) + margin
    if seen[LEGS].all() and rng.random() < 0.5:
        yield "legs", False, np.array([x1, points[LEGS, 1].min() - 0.1 * (y2 - y1), x2, y2])


def _far(picture: np.ndarray, box: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The picture mirrored and shrunk, and (1, 4): the box in it, a little off."""
    size = np.maximum(box[2:] - box[:2], 1)
    scale = min(1.0, rng.uniform(*FAR_HEIGHTS_PX) / float(size[1]))
    small = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    x1, y1, x2, y2 = (box + rng.normal(0, BOX_JITTER, 4) * np.tile(size, 2)) * scale
    return cv2.flip(small, 1), np.array([[small.shape[1] - x2, y1, small.shape[1] - x1, y2]])


def _fold(photo: LabelledPhoto) -> int:
    return zlib.crc32(photo.path.name.encode()) % FOLDS


def fit(examples: list[Example], low_target_weight: float) -> np.ndarray:
    """Ridge logistic regression. Returns the weights, then the bias."""
    inputs = np.array([example.inputs for example in examples], np.float64)
    targets = np.array([example.target for example in examples], np.float64)
    shares = np.where(targets < 0.5, low_target_weight, 1.0)
    shares /= shares.sum()
    mean, std = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
    standard = np.column_stack([(inputs - mean) / std, np.ones(len(inputs))])
    penalties = np.append(np.where(np.arange(len(mean)) < FEATURES, PENALTY, HINT_PENALTY), 0)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = standard @ weights
        loss = shares @ (np.logaddexp(0, logits) - targets * logits) + penalties @ weights**2 / 2
        errors = 0.5 + 0.5 * np.tanh(logits / 2) - targets
        return loss, (shares * errors) @ standard + penalties * weights

    weights = minimize(loss_and_gradient, np.zeros(len(penalties)), jac=True, method="L-BFGS-B").x
    return np.append(weights[:-1] / std, weights[-1] - weights[:-1] @ (mean / std)).astype(np.float32)


def cross_validate(examples: list[Example], low_target_weight: float) -> None:
    heads = [
        fit([example for example in examples if example.fold != fold], low_target_weight)
        for fold in range(FOLDS)
    ]
    for kind in sorted({example.kind for example in examples} - {""}):
        some = [example for example in examples if example.kind == kind]
        found = np.array([probability(heads[example.fold], example.inputs) for example in some])
        right = ((found > 0.5) == [example.target > 0.5 for example in some]).sum()
        print(f"{kind:>18}: {right} of {len(some)} right ({right / len(some):.1%}), mean {found.mean():.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("annotations", type=Path, nargs="+", help="COCO keypoint JSON")
    parser.add_argument("--photos", type=Path, required=True, help="their folder")
    parser.add_argument("--leave-out", type=Path, required=True, help="the folder of the test photos")
    arguments = parser.parse_args()
    test_names = {path.name for path in arguments.leave_out.rglob("*")}
    photos = read_labelled_photos(arguments.annotations, arguments.photos)
    photos = [photo for photo in photos if photo.path.name not in test_names]
    if not test_names or not photos:
        raise UserError(f"{arguments.leave_out} must hold the test photos, and leave others to fit on.")

    appearance, keypoint_model = (
        networks.appearance(Settings(), "cpu", 1),
        networks.keypoint_model(Settings(), "cpu", 1),
    )
    rng = np.random.default_rng(0)
    facing = [
        e for photo in tqdm(photos, "facing") for e in facing_examples(photo, appearance, keypoint_model, rng)
    ]
    rng = np.random.default_rng(0)
    body = [e for photo in tqdm(photos, "body") for e in body_examples(photo, appearance, rng)]
    print(f"{len(photos)} photos, {FOLDS} folds grouped by photo")
    cross_validate(facing, BACK_WEIGHT)
    cross_validate(body, 1.0)
    np.savez(HEADS_FILE, facing=fit(facing, BACK_WEIGHT), body=fit(body, 1.0))


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(str(error))
