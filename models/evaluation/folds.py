"""Cross-validation: which footage each fold holds out, and the folds' scores pooled."""

from collections.abc import Mapping, Sequence
from typing import Any

from models.errors import UserError
from models.evaluation.records import METHOD_NAMES, FrameScore, headline_method, in_order
from models.evaluation.summary import summarise
from models.evaluation.verdict import findings, headline
from models.records import Label
from models.split import Part, Split, Unit, by_source, labels_in

FOLDS_OF_RECORDINGS = 3
MAX_FOLDS = 100
POOLED = "all"


def choose_folds(units: Sequence[Unit], labels: Sequence[Label]) -> dict[str, Split]:
    """By name. Each label is held out once, and footage without labels trains in every fold."""
    labels_of = by_source(labels)
    counts = {
        unit: count
        for unit in units
        if (
            count := len(
                labels_in(unit.part, [each for name in unit.part for each in labels_of.get(name, [])])
            )
        )
    }
    if len(counts) < 2:
        found = f"all lie in {next(iter(counts)).name}" if counts else "there are none"
        raise UserError(
            f"Cross-validation needs labels in at least two groups or recordings, and {found}; "
            "make some with `egopass label`, and pass --labels FILE."
        )
    held_out = _by_group(counts) if any(unit.group for unit in units) else _balanced(counts)
    if len(held_out) > MAX_FOLDS:
        raise UserError(
            f"The video table makes {len(held_out)} folds, over the limit of {MAX_FOLDS}; "
            "give it fewer groups, and a row for every labelled video."
        )
    return {
        name: Split(_part([unit for unit in units if unit not in some]), _part(some), f"{name} is held out")
        for name, some in held_out.items()
    }


def _by_group(counts: Mapping[Unit, int]) -> dict[str, list[Unit]]:
    held_out: dict[str, list[Unit]] = {}
    for unit in sorted(counts, key=lambda each: each.name):
        held_out.setdefault(f"{POOLED} (a group)" if unit.name == POOLED else unit.name, []).append(unit)
    return held_out


def _balanced(counts: Mapping[Unit, int]) -> dict[str, list[Unit]]:
    """A few folds with about as many labels each."""
    folds: list[list[Unit]] = [[] for _ in range(min(FOLDS_OF_RECORDINGS, len(counts)))]
    for unit in sorted(counts, key=lambda each: (-counts[each], each.name)):
        min(folds, key=lambda some: sum(counts[each] for each in some)).append(unit)
    return {f"fold {number}": some for number, some in enumerate(folds, 1)}


def _part(units: Sequence[Unit]) -> Part:
    return dict(sorted((name, spans) for unit in units for name, spans in unit.part.items()))


def pool(frames_of: Mapping[str, Sequence[FrameScore]], units: Sequence[Unit]) -> dict[str, Any]:
    """Like scores.json for all the folds' frames, with `groups`. The frames of a group count as alike."""
    unit_of = {name: number for number, unit in enumerate(units) for name in unit.part}
    frames = [each for some in frames_of.values() for each in some]
    groups = {name: summarise(some, labelled=True) for name, some in frames_of.items() if some}
    return summarise(frames, labelled=True, clusters=[unit_of[each.video] for each in frames]) | {
        "groups": {name: {"n": each["n"], "methods": each["methods"]} for name, each in groups.items()}
    }


def group_scores(summary: Mapping[str, Any]) -> dict[str, Any]:
    return summary["groups"] | {POOLED: summary}


def table_rows(summary: Mapping[str, Any]) -> list[tuple]:
    """Those of cross_validation.csv, with its header."""
    rows = [
        (group, method, scores["n"], *(round(each, 6) for each in (score["accuracy"], *score["ci95"])))
        for group, scores in group_scores(summary).items()
        for method, score in in_order(scores["methods"]).items()
    ]
    return [("group", "method", "n", "accuracy", "ci_low", "ci_high"), *rows]


def table_text(summary: Mapping[str, Any]) -> str:
    if not summary["n"]:
        return headline(summary)
    method, width = headline_method(summary["methods"]), max(map(len, ["held out", *summary["groups"]]))
    lines = [
        f"Cross-validation over {len(summary['groups'])} folds. {headline(summary)}",
        *(each["claim"] for each in findings(summary)),
        f"\n{'held out':<{width}}  frames  {METHOD_NAMES[method]:>8}   95% interval",
    ]
    for group, scores in group_scores(summary).items():
        accuracy, (low, high) = (scores["methods"][method][name] for name in ("accuracy", "ci95"))
        lines.append(f"{group:<{width}}  {scores['n']:>6}  {accuracy:>8.3f}   {low:.3f} to {high:.3f}")
    return "\n".join(lines)
