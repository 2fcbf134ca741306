"""Each stage of a work folder: done, stale or missing, and why."""

from argparse import ArgumentParser, Namespace
from collections import Counter, defaultdict
from collections.abc import Sequence

from models.errors import UserError
from models.records import Provenance
from pipeline.command import Command, main_goal
from pipeline.goals import Goal, goals_in_use
from pipeline.slurm.overview import overview
from storage.core.provenance import stored_files
from tasks.core.flags import FIELDS, shown
from tasks.core.graph import unreadable, walk
from tasks.core.stage import Stage
from tasks.student.frames import damage_lines

CHANGES = {
    "video": "the video changed",
    "stage_version": "egopass changed how it is made",
    "labelled_times": "the labelled times changed",
    "labels": "the labels changed",
    "split": "the split changed",
    "study": "the study's clicks changed",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("workdir")


def run(args: Namespace) -> None:
    main = main_goal(args.workdir)
    workdir, groups = main.project.workdir, _groups(main)
    older = defaultdict(list)
    unplanned = stored_files(workdir, but={stage.path for some in groups.values() for stage in some})
    for _, provenance in sorted(unplanned, key=lambda pair: -pair[0].stat().st_mtime):
        older[provenance.stage, provenance.source].append(provenance)
    print(workdir, *Command(main).notes(), "", sep="\n")
    states = {
        title: [_state(each, older[each.title, each.source_name]) for each in some]
        for title, some in groups.items()
    }
    for title, some in states.items():
        print(f"{title:<15} {_summary(some)}")
    in_state = defaultdict(list)
    for title, stages in groups.items():
        for stage, (state, _) in zip(stages, states[title], strict=True):
            in_state[state].append(stage)
    failures = {each.name: each.failure for each in main.project.sources if each.failure}
    failures |= unreadable(in_state["failed"])
    for line in damage_lines(in_state["done"]):
        print(f"\n{line}")
    for line in (*(f"\n{name} is left out: {why}." for name, why in failures.items()), *overview(workdir)):
        print(line)


def _groups(main: Stage) -> dict[str, list[Stage]]:
    """A line for each stage of the main goal, and one for all else that another goal needs."""
    groups, seen = defaultdict(list), set()
    for goal in goals_in_use(main):
        for stage in walk([goal]):
            if stage not in seen and not isinstance(stage, Goal):
                groups[stage.title if goal == main else goal.title].append(stage)
                seen.add(stage)
    return groups


def _state(stage: Stage, older: Sequence[Provenance]) -> tuple[str, str]:
    try:
        stored = stage.stored()
    except UserError as error:
        return "damaged", str(error)
    if stored:
        return ("failed", f"{stored.source} is unreadable") if stored.failure else ("done", "")
    now = stage.provenance
    if any(each.fingerprint == now.fingerprint for each in older):
        return "missing", "it will go on from a checkpoint"
    alike = [each for each in older if each.settings.keys() == now.settings.keys()] or older
    if not alike:
        return "missing", f"not run yet for {now.source}" if now.source else "not run yet"
    nearest = min(alike, key=lambda each: len(_changes(each, now)))
    otherwise = (
        "its inputs changed" if nearest.settings.keys() == now.settings.keys() else CHANGES["stage_version"]
    )
    return "stale", ", ".join(_changes(nearest, now)) or otherwise


def _changes(old: Provenance, new: Provenance) -> list[str]:
    return [
        f"{name} was {shown(old.settings[name])} and is now {shown(value)}"
        if name in FIELDS and name not in CHANGES
        else CHANGES.get(name, f"{name.replace('_', ' ')} changed")
        for name, value in new.settings.items()
        if old.settings.get(name, value) != value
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
