"""What runs inside a job: one batch of a submitted command, or its last step."""

import logging
import os
import signal
import socket
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from models.errors import UserError
from pipeline.slurm.commands import requeue_this_job
from pipeline.slurm.dividing import name_of
from pipeline.slurm.frozen import AGAIN, read_frozen
from storage.core.errors import explaining_os_errors
from storage.core.jobs import DONE_LINE, PLAN_FILE, Job, read_jobs
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage

log = logging.getLogger("egopass")


def work(job: Job, index: int, device: str) -> None:
    command = read_frozen(job.folder / PLAN_FILE, device)
    if gone := [name for name in job.needs if not (job.workdir / name).exists()]:
        raise UserError(f"{job.workdir / gone[0]} was removed while this job waited; {AGAIN}.")
    # A file's name stands for the code and the models as they were, so other names mean that those changed.
    planned = {name_of(stage): stage for stage in command.needed}
    if not planned.keys() >= {*job.needs, *job.batches[index]}:
        raise UserError(f"egopass or its models have changed since this job was submitted; {AGAIN}.")
    if job.is_last:
        command.finish()
    elif missing := [planned[name] for name in job.batches[index] if not planned[name].complete()]:
        _requeue_on_warning(missing)
        _make(missing)


def _make(stages: Sequence[Stage]) -> None:
    """The user's files are checked before and after they are read, since a copy may still be under way."""
    changed = _outdated(stages)
    if unchanged := [each for each in stages if each not in changed]:
        try:
            (unchanged[0].batch(unchanged) if isinstance(unchanged[0], VideoStage) else unchanged[0]).run()
        finally:
            for stage in _outdated(unchanged):
                stage.path.unlink(missing_ok=True)
                changed.append(stage)
    if names := dict.fromkeys(each.source_name or each.title for each in changed):
        raise UserError(
            f"The input for {', '.join(names)} changed or vanished after it was submitted; {AGAIN}."
        )


def _outdated(stages: Sequence[Stage]) -> list[Stage]:
    def is_outdated(stage: Stage) -> bool:
        try:
            return stage.user_files_changed()
        except OSError:
            return True

    return list(filter(is_outdated, stages))


def _requeue_on_warning(stages: Sequence[Stage]) -> None:
    """Slurm warns of the time limit with SIGUSR1. A requeue brings SIGTERM, on which training saves."""
    at_start = _written(stages)

    def requeue(*_: object) -> None:
        if int(os.environ.get("SLURM_RESTART_COUNT", 0)) and _written(stages) == at_start:
            log.error("Nothing was finished within the time limit; submit again with a longer --time.")
            return
        log.info("The time limit is near, so this job goes back into the queue.")
        try:
            requeue_this_job()
        except UserError as error:  # some clusters allow no requeue; the time that is left is still of use
            log.error("%s", error)

    signal.signal(signal.SIGUSR1, requeue)


def _written(stages: Sequence[Stage]) -> dict[Path, int]:
    """The times of these files and their checkpoints."""
    paths = (path for each in stages for path in each.path.parent.glob(f"{each.path.stem}.*"))
    return {path: path.stat().st_mtime_ns for path in paths}


def main(folder: str, number: str, index: str, device: str) -> None:
    log.info("Started on %s at %s.", socket.gethostname(), time.strftime("%Y-%m-%d %H:%M:%S"))
    try:
        with explaining_os_errors(Path(folder)):
            work(read_jobs(Path(folder))[int(number)], int(index), device)
    except (UserError, KeyboardInterrupt) as error:
        sys.exit(str(error))
    log.info(DONE_LINE)


if __name__ == "__main__":
    main(*sys.argv[1:])
