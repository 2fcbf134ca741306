"""What each method made of one held-out frame. A method is a name, and a score for each detected player."""

import math
from collections.abc import Mapping

import numpy as np

from models.evaluation import scoring
from models.evaluation.records import (
    BASELINES,
    NO_BOX,
    NOT_DETECTED,
    OTHER_KIT,
    OTHER_PLAYER,
    SAME_KIT,
    TEACHER,
    FrameScore,
    Pick,
)
from models.records import PosedFrame


def shares(scores: np.ndarray) -> np.ndarray:
    scores = np.maximum(scores, 1e-12)
    return scores / scores.sum()


def judge(
    video: str,
    row: int,
    frame: PosedFrame,
    label_xyxy: np.ndarray | None,
    maps: Mapping[str, np.ndarray],
    probabilities: Mapping[str, np.ndarray] | None = None,
    same_kit: np.ndarray | None = None,
) -> FrameScore:
    """Scores the methods that draw `maps`, the baselines, and those that give each player a probability.

    Without a label, the teacher's pick stands for the answer. `same_kit` says who is dressed like the label.
    """
    scores = {name: scoring.player_scores(heat, frame) for name, heat in maps.items()}
    scores |= {**scoring.baseline_scores(frame), **(probabilities or {})}
    boxes = frame.people.boxes_xyxy
    answer = boxes[scoring.best(scores[TEACHER], frame)] if label_xyxy is None else label_xyxy
    is_answer = scoring.matches(frame, answer)

    def cause(player: int) -> str:
        if not is_answer.any():
            return NOT_DETECTED
        if is_answer[player]:
            return ""
        return OTHER_PLAYER if same_kit is None else SAME_KIT if same_kit[player] else OTHER_KIT

    def pick(name: str) -> Pick:
        order = scoring.ranked(scores[name], frame)
        chances = (probabilities or {}).get(name, shares(scores[name]))
        first = int(order[0]) if len(order) else scoring.NOBODY
        return Pick(
            player=first,
            box_xyxy=boxes[first] if len(order) else NO_BOX,
            probability=math.nan if name in BASELINES else float(chances.max(initial=0)),
            right=not cause(first),
            top2=bool(is_answer[order[:2]].any()),
            cause=cause(first),
        )

    return FrameScore(
        video=video,
        row=row,
        time_s=frame.time_s,
        picture=frame.name,
        answer_xyxy=answer,
        players=len(boxes),
        chance=float(is_answer.sum() / max(len(boxes), 1)),
        detected=bool(is_answer.any()),
        picks={name: pick(name) for name in scores},
        peak_inside={name: scoring.peak_in_box(heat, frame, answer) for name, heat in maps.items()},
    )
