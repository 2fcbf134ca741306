"""The jobs of a work folder, for egopass status. A job is judged by its files, not by Slurm's word."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from models.errors import UserError
from pipeline.slurm.commands import Queued, Task, queue
from pipeline.slurm.dividing import tasks_of, viable
from storage.core.jobs import DONE_LINE, Job, all_jobs, last_lines

LOGS_SHOWN = 3  # for one array


def overview(workdir: Path) -> list[str]:
    jobs = all_jobs(workdir)
    if not jobs:
        return []
    try:
        queued, heading = queue(jobs), "Slurm jobs"
    except UserError:
        queued, heading = None, "Slurm jobs, by their files alone, since the queue cannot be read from here"
    able = viable(jobs, queued or {})
    lines = ["", heading]
    for job in _of_interest(jobs, queued or {}):
        states = {task: _state(task, queued, able) for task in tasks_of(job)}
        counts = Counter(states.values())
        summary = ", ".join(f"{n} {state}" if len(states) > 1 else state for state, n in counts.items())
        ids = {queued[task].id.partition("_")[0] for task in states if queued and task in queued}
        lines.append(f"{job.title:<24}{summary}{''.join(f' (job {each})' for each in ids)}")
        logs = [job.log(index) for (_, index), state in states.items() if state in ("failed", "unfinished")]
        for log in logs[:LOGS_SHOWN]:
            lines += [f"    {line}" for line in (*last_lines(log)[-1:], f"See {log}")]
    return lines


def is_done(task: Task) -> bool:
    job, index = task
    made = not job.is_last and all((job.workdir / name).exists() for name in job.batches[index])
    return made or DONE_LINE in last_lines(job.log(index))


def _state(task: Task, queued: Mapping[Task, Queued] | None, able: Mapping[Task, Queued]) -> str:
    job, index = task
    if queued and task in queued:
        found = queued[task]
        if found.state != "PENDING":
            return found.state.lower()
        return f"waiting: {found.reason}".removesuffix(": None") if task in able else "blocked by a failure"
    if is_done(task):
        return "done"
    if queued is None:
        return "unfinished" if job.log(index).exists() else "not started"
    return "failed" if job.log(index).exists() else "never ran"


def _of_interest(jobs: Sequence[Job], queued: Mapping[Task, Queued]) -> list[Job]:
    """Those of the last submission, those in the queue, and unfinished ones that the last one relies on."""
    latest = [job for job in jobs if job.folder == jobs[-1].folder]
    awaited = {name for job in latest for name in job.needs}
    shown = []
    for job in reversed(jobs):
        open_tasks = [task for task in tasks_of(job) if awaited.intersection(job.batches[task[1]])]
        if (
            job in latest
            or any(task in queued for task in tasks_of(job))
            or not all(map(is_done, open_tasks))
        ):
            shown.append(job)
        awaited.difference_update(*job.batches)
    return shown[::-1]
