"""egopass clean: what the current settings no longer use."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from models.errors import UserError
from pipeline.goal import goals
from pipeline.planning import Request, stored_plan
from pipeline.slurm.commands import queue
from pipeline.slurm.dividing import tasks_of
from pipeline.slurm.overview import is_done
from storage.core.atomic import PARTIAL_SUFFIX
from storage.core.jobs import Job, all_jobs, submission_files
from storage.core.provenance import stored_files
from tasks.plan import Plan

# No lock tells whether a partial file's writer lives, but one that does writes far more often than this.
ABANDONED_AFTER_S = 3600
PARTIAL_FILES = "." + "[0-9a-f]" * 16 + PARTIAL_SUFFIX


@dataclass(frozen=True)
class Unused:
    path: Path
    size_bytes: int
    what: str


def clean(workdir: str, remove: bool) -> str:
    plans = current_plans(workdir)
    jobs = all_jobs(plans[0].workdir)
    active, note = _active(jobs)
    found = unused(plans, jobs, active)
    if remove:
        for each in found:
            each.path.unlink(missing_ok=True)
        for folder in {job.folder for job in jobs} - {job.folder for job in active}:
            with suppress(OSError):  # it holds a file of the user's
                folder.rmdir()
    total = f"{len(found)} file{'s' * (len(found) != 1)}, {_size(sum(each.size_bytes for each in found))}"
    summary = f"Removed {total}." if remove else f"{total}. Add --remove to remove them."
    lines = [
        f"{_size(each.size_bytes):>9}  {each.path.relative_to(plans[0].workdir)}  ({each.what})"
        for each in found
    ]
    return "\n".join([*lines, summary if found else "There is nothing to remove.", note]).rstrip()


def current_plans(workdir: str) -> list[Plan]:
    """The work folder's own plan, and that of every other goal which can run in it."""
    plans = [stored_plan(workdir)]
    for goal in {goal.make_plan.__qualname__: goal for goal in goals().values()}.values():
        with suppress(UserError):
            plans.append(goal.make_plan(Request(workdir))[0])
    return plans


def _active(jobs: Sequence[Job]) -> tuple[list[Job], str]:
    """The jobs that may still run, and what to tell the user of them."""
    try:
        active = list(dict.fromkeys(job for job, _ in queue(jobs)))
        note = "What the jobs in the queue need is kept."
    except UserError:
        active = [job for job in jobs if not all(map(is_done, tasks_of(job)))]
        note = "Slurm's queue cannot be read from here, so what any unfinished job needs is kept."
    return active, note if active else ""


def unused(plans: Sequence[Plan], jobs: Sequence[Job], active: Sequence[Job]) -> list[Unused]:
    workdir = plans[0].workdir
    outputs = [output for plan in plans for output in plan.outputs]
    kept = {output.path for output in outputs}
    kept |= {workdir / name for job in active for names in (job.needs, *job.batches) for name in names}
    checkpointed = {path.stem for path in kept if not path.exists()}
    # A stage that no plan has tells nothing: its goal may only have failed to plan.
    stages = {output.stage.title for output in outputs}
    # A video may be out of reach only for now.
    unreadable = {output.source.name for output in outputs if output.source and output.source.failure}
    what = {
        path: " of ".join(filter(None, (provenance.stage, provenance.source)))
        for path, provenance in stored_files(workdir, but=kept)
        if provenance.stage in stages and provenance.source not in unreadable
        if path.name.split(".")[0] not in checkpointed
    }
    what |= dict.fromkeys(_abandoned(workdir), "left by a run that was killed")
    what |= dict.fromkeys(_of_ended_submissions(jobs, active), "of jobs that have ended")
    return [
        Unused(path, path.stat().st_size, text)
        for path, text in what.items()
        if path.is_file() and not path.is_symlink()
    ]


def _abandoned(workdir: Path) -> list[Path]:
    abandoned = []
    for path in (path for depth in range(3) for path in workdir.glob("*/" * depth + PARTIAL_FILES)):
        with suppress(FileNotFoundError):  # its writer has just finished
            if time.time() - path.stat().st_mtime > ABANDONED_AFTER_S:
                abandoned.append(path)
    return sorted(abandoned)


def _of_ended_submissions(jobs: Sequence[Job], active: Sequence[Job]) -> list[Path]:
    submissions = defaultdict(list)
    for job in jobs:
        submissions[job.folder].append(job)
    busy = {job.folder for job in active}
    return [
        path for folder, some in submissions.items() if folder not in busy for path in submission_files(some)
    ]


def _size(size_bytes: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size_bytes >= scale:
            return f"{size_bytes / scale:.1f} {unit}"
    return f"{size_bytes} B"
