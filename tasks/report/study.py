"""The report's section on the human study."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from models.drawing import paint
from models.evaluation.scoring import NOBODY
from models.evaluation.study import Place, Question, agrees, disagreements, lands_in, participant_scores
from models.records import Click
from storage.core.h5 import read_arrays
from storage.pages import picture_url
from storage.results.frames import read_frames
from storage.results.poses import read_poses
from storage.results.scores import read_summary
from tasks.core.stage import Stage

FRAMES_SHOWN = 6
TILE_BOX = (640, 480)


def study_section(scores: Stage, clicks: Sequence[Click]) -> dict[str, Any] | None:
    if not clicks or not read_summary(scores.path)["n"]:
        return None
    table = read_arrays(scores.path, "scores")
    poses = {each.source_name: each for each in scores.requires()["poses"] if not each.failure()}
    labels = {name: each.requires().row_labels() for name, each in poses.items()}
    posed = {name: read_poses(each.path) for name, each in poses.items()}
    questions: dict[Place, Question] = {}
    rows: dict[Place, int] = {}
    columns = (table["video"], table["row"], table["picks"][:, 0], table["right"][:, 0], table["answer_xyxy"])
    for name, row, pick, right, answer in zip(*columns, strict=True):
        place, boxes = (name, labels[name][row].time_s), posed[name][row].people.boxes_xyxy
        questions[place], rows[place] = Question(answer, None if pick == NOBODY else boxes[pick], right), row
    # A video that proved unreadable has no scored frames.
    clicks = [click for click in clicks if (click.source, click.time_s) in questions]
    participants = participant_scores(clicks, questions)
    numbers = {each["name"]: number for number, each in enumerate(participants, 1)}
    frames = []
    for some in disagreements(clicks, questions)[:FRAMES_SHOWN]:
        place = some[0].source, some[0].time_s
        frames.append(_tile(poses[place[0]].requires(), rows[place], questions[place], some, numbers))
    return {"participants": participants, "frames": frames}


def _tile(
    frames: Stage, row: int, question: Question, clicks: Sequence[Click], numbers: dict[str, int]
) -> dict[str, Any]:
    (frame,) = read_frames(frames.path, [row])
    size = paint.inside(frame.size, TILE_BOX)
    tile, scale = paint.scaled(frame.pixels, size), np.tile(np.divide(size, frame.source_size), 2)
    paint.draw_box(tile, question.answer_xyxy * scale, paint.GREEN, 4)
    if question.pick_xyxy is not None:
        paint.draw_box(tile, question.pick_xyxy * scale, paint.WHITE)
    return {
        "place": frame.name or f"{frames.source_name} at {frame.time_s:.1f} s",
        "picture": picture_url(tile),
        "student_right": question.student_right,
        "dissenting": sum(not agrees(click, question) for click in clicks),
        "clicks": [
            {
                "number": numbers[click.participant],
                "at": np.divide(click.xy, frame.source_size).clip(0, 1).tolist(),
                "right": lands_in(click, question.answer_xyxy),
            }
            for click in clicks
        ],
    }
