"""Which jobs a goal still needs, given the files that exist and the jobs in the queue."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from models.errors import UserError
from pipeline.slurm.commands import Queued, Task, array_limits
from storage.core.jobs import Job
from tasks.core.devices import Resources
from tasks.core.graph import balanced, footage_s, in_groups, walk
from tasks.core.stage import Stage

FOOTAGE_PER_TASK_S = 1800  # enough that waiting for a node and loading the networks hardly count
MAX_ARRAY_TASKS = 200  # clusters limit arrays, and the jobs that one user may queue
FINISHING = Resources(cpus=1, memory_gb=4, time_min=15)


def viable(jobs: Sequence[Job], queued: Mapping[Task, Queued]) -> dict[Task, Queued]:
    """The queued tasks that can still finish. Slurm takes a while to notice the others."""
    found: dict[Task, Queued] = {}
    coming: set[str] = set()
    for job in jobs:
        tasks = {task: queued[task] for task in tasks_of(job) if task in queued}
        if tasks and all(name in coming or (job.workdir / name).exists() for name in job.needs):
            for (_, index), each in tasks.items():
                if each.state != "COMPLETING" and each.reason != "DependencyNeverSatisfied":
                    found[job, index] = each
                    coming.update(job.batches[index])
    return found


def tasks_of(job: Job) -> list[Task]:
    return [(job, index) for index in range(len(job.batches))]


def name_of(stage: Stage) -> str:
    """Of its file, under the work folder."""
    return f"{stage.kind}/{stage.path.name}"


def new_jobs(
    folder: Path,
    title: str,
    needed: Sequence[Stage],
    missing: Sequence[Stage],
    underway: Iterable[Task],
    cluster: str,
) -> dict[Job, Resources]:
    """Each job with what it asks for, after the jobs that it needs."""
    underway = list(underway)
    coming = {name for job, index in underway for name in job.batches[index]}
    jobs: dict[Job, Resources] = {}
    most_tasks = min([MAX_ARRAY_TASKS, *array_limits(cluster)])
    for group in in_groups([each for each in missing if name_of(each) not in coming]):
        count = max(min(math.ceil(footage_s(group) / FOOTAGE_PER_TASK_S), most_tasks), 1)
        batches = [list(map(name_of, batch)) for batch in balanced(group, count)]
        needs = walk(each for stage in group for each in stage.prerequisites)
        job = Job(folder, len(jobs), group[0].title, batches, list(map(name_of, needs)), cluster)
        jobs[job] = group[0].slurm
    last = Job(folder, len(jobs), f"{title}.finish", [[]], list(map(name_of, needed)), cluster)
    if jobs or not any((job.title, job.needs) == (last.title, last.needs) for job, _ in underway):
        jobs[last] = FINISHING
    return jobs


def dependencies(job: Job, ids: Mapping[Task, str]) -> list[str]:
    """The tasks that make its inputs, so that no other task's failure holds it up."""
    needs = set(job.needs)
    after = []
    for other in dict.fromkeys(other for other, _ in ids):
        tasks = [task for task in tasks_of(other) if task in ids and needs & set(other.batches[task[1]])]
        if tasks and other.cluster != job.cluster:
            where = f"with --sbatch=--clusters={other.cluster}" if other.cluster else "without --clusters"
            raise UserError(f"{other.title} is queued on another cluster; let it end, or submit {where}.")
        whole = len(tasks) == len(other.batches)
        after += [ids[tasks[0]].partition("_")[0]] if whole else [ids[task] for task in tasks]
    return after
