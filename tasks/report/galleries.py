"""The report's pictures: chosen held-out frames, as the teacher and the student saw them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from models.drawing import paint
from models.evaluation.scoring import NOBODY
from models.teacher import pseudo_ground_truth
from storage.core.h5 import read_arrays
from storage.pages import picture_url
from storage.results.frames import read_frames
from storage.results.maps import read_prior
from storage.results.poses import read_poses
from storage.results.scores import read_summary
from tasks.core.devices import Machine
from tasks.core.stage import Stage
from tasks.student.loading import load_student

if TYPE_CHECKING:
    from models.student.network import Student

FRAMES_PER_GALLERY = 4
TILE_BOX = (512, 384)


def galleries(scores: Stage, machine: Machine) -> dict[str, Any]:
    if not read_summary(scores.path)["n"]:
        return {"successes": [], "mistakes": [], "undetected": []}
    table = read_arrays(scores.path, "scores")
    student = load_student(scores.requires()["model"].path, machine)
    surest_first = np.argsort(-table["confidence"], kind="stable")
    right, detected = table["right"][surest_first, 0], table["detected"][surest_first]
    chosen = {
        "successes": _spread(surest_first[right]),
        "mistakes": surest_first[detected & ~right][:FRAMES_PER_GALLERY],
        "undetected": _spread(surest_first[~detected]),
    }
    return {
        name: [_panels(scores, {column: table[column][row] for column in table}, student) for row in rows]
        for name, rows in chosen.items()
    }


def _spread(rows: np.ndarray) -> np.ndarray:
    """From all through the range, since the surest frames are mostly those with one player."""
    return rows[
        np.unique(((np.arange(FRAMES_PER_GALLERY) + 0.5) / FRAMES_PER_GALLERY * len(rows)).astype(int))[
            : len(rows)
        ]
    ]


def _panels(scores: Stage, frame_score: dict[str, Any], student: "Student") -> dict[str, Any]:
    from models.student.network import predict_map

    poses = next(each for each in scores.requires()["poses"] if each.source_name == frame_score["video"])
    posed = read_poses(poses.path)[frame_score["row"]]
    (frame,) = read_frames(poses.requires().path, [frame_score["row"]])
    size = paint.inside(frame.size, TILE_BOX)
    tile, people = paint.scaled(frame.pixels, size), posed.people.resized(posed.source_size, size)
    heat, activations = predict_map(student, frame.pixels)
    teacher = pseudo_ground_truth(posed, read_prior(scores.input()["prior"].path), scores.settings)
    panels = {
        "frame": tile.copy(),
        "student": paint.with_heat(tile, paint.by_peak(heat)),
        "teacher": paint.with_heat(tile, teacher),
        "label": tile.copy(),
        "activations": paint.coloured(paint.by_peak(activations - activations.min()), size),
    }
    for box in people.boxes_xyxy:
        paint.draw_box(panels["frame"], box, paint.WHITE, 1)
    for name, pick in zip(("student", "teacher"), frame_score["picks"], strict=False):
        if pick != NOBODY:
            paint.draw_box(panels[name], people.boxes_xyxy[pick], paint.WHITE)
    answer = frame_score["answer_xyxy"] * np.tile(np.divide(size, posed.source_size), 2)
    paint.draw_box(panels["label"], answer, paint.GREEN, 3)
    return {
        "place": posed.name or f"{frame_score['video']} at {posed.time_s:.1f} s",
        "confidence": float(frame_score["confidence"]),
        "right": dict(zip(("student", "teacher"), frame_score["right"].tolist(), strict=False)),
        "pictures": {name: picture_url(pixels) for name, pixels in panels.items()},
    }
