"""Adds up the held-out frames' scores, and says them in words."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from models.evaluation import intervals, scoring
from models.evaluation.frame_scores import shares
from models.evaluation.records import METHOD_NAMES, STUDENT, TEACHER, FrameScore, headline_method, in_order
from models.evaluation.verdict import findings, headline, lead_limits, play_limits
from models.records import PosedFrame


def probabilities(heat: np.ndarray, frame: PosedFrame) -> np.ndarray:
    """Each player's share of the players' scores."""
    return shares(scoring.player_scores(heat, frame))


def alike(frames: Sequence[FrameScore]) -> Sequence[Hashable]:
    return intervals.clusters([each.video for each in frames], [each.time_s for each in frames])


def summarise(
    frames: Sequence[FrameScore], labelled: bool, clusters: Sequence[Hashable] = ()
) -> dict[str, Any]:
    """The content of scores.json. Agreement with the teacher is never called accuracy."""
    measure = "accuracy" if labelled else "agreement"
    summary: dict[str, Any] = {"n": len(frames), "measure": measure, "methods": {}, "by_video": {}}
    if not frames:
        return summary
    names = [name for name in frames[0].picks if labelled or name != TEACHER]
    clusters = clusters or alike(frames)
    right = {name: np.array([each.picks[name].right for each in frames]) for name in names}
    for name, hits in right.items():
        top2 = float(np.mean([each.picks[name].top2 for each in frames]))
        summary["methods"][name] = intervals.share(hits, measure, clusters) | {"top2": top2}
    rows_of: dict[str, list[int]] = {}
    for row, frame in enumerate(frames):
        rows_of.setdefault(frame.video, []).append(row)
    for video, rows in rows_of.items():
        summary["by_video"][video] = {"n": len(rows)} | {name: right[name][rows].mean() for name in names}
    if not labelled:
        return summary
    for name in frames[0].peak_inside:
        summary["methods"][name]["peak_in_box"] = float(np.mean([each.peak_inside[name] for each in frames]))
    best = headline_method(names)
    for ours in dict.fromkeys((STUDENT, best)):
        summary[f"{METHOD_NAMES[ours]}_minus"] = {
            name: intervals.paired_difference(right[ours], right[name], clusters)
            for name in names
            if name != ours
        }
    chance = np.array([each.chance for each in frames])
    summary["chance"] = {
        measure: float(chance.mean()),
        "lead": intervals.paired_difference(right[best], chance, clusters),
    }
    summary["detector"] = intervals.share(np.array([each.detected for each in frames]), "recall", clusters)
    return summary


def score_table(summary: dict[str, Any]) -> str:
    """scores.json in words."""
    measure = summary["measure"]
    lines = [headline(summary), *(each["claim"] for each in findings(summary))]
    if summary["methods"]:
        lines += ["", f"{'':<22}{measure:>10}   95% interval"]
    for name, score in in_order(summary["methods"]).items():
        is_model = name == headline_method(summary["methods"])
        lines.append(_row(METHOD_NAMES[name] + " (the model)" * is_model, score[measure], score["ci95"]))
    if "chance" in summary:
        lines.append(f"{'a random player':<22}{summary['chance'][measure]:>10.3f}")
    if "detector" in summary:
        lines.append(_row("receiver detected", summary["detector"]["recall"], summary["detector"]["ci95"]))
    lines += [f"\n{limit} {meaning}" for limit, meaning in (*lead_limits(summary), *play_limits(summary))]
    if unused := summary["split"]["unused_labels"]:
        lines += ["", f"{unused} more labels lie outside the test set; no box of theirs was used."]
    return "\n".join(lines)


def _row(name: str, share: float, interval: list[float]) -> str:
    return f"{name:<22}{share:>10.3f}   {interval[0]:.3f} to {interval[1]:.3f}"
