"""Scores people's clicks beside the student, as in the paper's Table 1."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.evaluation.intervals import share
from models.records import Click

Place = tuple[str, float]  # a test frame: its source and its labelled time


@dataclass(frozen=True, eq=False)
class Question:
    """One test frame, and what the student made of it."""

    answer_xyxy: np.ndarray
    pick_xyxy: np.ndarray | None  # None where nobody was detected
    student_right: bool


def lands_in(click: Click, box_xyxy: np.ndarray | None) -> bool:
    """A click is right where it lands in the labelled box. No detector stands in a person's way."""
    return box_xyxy is not None and bool(np.all((box_xyxy[:2] <= click.xy) & (click.xy <= box_xyxy[2:])))


def participant_scores(clicks: Sequence[Click], questions: Mapping[Place, Question]) -> list[dict[str, Any]]:
    """Each participant on the frames that they answered, and the student on those same frames."""
    outcomes = defaultdict(list)
    for click in clicks:
        question = questions[click.source, click.time_s]
        outcomes[click.participant].append((lands_in(click, question.answer_xyxy), question.student_right))
    return [
        {
            "name": name,
            "n": len(right),
            "student": float(np.mean(student)),
            **share(np.array(right), "accuracy"),
        }
        for name, pairs in outcomes.items()
        for right, student in [zip(*pairs, strict=True)]
    ]


def disagreements(clicks: Sequence[Click], questions: Mapping[Place, Question]) -> list[list[Click]]:
    """The clicks on each frame where people passed over the student's pick, most dissent first."""
    by_frame = defaultdict(list)
    for click in clicks:
        by_frame[click.source, click.time_s].append(click)

    def dissent(place: Place) -> tuple[int, int]:
        """A tie goes to the frame on which more of them and the student are not both right or both wrong."""
        question, some = questions[place], by_frame[place]
        return (
            sum(not agrees(click, question) for click in some),
            sum(lands_in(click, question.answer_xyxy) != question.student_right for click in some),
        )

    return [by_frame[place] for place in sorted(by_frame, key=dissent, reverse=True) if dissent(place)[0]]


def agrees(click: Click, question: Question) -> bool:
    both_right = question.student_right and lands_in(click, question.answer_xyxy)
    return both_right or lands_in(click, question.pick_xyxy)
