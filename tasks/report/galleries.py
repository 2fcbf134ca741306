"""The report's maps: a few held-out frames, as the teacher and the student saw them."""

from collections.abc import Sequence
from typing import Any

from models.drawing import paint
from models.evaluation.records import STUDENT, TEACHER, FrameScore
from models.student.outputs import Scorer
from models.teacher import pseudo_ground_truth
from storage.pages import picture_url
from storage.results.frames import read_frames
from storage.results.maps import read_prior
from tasks.core.devices import Machine
from tasks.core.stage import Stage
from tasks.student.loading import load_student
from tasks.student.teacher import taught_poses

FRAMES_SHOWN = 3
TILE_BOX = (512, 384)


def map_gallery(scores: Stage, frames: Sequence[FrameScore], machine: Machine) -> list[dict[str, Any]]:
    """Evenly spaced frames, so that they are chosen neither to flatter nor to shame."""
    step = max(len(frames) // FRAMES_SHOWN, 1)
    student = load_student(scores.requires()["model"].path, machine)
    return [_panels(scores, each, student) for each in frames[step // 2 :: step][:FRAMES_SHOWN]]


def _panels(scores: Stage, scored: FrameScore, student: Scorer) -> dict[str, Any]:
    poses = next(each for each in scores.requires()["poses"] if each.source_name == scored.video)
    posed = taught_poses(poses, scores.settings)[scored.row]
    (frame,) = read_frames(poses.requires().path, [scored.row])
    size = paint.inside(frame.size, TILE_BOX)
    tile, boxes = paint.scaled(frame.pixels, size), posed.people.resized(posed.source_size, size).boxes_xyxy
    ((heat, activations),) = student([frame.pixels])
    teacher = pseudo_ground_truth(posed, read_prior(scores.input()["prior"].path), scores.settings)
    panels = {
        "detected players": tile.copy(),
        "teacher": paint.with_heat(tile, teacher),
        "student": paint.with_heat(tile, paint.by_peak(heat)),
        "activations": paint.coloured(paint.by_peak(activations - activations.min()), size),
    }
    for box in boxes:
        paint.draw_box(panels["detected players"], box, paint.WHITE, 1)
    for name, method in (("student", STUDENT), ("teacher", TEACHER)) if scored.players else ():
        paint.draw_box(panels[name], boxes[scored.picks[method].player], paint.WHITE)
    return {"place": scored.place, "pictures": {name: picture_url(pixels) for name, pixels in panels.items()}}
