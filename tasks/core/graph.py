"""Walks the graph that the stages' requires() make."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from storage.core.provenance import read_provenance, stored_files

if TYPE_CHECKING:
    from tasks.core.stage import Stage


def walk(tasks: Iterable["Stage"]) -> list["Stage"]:
    """A stage for each file of these tasks and for all that those are made from, each after its inputs."""
    ordered: dict[str, Stage] = {}

    def visit(stage: "Stage") -> None:
        if stage.fingerprint not in ordered:
            for each in stage.prerequisites:
                visit(each)
            ordered[stage.fingerprint] = stage

    for task in tasks:
        for member in task.members:
            visit(member)
    return list(ordered.values())


def in_groups(stages: Sequence["Stage"]) -> list[list["Stage"]]:
    """The videos of one stage and settings together, each group after all that it needs."""
    depths: dict[str, int] = {}
    for stage in walk(stages):
        depths[stage.fingerprint] = 1 + max(
            (depths[each.fingerprint] for each in stage.prerequisites), default=0
        )
    groups = defaultdict(list)
    for stage in sorted(stages, key=lambda each: depths[each.fingerprint]):
        alike = stage.all_settings if stage.is_per_video else stage.fingerprint
        groups[type(stage), depths[stage.fingerprint], alike].append(stage)
    return list(groups.values())


def footage_s(stages: Sequence["Stage"]) -> float:
    names = {stage.source_name for stage in stages} - {""}
    return sum(stages[0].project.source(name).duration_s for name in names)


def balanced(group: Sequence["Stage"], count: int) -> list[list["Stage"]]:
    """At most `count` batches with about the same length of footage. A video's files stay together."""
    videos = defaultdict(list)
    for stage in group:
        videos[stage.source_name].append(stage)
    batches: list[list[Stage]] = [[] for _ in range(min(count, len(videos)))]
    loads_s = [0.0] * len(batches)
    for some in sorted(videos.values(), key=lambda some: -footage_s(some)):
        lightest = loads_s.index(min(loads_s))
        batches[lightest] += some
        loads_s[lightest] += footage_s(some) + 1e-3
    return batches


def unreadable(stages: Iterable["Stage"]) -> dict[str, str]:
    """The videos that these stages could not read, and why."""
    reading = (each for each in stages if each.reads_video)
    return {
        each.source_name: why
        for each in reading
        if (why := each.project.source(each.source_name).failure or each.failure())
    }


def latest_files(task: "Stage") -> dict[str, Path]:
    """By video, the stage's file or, until that is made, its newest of other settings or an older egopass."""
    found = {each.source_name: each.path for each in task.members if each.path.exists()}
    if missing := {each.source_name for each in task.members} - found.keys():
        stored = sorted(stored_files(task.project.workdir), key=lambda pair: pair[0].stat().st_mtime)
        by_fingerprint = {provenance.fingerprint: provenance for _, provenance in stored}
        for path, provenance in stored:
            if provenance.stage == task.title and provenance.source in missing:
                first = provenance
                while first.inputs and first.inputs[0] in by_fingerprint:
                    first = by_fingerprint[first.inputs[0]]
                is_same_video = (
                    first.settings.get("video") == task.project.source(provenance.source).content_id
                )
                if is_same_video and "labelled_times" not in first.settings:
                    found[provenance.source] = path
    return {name: path for name, path in found.items() if not read_provenance(path).failure}


def prepare(stages: Iterable["Stage"]) -> None:
    for stage in {(type(each), *each.declared.items()): each for each in stages}.values():
        stage.prepare()


def delete(stages: Sequence["Stage"], known: Sequence["Stage"] = ()) -> None:
    """Deletes their files and all that was made from those, under any settings.

    `known` are stages whose files may be missing or damaged, and so cannot tell what they were made from.
    """
    files, children = defaultdict(set), defaultdict(set)
    planned = [(stage.path, stage.provenance) for stage in (*stages, *known)]
    for path, provenance in (*planned, *stored_files(stages[0].project.workdir)):
        files[provenance.fingerprint].add(path)
        for parent in provenance.inputs:
            children[parent].add(provenance.fingerprint)

    def delete_from(fingerprint: str) -> None:
        # The last made goes first, so that a kill in between leaves no file without its inputs.
        for child in children.pop(fingerprint, ()):
            delete_from(child)
        for path in files.pop(fingerprint, ()):
            path.unlink(missing_ok=True)

    for stage in stages:
        delete_from(stage.fingerprint)
