"""Scores every method on the held-out frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.evaluation import scoring
from models.records import PosedFrame

METHOD_NAMES = {
    "cmes": "student",
    "pseudo_gt": "teacher",
    "centre": "nearest the centre",
    "largest": "largest box",
}
METHODS = tuple(METHOD_NAMES)
MAP_METHODS = ("cmes", "pseudo_gt")


@dataclass(frozen=True, eq=False)
class FrameScore:
    """What each of METHODS made of one frame."""

    picks: list[int]  # indices of the frame's people, or NOBODY
    right: list[bool]
    peak_inside: list[bool]  # for MAP_METHODS
    detected: bool  # whether any detected player is the answer
    confidence: float  # the student's share for its pick
    answer_xyxy: np.ndarray


def probabilities(heat: np.ndarray, frame: PosedFrame) -> np.ndarray:
    """Each player's share of the players' scores."""
    scores = np.maximum(scoring.player_scores(heat, frame), 1e-12)
    return scores / scores.sum()


def judge(
    frame: PosedFrame, student: np.ndarray, teacher: np.ndarray, label_xyxy: np.ndarray | None
) -> FrameScore:
    """Without a label, the teacher's pick stands for the answer."""
    picks = [
        scoring.pick(student, frame),
        scoring.pick(teacher, frame),
        scoring.pick_centre(frame),
        scoring.pick_largest(frame),
    ]
    answer = frame.people.boxes_xyxy[picks[1]] if label_xyxy is None else label_xyxy
    is_answer = scoring.matches(frame, answer)
    return FrameScore(
        picks=picks,
        right=[pick != scoring.NOBODY and bool(is_answer[pick]) for pick in picks],
        peak_inside=[scoring.peak_in_box(heat, frame, answer) for heat in (student, teacher)],
        detected=bool(is_answer.any()),
        confidence=float(probabilities(student, frame).max(initial=0)),
        answer_xyxy=answer,
    )


def summarise(frame_scores: Sequence[FrameScore], videos: Sequence[str], labelled: bool) -> dict[str, Any]:
    """The content of scores.json. Agreement with the teacher is never called accuracy."""
    measure = "accuracy" if labelled else "agreement"
    summary: dict[str, Any] = {"n": len(frame_scores), "measure": measure, "methods": {}, "by_video": {}}
    if not frame_scores:
        return summary
    right = dict(zip(METHODS, np.array([frame_score.right for frame_score in frame_scores]).T, strict=True))
    if not labelled:
        del right["pseudo_gt"]
    summary["methods"] = {name: scoring.share(hits, measure) for name, hits in right.items()}
    video_of_row = np.array(videos)
    for video in dict.fromkeys(videos):
        rows = video_of_row == video
        shares = {name: float(hits[rows].mean()) for name, hits in right.items()}
        summary["by_video"][video] = {"n": int(rows.sum()), **shares}
    if labelled:
        peaks = np.mean([frame_score.peak_inside for frame_score in frame_scores], axis=0).tolist()
        for name, peak in zip(MAP_METHODS, peaks, strict=True):
            summary["methods"][name]["peak_in_box"] = peak
        summary["student_minus"] = {
            name: scoring.paired_difference(right["cmes"], right[name], videos) for name in METHODS[1:]
        }
        summary["detector"] = scoring.share(
            np.array([frame_score.detected for frame_score in frame_scores]), "recall"
        )
    return summary


def headline(summary: dict[str, Any]) -> str:
    """The result in a sentence."""
    if not summary["n"]:
        return "The model is trained, but how far to trust it is unknown: no held-out frame could be scored."
    score = summary["methods"]["cmes"]
    low, high = score["ci95"]
    share = f"{score[summary['measure']]:.0%} of {summary['n']}"
    frames = f"{'simulated ' if summary['simulated'] else ''}frames (95% interval {low:.0%} to {high:.0%})"
    if summary["measure"] == "accuracy":
        return f"The student picks the receiver in {share} held-out {frames}."
    return f"No test labels were given. The student agrees with its teacher in {share} held-out {frames}."


def score_table(summary: dict[str, Any]) -> str:
    """scores.json in words."""
    measure = summary["measure"]
    lines = [headline(summary)]
    if summary["methods"]:
        lines += ["", f"{'':<22}{measure:>10}   95% interval"]
    for name, score in summary["methods"].items():
        lines.append(_row(METHOD_NAMES[name], score[measure], score["ci95"]))
    if "detector" in summary:
        lines.append(_row("receiver detected", summary["detector"]["recall"], summary["detector"]["ci95"]))
    if unused := summary["split"]["unused_labels"]:
        lines += ["", f"{unused} more labels lie outside the test set; no box of theirs was used."]
    return "\n".join(lines)


def _row(name: str, share: float, interval: list[float]) -> str:
    return f"{name:<22}{share:>10.3f}   {interval[0]:.3f} to {interval[1]:.3f}"
