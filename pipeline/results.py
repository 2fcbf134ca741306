"""scores.json in words."""

from typing import Any

from models.evaluation.summary import METHOD_NAMES, headline


def score_table(summary: dict[str, Any]) -> str:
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
