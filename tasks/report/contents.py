"""What the report says of the scores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from models.evaluation import mistakes, verdict
from models.evaluation.folds import group_scores
from models.evaluation.records import METHOD_NAMES, FrameScore, headline_method, in_order
from models.records import Provenance
from storage.pages import write_page
from storage.pages.report.pictures import browsed_frames

MAX_LISTED = 100  # rows of a table
SECTIONS = ("unreadable", "skipped", "folds", "passes", "experiments", "study", "training", "gallery")


def write_report(
    path: Path,
    provenance: Provenance,
    summary: dict[str, Any],
    frames: Sequence[FrameScore],
    frame_files: Mapping[str, Path],
    **sections: Any,
) -> None:
    """`sections` are those of SECTIONS that this report has."""
    best, passes = headline_method(summary["methods"]), sections.get("passes")
    if pooled := sections.pop("folds", None):
        sections["folds"] = {
            "summary": pooled,
            "methods": in_order(pooled["methods"]),
            "groups": group_scores(pooled),
            "headline": verdict.headline(pooled),
            "findings": verdict.findings(pooled),
            "limits": list(verdict.limits(pooled, None)),
        }
    write_page(
        path,
        "report/report.html",
        provenance,
        summary=summary,
        methods=in_order(summary["methods"]),
        best=best,
        names=METHOD_NAMES,
        most=MAX_LISTED,
        headline=verdict.headline(summary),
        findings=verdict.findings(summary),
        limits=list(verdict.limits(summary, passes["in_training"] if passes else None)),
        standing=verdict.standing,
        by_confidence=mistakes.by_confidence(frames),
        by_cause=mistakes.by_cause(frames),
        browser=browsed_frames(mistakes.worst_first(frames), frame_files, path.parent),
        **dict.fromkeys(SECTIONS) | sections,
    )
