"""Turn one frame of OpenPose's or MMPose's JSON into People. Facing is left at 0.5."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from models.records import KEYPOINT_NAMES, People, Size


def _chain(side: str, *parts: str) -> list[str]:
    return [f"{side}_{part}" for part in parts]


_ARM, _LEG = ("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle")
_UPPER_BODY = ["nose", "neck", *_chain("right", *_ARM), *_chain("left", *_ARM)]
_LEGS_AND_HEAD = [
    *_chain("right", *_LEG),
    *_chain("left", *_LEG),
    "right_eye",
    "left_eye",
    "right_ear",
    "left_ear",
]
# By the number of parts. BODY_25 ends with six points on the feet.
OPENPOSE_NAMES = {18: [*_UPPER_BODY, *_LEGS_AND_HEAD], 25: [*_UPPER_BODY, "mid_hip", *_LEGS_AND_HEAD]}
# COCO, Halpe's body, COCO-WholeBody and the whole of Halpe all begin with COCO's 17.
MMPOSE_COCO_FIRST_COUNTS = (17, 26, 133, 136)

# Keypoints stop at the eyes and ankles. Shares of the extent's longer side, for x1, y1, x2, y2.
BOX_PADDING = np.array([-0.08, -0.10, 0.08, 0.08], np.float32)
MAX_PEOPLE = 1000  # in a frame
MAX_NORMALISED = 1.5  # a point may lie a little outside the frame
SLACK = 1.02  # lengths within this ratio count as equal


class UnusablePoses(Exception):
    """Well-formed poses that we cannot use. The message continues a sentence that begins with the file."""


def _check_count(people: int) -> None:
    if people > MAX_PEOPLE:
        raise UnusablePoses(
            f"has {people} people in a frame, over the limit of {MAX_PEOPLE}. Raise the tool's threshold."
        )


def openpose_keypoints(people: Sequence[Mapping[str, Any]]) -> np.ndarray:
    """(N, 17, 3) in the file's own coordinates."""
    _check_count(len(people))
    keypoints = np.zeros((len(people), 17, 3), np.float32)
    for row, person in enumerate(people):
        flat = person["pose_keypoints"] if "pose_keypoints" in person else person.get("pose_keypoints_2d")
        if not flat:
            raise UnusablePoses(
                "has a person without 2D body keypoints. Run OpenPose with its 2D body model."
            )
        parts = np.array(flat, np.float32).reshape(-1, 3)
        if len(parts) not in OPENPOSE_NAMES:
            raise UnusablePoses(
                f"has {len(parts)} parts a person, not 18 or 25. Run OpenPose's model COCO or BODY_25."
            )
        keypoints[row] = parts[[OPENPOSE_NAMES[len(parts)].index(name) for name in KEYPOINT_NAMES]]
    return keypoints


def openpose_scale(frames: Sequence[np.ndarray], size: Size) -> tuple[np.ndarray, np.ndarray]:
    """The factor and shift that give pixels. The files do not say which --keypoint_scale was used."""
    points = _zero_unseen(np.concatenate([np.zeros((0, 17, 3)), *frames]))
    xy = points[points[..., 2] > 0, :2]
    if not len(xy) or np.abs(xy).max() > MAX_NORMALISED:
        return np.ones(2), np.zeros(2)
    sides = np.array(size)
    factor, shift = (sides / 2, sides / 2) if xy.min() < -0.1 else (sides, np.zeros(2))  # from -1, or from 0
    # Scales 5 and 6 divide both axes by the longer side. A point that they would put outside rules them out.
    if_fixed_aspect = (xy * factor + shift) * sides.max() / sides
    if sides.max() > SLACK * sides.min() and (if_fixed_aspect <= sides * SLACK).all():
        raise UnusablePoses(
            "has normalised coordinates that fit --keypoint_scale 3 or 4 as well as 5 or 6. "
            "Run OpenPose with --keypoint_scale 0."
        )
    return factor, shift


def openpose_people(keypoints: np.ndarray, scale: tuple[np.ndarray, np.ndarray], size: Size) -> People:
    keypoints = _zero_unseen(keypoints)
    seen = keypoints[..., 2] > 0
    keypoints[seen, :2] = keypoints[seen, :2] * scale[0] + scale[1]
    return _people([(*_box_and_score(points), points) for points in keypoints], size)


def mmpose_people(
    instances: Sequence[Mapping[str, Any]], rows: Mapping[str, int] | None, size: Size
) -> People:
    """`rows` gives each keypoint's place by name, where the file states it."""
    _check_count(len(instances))
    found = []
    for instance in instances:
        points = _mmpose_keypoints(instance, rows)
        box, score = _box_and_score(points)
        if "bbox" in instance:
            box = np.array(instance["bbox"], np.float32).reshape(4)
            score = np.array(instance.get("bbox_score", score), np.float32).item()
        # Where its detector finds nobody, MMPose fits one person to the whole picture.
        if not (len(instances) == 1 and score == 1 and box.tolist() == [0, 0, *size]):
            found.append((box, score, points))
    return _people(found, size)


def _mmpose_keypoints(instance: Mapping[str, Any], rows: Mapping[str, int] | None) -> np.ndarray:
    xy = np.array(instance["keypoints"], np.float32)
    if xy.shape[1] != 2:
        raise UnusablePoses("holds 3D poses. Save the 2D poses of a model such as RTMPose.")
    cure = "Run a model with COCO's 17 keypoints, such as RTMPose."
    if rows is None:
        if len(xy) not in MMPOSE_COCO_FIRST_COUNTS:
            raise UnusablePoses(f"has an unknown skeleton of {len(xy)} keypoints. {cure}")
        rows = {name: row for row, name in enumerate(KEYPOINT_NAMES)}
    if missing := [name for name in KEYPOINT_NAMES if name not in rows]:
        raise UnusablePoses(f"has a skeleton without {', '.join(missing)}. {cure}")
    points = np.column_stack([xy, np.array(instance["keypoint_scores"], np.float32)])
    return _zero_unseen(points[[rows[name] for name in KEYPOINT_NAMES]])


def _zero_unseen(keypoints: np.ndarray) -> np.ndarray:
    # Some tools leave a score on a point that they have moved to (0, 0).
    seen = (keypoints[..., 2] > 0) & keypoints[..., :2].any(axis=-1) & np.isfinite(keypoints).all(axis=-1)
    return np.where(seen[..., None], keypoints, np.float32(0))


def _box_and_score(points: np.ndarray) -> tuple[np.ndarray, float]:
    seen = points[points[:, 2] > 0]
    if not len(seen):
        return np.zeros(4, np.float32), 0.0
    low, high = seen[:, :2].min(axis=0), seen[:, :2].max(axis=0)
    return np.concatenate([low, high]) + BOX_PADDING * (high - low).max(), float(seen[:, 2].mean())


def _people(found: Sequence[tuple[np.ndarray, float, np.ndarray]], size: Size) -> People:
    if not found:
        return People.nobody()
    boxes, scores, keypoints = (np.array(column, np.float32) for column in zip(*found, strict=True))
    # Bottom-up models leave faint guesses outside the frame, but no confident ones.
    outside = (boxes[:, :2] > size).any(axis=1) & (scores >= 0.5)
    if outside.any():
        x, y = boxes[outside][0, :2]
        raise UnusablePoses(
            f"has a person at ({x:.0f}, {y:.0f}), outside the {size[0]}x{size[1]} frame. "
            "Compute the poses on the same footage, upright and at its full size."
        )
    boxes = np.clip(boxes, 0, [*size, *size]).astype(np.float32)
    people = People(boxes, scores.clip(0, 1), keypoints, np.full(len(boxes), 0.5, np.float32))
    return people[(boxes[:, 2:] > boxes[:, :2]).all(axis=1) & (scores > 0)]
