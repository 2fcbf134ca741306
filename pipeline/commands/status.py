"""egopass status: each stage is done, stale or missing, and why."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from models.errors import UserError
from models.records import Provenance
from pipeline.settings import FIELDS, shown
from storage.core.provenance import stored_files
from tasks.core.graph import with_ancestors
from tasks.core.stage import Output
from tasks.experiments import TabulateExperiments
from tasks.plan import Plan
from tasks.tracking.passes import ListPasses

OTHER_GOALS = {TabulateExperiments: "RunExperiments", ListPasses: "FindPasses"}
CHANGES = {
    "video": "the video changed",
    "stage_version": "egopass changed how it is made",
    "labelled_times": "the labelled times changed",
    "labels": "the labels changed",
    "split": "the split changed",
    "study": "the study's clicks changed",
}


def status(plan: Plan) -> str:
    older: dict[tuple[str, str], list[Provenance]] = {}
    groups = {stage.title: [each for each in plan.outputs if each.stage is stage] for stage in plan.stages()}
    main = set(plan.outputs)
    for top in (each for each in plan.tops if each not in main and each.stage in OTHER_GOALS):
        others = (each for each in with_ancestors([top]) if each not in main)
        groups.setdefault(OTHER_GOALS[top.stage], []).extend(others)
    planned = {output.path for outputs in groups.values() for output in outputs}
    for _, provenance in sorted(stored_files(plan.workdir, but=planned), key=lambda pair: _age(pair[0])):
        older.setdefault((provenance.stage, provenance.source), []).append(provenance)
    lines = [str(plan.workdir), plan.note, ""]
    for title, outputs in groups.items():
        states = [_state(each, older.get((each.stage.title, each.provenance.source), [])) for each in outputs]
        lines.append(f"{title:<15} {_summary(states)}")
    lines += [f"\n{name} is left out: {why}." for name, why in plan.failures().items()]
    return "\n".join(lines)


def _age(path: Path) -> float:
    return -path.stat().st_mtime


def _state(output: Output, older: Sequence[Provenance]) -> tuple[str, str]:
    try:
        stored = output.stored()
    except UserError as error:
        return "damaged", str(error)
    if stored:
        return ("failed", f"{stored.source} is unreadable") if stored.failure else ("done", "")
    now = output.provenance
    if any(each.fingerprint == now.fingerprint for each in older):
        return "missing", "it will go on from a checkpoint"
    alike = [each for each in older if each.settings.keys() == now.settings.keys()] or older
    if not alike:
        return "missing", f"not run yet for {now.source}" if now.source else "not run yet"
    nearest = min(alike, key=lambda each: len(_changes(each, now)))
    return "stale", ", ".join(_changes(nearest, now)) or "its inputs changed"


def _changes(old: Provenance, new: Provenance) -> list[str]:
    return [
        f"{name} was {shown(old.settings.get(name, 'unset'))} and is now {shown(value)}"
        if name in FIELDS and name not in CHANGES
        else CHANGES.get(name, f"{name} changed")
        for name, value in new.settings.items()
        if old.settings.get(name) != value
    ]


def _summary(states: list[tuple[str, str]]) -> str:
    counts = Counter(state for state, _ in states)
    worst = next(state for state in ("damaged", "stale", "missing", "failed", "done") if counts[state])
    reasons = list(dict.fromkeys(why for state, why in states if state == worst and why))
    if worst == "missing" and counts["missing"] == len(states) > 1:
        reasons = ["not run yet"]
    more = f"; and {len(reasons) - 3} more" if len(reasons) > 3 else ""
    files = f"{counts['done']} of {len(states)} files" if len(states) > 1 else ""
    return f"{worst:<9}{files:<18}{'; '.join(reasons[:3])}{more}".rstrip()
