"""The report's section on the human study."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from models.drawing import paint
from models.evaluation.records import FrameScore
from models.evaluation.study import Place, Question, agrees, disagreements, lands_in, participant_scores
from models.records import Click
from storage.pages import picture_url
from storage.pages.report.charts import apart
from storage.results.frames import read_frames
from tasks.core.stage import Stage

FRAMES_SHOWN = 6
TILE_BOX = (640, 480)


def study_section(
    scores: Stage, scored: Sequence[FrameScore], clicks: Sequence[Click]
) -> dict[str, Any] | None:
    if not clicks or not scored:
        return None
    poses = {each.source_name: each for each in scores.requires()["poses"] if not each.failure()}
    labels = {name: each.requires().row_labels() for name, each in poses.items()}
    questions: dict[Place, Question] = {}
    rows: dict[Place, int] = {}
    for each in scored:
        place, pick = (each.video, labels[each.video][each.row].time_s), each.headline
        questions[place] = Question(each.answer_xyxy, pick.box_xyxy if each.players else None, pick.right)
        rows[place] = each.row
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
    points = np.divide([click.xy for click in clicks], frame.source_size).clip(0, 1)
    return {
        "place": frame.name or f"{frames.source_name} at {frame.time_s:.1f} s",
        "picture": picture_url(tile),
        "student_right": question.student_right,
        "dissenting": sum(not agrees(click, question) for click in clicks),
        "clicks": [
            {
                "number": numbers[click.participant],
                "at": point,
                "marker": marker,
                "right": lands_in(click, question.answer_xyxy),
            }
            for click, point, marker in zip(clicks, points, apart(points, size), strict=True)
        ],
    }
