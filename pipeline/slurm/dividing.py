"""Which jobs a goal still needs, given the files that exist and the jobs in the queue."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pipeline.slurm.commands import Queued, Task
from storage.core.jobs import Job
from tasks.core.graph import balanced, footage_s, in_groups, with_ancestors
from tasks.core.stage import Output

FOOTAGE_PER_TASK_S = 1800  # enough that waiting for a node and loading the networks hardly count
MAX_ARRAY_TASKS = 200  # clusters limit arrays, and the jobs that one user may queue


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


def new_jobs(
    folder: Path, goal: str, needed: Sequence[Output], missing: Sequence[Output], underway: Iterable[Task]
) -> dict[Job, list[Output]]:
    """Each job with what it makes, after the jobs that it needs."""
    workdir, underway = folder.parents[1], list(underway)

    def names(outputs: Iterable[Output]) -> list[str]:
        return [each.path.relative_to(workdir).as_posix() for each in outputs]

    coming = {workdir / name for job, index in underway for name in job.batches[index]}
    jobs: dict[Job, list[Output]] = {}
    for group in in_groups([each for each in missing if each.path not in coming]):
        batches = [names(batch) for batch in balanced(group, _task_count(group))]
        needs = with_ancestors(each for output in group for each in output.all_inputs())
        jobs[Job(folder, len(jobs), group[0].stage.title, batches, names(needs))] = group
    last = Job(folder, len(jobs), f"{goal}.finish", [[]], names(needed))
    if jobs or not any((job.title, job.needs) == (last.title, last.needs) for job, _ in underway):
        jobs[last] = []
    return jobs


def _task_count(group: Sequence[Output]) -> int:
    one_of_each_video = list({each.provenance.source: each for each in group}.values())
    return min(max(math.ceil(footage_s(one_of_each_video) / FOOTAGE_PER_TASK_S), 1), MAX_ARRAY_TASKS)


def dependencies(job: Job, ids: Mapping[Task, str]) -> list[str]:
    """The tasks that make its inputs, so that no other task's failure holds it up."""
    needs = set(job.needs)
    after = []
    for other in dict.fromkeys(other for other, _ in ids):
        tasks = [task for task in tasks_of(other) if task in ids and needs & set(other.batches[task[1]])]
        whole = len(tasks) == len(other.batches)
        after += [ids[tasks[0]].partition("_")[0]] if whole else [ids[task] for task in tasks]
    return after
