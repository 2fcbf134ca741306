"""The report's pictures: chosen held-out frames, as the teacher and the student saw them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from models import drawing
from models.scoring import NOBODY
from models.teacher import pseudo_ground_truth
from storage.frames import read_frames
from storage.h5 import read_arrays
from storage.maps import read_prior
from storage.pages import picture_url
from storage.poses import read_poses
from storage.scores import read_summary
from tasks.machine import Machine
from tasks.stage import Output
from tasks.train import load_student

if TYPE_CHECKING:
    from models.student.network import Student

FRAMES_PER_GALLERY = 4
TILE_BOX = (512, 384)


def galleries(scores: Output, machine: Machine) -> dict[str, Any]:
    if not read_summary(scores.path)["n"]:
        return {"successes": [], "mistakes": [], "undetected": []}
    table = read_arrays(scores.path, "scores")
    student = load_student(scores.input("model").path, machine)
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


def _panels(scores: Output, verdict: dict[str, Any], student: "Student") -> dict[str, Any]:
    from models.student.network import look

    poses = next(each for each in scores.inputs["poses"] if each.provenance.source == verdict["video"])
    posed = read_poses(poses.path)[verdict["row"]]
    (frame,) = read_frames(poses.input("frames").path, [verdict["row"]])
    size = drawing.inside(frame.size, TILE_BOX)
    tile, people = drawing.scaled(frame.pixels, size), posed.people.resized(posed.source_size, size)
    heat, activations = look(student, frame.pixels)
    teacher = pseudo_ground_truth(posed, read_prior(scores.input("prior").path), scores.settings)
    panels = {
        "frame": tile.copy(),
        "student": drawing.with_heat(tile, drawing.by_peak(heat)),
        "teacher": drawing.with_heat(tile, teacher),
        "label": tile.copy(),
        "activations": drawing.coloured(drawing.by_peak(activations - activations.min()), size),
    }
    for box in people.boxes_xyxy:
        drawing.draw_box(panels["frame"], box, drawing.WHITE, 1)
    for name, pick in zip(("student", "teacher"), verdict["picks"], strict=False):
        if pick != NOBODY:
            drawing.draw_box(panels[name], people.boxes_xyxy[pick], drawing.WHITE)
    answer = verdict["answer_xyxy"] * np.tile(np.divide(size, posed.source_size), 2)
    drawing.draw_box(panels["label"], answer, drawing.GREEN, 3)
    return {
        "place": posed.name or f"{verdict['video']} at {posed.time_s:.1f} s",
        "confidence": float(verdict["confidence"]),
        "right": dict(zip(("student", "teacher"), verdict["right"].tolist(), strict=False)),
        "pictures": {name: picture_url(pixels) for name, pixels in panels.items()},
    }
