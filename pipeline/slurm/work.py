"""What runs inside a job: one batch of a frozen plan, or the goal's last step."""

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
from pipeline.slurm.frozen import Frozen, own_model_ids, read_frozen
from storage.core.errors import explaining_os_errors
from storage.core.jobs import DONE_LINE, PLAN_FILE, Job, read_jobs
from tasks.core.devices import devices, shares
from tasks.core.stage import Output

log = logging.getLogger("egopass")

AGAIN = "run `egopass submit` again"


def work(job: Job, index: int, device: str) -> None:
    frozen = read_frozen(job.folder / PLAN_FILE)
    if gone := [name for name in job.needs if not (job.workdir / name).exists()]:
        raise UserError(f"{job.workdir / gone[0]} was removed while this job waited; {AGAIN}.")
    if job.is_last:
        frozen.goal(only=frozen.only, frozen=frozen.plan).run()
        return
    paths = {frozen.plan.workdir / name for name in job.batches[index]}
    outputs = [each for each in frozen.plan.outputs if each.path in paths and not each.path.exists()]
    if outputs:
        _check_code_and_models(frozen, outputs[0])
        _requeue_on_warning(outputs)
        _make(outputs, device)


def _check_code_and_models(frozen: Frozen, output: Output) -> None:
    """A file's name stands for these as they were, so a file made from others would be a wrong result."""
    if output.provenance.settings["stage_version"] != output.stage.version:
        raise UserError(f"egopass has changed {output.stage.title} since this job was submitted; {AGAIN}.")
    for path, found in own_model_ids(frozen.plan.settings).items():
        if found != frozen.model_ids[path]:
            raise UserError(f"{path} has changed since this job was submitted; {AGAIN}.")


def _make(outputs: Sequence[Output], device: str) -> None:
    """The user's files are checked before and after they are read, since a copy may still be under way."""
    changed = _outdated(outputs)
    if steady := [each for each in outputs if each not in changed]:
        (machine,) = shares(1, devices(device))
        try:
            steady[0].stage(steady, machine).run()
        finally:
            for output in _outdated(steady):
                output.path.unlink(missing_ok=True)
                changed.append(output)
    if names := dict.fromkeys(each.provenance.source or each.stage.title for each in changed):
        raise UserError(
            f"The input for {', '.join(names)} changed or vanished after it was submitted; {AGAIN}."
        )


def _outdated(outputs: Sequence[Output]) -> list[Output]:
    def is_outdated(output: Output) -> bool:
        try:
            return output.stage.user_files_changed(output)
        except OSError:
            return True

    return list(filter(is_outdated, outputs))


def _requeue_on_warning(outputs: Sequence[Output]) -> None:
    """Slurm warns of the time limit with SIGUSR1. A requeue brings SIGTERM, on which training saves."""
    at_start = _written(outputs)

    def requeue(*_: object) -> None:
        if int(os.environ.get("SLURM_RESTART_COUNT", 0)) and _written(outputs) == at_start:
            log.error("Nothing was finished within the time limit; submit again with a longer --time.")
            return
        log.info("The time limit is near, so this job goes back into the queue.")
        try:
            requeue_this_job()
        except UserError as error:  # some clusters allow no requeue; the time that is left is still of use
            log.error("%s", error)

    signal.signal(signal.SIGUSR1, requeue)


def _written(outputs: Sequence[Output]) -> dict[Path, int]:
    """The times of these files and their checkpoints."""
    paths = (path for each in outputs for path in each.path.parent.glob(f"{each.path.stem}.*"))
    return {path: path.stat().st_mtime_ns for path in paths}


def main(folder: str, number: str, index: str, device: str) -> None:
    log.info("Started on %s at %s.", socket.gethostname(), time.strftime("%Y-%m-%d %H:%M:%S"))
    try:
        with explaining_os_errors(Path(folder)):
            work(read_jobs(Path(folder))[int(number)], int(index), device)
    except UserError as error:
        sys.exit(str(error))
    log.info(DONE_LINE)


if __name__ == "__main__":
    main(*sys.argv[1:])
