"""Slurm's own commands."""

import os
import shutil
import subprocess
from collections.abc import Sequence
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


def sbatch(arguments: Sequence[str]) -> str:
    """The new job's id."""
    return _run("sbatch", "--parsable", *arguments).split()[-1].split(";")[0]


def queue(jobs: Sequence[Job]) -> dict[Task, Queued]:
    """Their tasks that have not ended."""
    named = {job.name: job for job in jobs}
    names, found = list(named), {}
    # By name and not by user, since several users may share a work folder.
    squeue = ("squeue", "--all", "--array", "--noheader", "--states=all", "--format=%j|%i|%T|%r")
    parts = (names[start : start + NAMES_PER_CALL] for start in range(0, len(names), NAMES_PER_CALL))
    listing = "".join(_run(*squeue, f"--name={','.join(part)}") for part in parts)
    for name, *row in (line.split("|", 3) for line in listing.splitlines()):
        if name in named and (task := Queued(*row)).state not in ENDED:
            found[named[name], int(task.id.partition("_")[2] or 0)] = task
    return found


def cancel(ids: Sequence[str]) -> None:
    if ids:
        _run("scancel", "--quiet", *ids)


def requeue_this_job() -> None:
    # One task of an array has the whole array's id as its SLURM_JOB_ID.
    array, index = os.environ.get("SLURM_ARRAY_JOB_ID"), os.environ.get("SLURM_ARRAY_TASK_ID")
    _run("scontrol", "requeue", f"{array}_{index}" if array else os.environ["SLURM_JOB_ID"])
