"""Slurm's own commands."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from models.errors import UserError
from storage.core.jobs import Job

ANSWER_TIMEOUT_S = 120
NAMES_PER_CALL = 2000  # one argument holds 128 KiB
# These would narrow what squeue and scancel see, or pass for a new job's own when a job submits it.
DROPPED_VARIABLES = ("SQUEUE_", "SCANCEL_", "SLURM_ARRAY_", "SLURM_RESTART_COUNT", "SBATCH_WAIT")
ENDED = (
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"),
)

Task = tuple[Job, int]  # a job, and the index of one of its batches


@dataclass(frozen=True)
class Queued:
    id: str  # 12, or 12_3 in an array
    state: str
    reason: str


def require_slurm(program: str = "sbatch") -> None:
    if not shutil.which(program):
        raise UserError(f"This machine has no {program}; run this on the cluster's login node.")


def _run(*command: str) -> str:
    require_slurm(command[0])
    environment = {name: text for name, text in os.environ.items() if not name.startswith(DROPPED_VARIABLES)}
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            env=environment,
            timeout=ANSWER_TIMEOUT_S,
        )
    except subprocess.TimeoutExpired as error:
        raise UserError(f"{command[0]} gave no answer in {ANSWER_TIMEOUT_S} s; try again later.") from error
    if done.returncode:
        said = "; ".join(line.split("error: ")[-1].rstrip(".") for line in done.stderr.strip().splitlines())
        raise UserError(f"{command[0]} failed ({said}); put that right and run this again.")
    return done.stdout


def _on(cluster: str) -> list[str]:
    return [f"--clusters={cluster}"] if cluster else []


def sbatch(job: Job, arguments: Sequence[str]) -> str:
    """The new job's id."""
    if printed := _run("sbatch", "--parsable", *arguments).split():
        return printed[-1].split(";")[0]
    for queued in _listed([job]).values():  # with --quiet it prints nothing
        return queued.id.partition("_")[0]
    raise UserError("sbatch queued no job; leave out any --sbatch option that stops it, such as --test-only.")


def array_limits(cluster: str) -> list[int]:
    """Those that Slurm sets on the number of tasks in an array."""
    try:
        config = _run("scontrol", *_on(cluster), "show", "config")
    except UserError:  # a dry run needs no Slurm
        return []
    return list(map(int, re.findall(r"(?:MaxArraySize|max_array_tasks) *= *(\d+)", config)))


def queue(jobs: Sequence[Job]) -> dict[Task, Queued]:
    """Their tasks that have not ended."""
    return {task: each for task, each in _listed(jobs).items() if each.state not in ENDED}


def _listed(jobs: Sequence[Job]) -> dict[Task, Queued]:
    named, found = {job.name: job for job in jobs}, {}
    # By name and not by user, since several users may share a work folder.
    squeue = ("squeue", "--all", "--array", "--noheader", "--states=all", "--format=%j|%i|%T|%r")
    listing = ""
    for cluster in dict.fromkeys(job.cluster for job in jobs):
        names = [job.name for job in jobs if job.cluster == cluster]
        parts = (names[start : start + NAMES_PER_CALL] for start in range(0, len(names), NAMES_PER_CALL))
        listing += "".join(_run(*squeue, *_on(cluster), f"--name={','.join(part)}") for part in parts)
    for name, *row in (line.split("|", 3) for line in listing.splitlines()):
        if name in named:
            task = Queued(*row)
            found[named[name], int(task.id.partition("_")[2] or 0)] = task
    return found


def cancelling(tasks: Mapping[Task, Queued]) -> list[list[str]]:
    """The commands that cancel them."""
    ids = defaultdict(list)
    for (job, _), queued in tasks.items():
        ids[job.cluster].append(queued.id)
    return [["scancel", "--quiet", *_on(cluster), *some] for cluster, some in ids.items()]


def cancel(tasks: Mapping[Task, Queued]) -> None:
    for command in cancelling(tasks):
        _run(*command)


def requeue_this_job() -> None:
    # One task of an array has the whole array's id as its SLURM_JOB_ID.
    array, index = os.environ.get("SLURM_ARRAY_JOB_ID"), os.environ.get("SLURM_ARRAY_TASK_ID")
    _run("scontrol", "requeue", f"{array}_{index}" if array else os.environ["SLURM_JOB_ID"])
