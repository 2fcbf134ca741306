"""What was submitted to Slurm: a folder for each submission, with its record, scripts and logs."""

import json
import os
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from models.errors import UserError
from storage.core.atomic import write_if_changed
from storage.core.h5 import FORMAT_VERSION, check_format_version
from storage.core.hashing import digest

RECORD_FILE = "jobs.json"
PLAN_FILE = "plan.json"
DONE_LINE = "The job is done."  # ends the log of a job that succeeded
LOG_TAIL_BYTES = 4096


@dataclass(frozen=True, eq=False)
class Job:
    """One Slurm job, or an array with a task for each batch. Files are named as under the work folder."""

    folder: Path  # of its submission
    number: int
    title: str  # its stage's; the last job has its goal's
    batches: list[list[str]]  # the files that each task makes; the last job makes none
    needs: list[str]
    cluster: str = ""  # as in sbatch's --clusters; empty for the local one

    @property
    def workdir(self) -> Path:
        return self.folder.parents[1]

    @property
    def name(self) -> str:
        """How it is found in the queue. Slurm reuses ids, and a copied work folder has no jobs of its own."""
        return f"egopass-{self.title}-{digest(str(self.script))[:8]}"

    @property
    def is_last(self) -> bool:
        return not self.batches[0]

    @property
    def script(self) -> Path:
        return self.folder / f"{self.number}-{self.title}.sh"

    def log(self, index: int | str) -> Path:
        return self.folder / f"{self.number}-{self.title}-{index}.log"


def new_submission_folder(workdir: Path) -> Path:
    """Names sort by time."""
    return workdir / "jobs" / f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(2)}"


def write_jobs(folder: Path, jobs: list[Job]) -> None:
    rows = [{name: value for name, value in asdict(job).items() if name != "folder"} for job in jobs]
    record = {"format_version": FORMAT_VERSION, "jobs": rows}
    write_if_changed(folder / RECORD_FILE, json.dumps(record).encode())


def read_jobs(folder: Path) -> list[Job]:
    path = folder / RECORD_FILE
    try:
        record = json.loads(path.read_bytes())
        check_format_version(record["format_version"], path)
        return [Job(folder, **row) for row in record["jobs"]]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged; delete its folder once its jobs have ended.") from error


def all_jobs(workdir: Path) -> list[Job]:
    """In the order of submission."""
    return [
        job for path in sorted(workdir.glob(f"jobs/*Z-*/{RECORD_FILE}")) for job in read_jobs(path.parent)
    ]


def submission_files(jobs: list[Job]) -> list[Path]:
    """All that egopass wrote for these jobs. Records come last, so that a removal can be taken up again."""
    paths = [path for job in jobs for path in (job.script, *map(job.log, range(len(job.batches))))]
    paths += dict.fromkeys(job.folder / name for job in jobs for name in (PLAN_FILE, RECORD_FILE))
    return [path for path in paths if path.is_file()]


def last_lines(log: Path) -> list[str]:
    if not log.is_file():
        return []
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - LOG_TAIL_BYTES, 0))
        return [line for line in file.read().decode(errors="replace").splitlines() if line.strip()]
