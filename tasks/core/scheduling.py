"""What Luigi schedules for a stage: whatever is missing behind it, in a batch of videos for each worker.

With several workers Luigi forks for each task, so a task for each video would load the networks each time.
"""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import luigi
from luigi.task import flatten

from tasks.core.devices import devices, shares
from tasks.core.graph import balanced, delete, in_groups, prepare, walk
from tasks.core.parameters import RUN_ID, StageParameters

if TYPE_CHECKING:
    from tasks.core.stage import Stage


@dataclass
class Build:
    """What the tasks of one run of Luigi share."""

    workers: int
    task_of: dict[Any, "Stage"] = field(default_factory=dict)  # by the path of a file
    forced: set[str] = field(default_factory=set)


_builds: WeakKeyDictionary[luigi.worker.Worker, Build] = WeakKeyDictionary()


def current_build() -> Build | None:
    """Luigi does not tell a task which worker is asking, so that is found among the callers."""
    frame = inspect.currentframe()
    while frame := frame.f_back if frame else None:
        is_luigi = frame.f_globals.get("__name__") == luigi.worker.__name__
        if is_luigi and isinstance(worker := frame.f_locals.get("self"), luigi.worker.Worker):
            return _builds.setdefault(worker, Build(max(worker.worker_processes, 1)))
    return None


def awaits_force(stage: "Stage") -> bool:
    """`force` acts once in a build, when the stage is scheduled."""
    return stage.force and (build := current_build()) is not None and stage.task_id not in build.forced


def dependencies(stage: "Stage") -> list[luigi.Task]:
    """Also those behind a file that exists, since a stage may read its inputs' inputs."""
    if awaits_force(stage) and (build := current_build()):
        build.forced.add(stage.task_id)
        prepare(stage.forced())
        delete(stage.forced(), walk([stage]))
    own = [task for each in stage.members for task in flatten(each.requires())]
    stands_for_all = stage.is_per_video and not stage.only and not stage.is_batch
    behind = walk(
        [stage] if stands_for_all else [each for member in stage.members for each in member.prerequisites]
    )
    return [*tasks_for(behind), *(task for task in own if not isinstance(task, StageParameters))]


def tasks_for(stages: Sequence["Stage"]) -> list[luigi.Task]:
    """The tasks that make those of their files that are missing. Each file gets one task in a build."""
    build = current_build() or Build(workers=1)
    missing = [stage for stage in stages if not stage.complete()]
    for group in in_groups([stage for stage in missing if stage.path not in build.task_of]):
        batches, available = balanced(group, build.workers), devices(group[0].device or "auto")
        takes_a_device = len(batches) == 1 and group[0].slurm.gpu
        if takes_a_device:  # several such tasks, as in RunExperiments, take turns
            taken = sum(bool(task.resources) for task in set(build.task_of.values()))
            available = [available[taken % len(available)]]
        for batch, machine in zip(batches, shares(len(batches), available), strict=True):
            first: Any = batch[0]
            task = first.batch(batch) if first.is_per_video else first
            task.machine = machine
            if takes_a_device:
                task.resources = {**task.resources, f"egopass_{machine.device}_{RUN_ID}": 1}
            build.task_of.update({stage.path: task for stage in batch})
    return list(dict.fromkeys(build.task_of[stage.path] for stage in missing))
