"""Queues what a command still needs."""

import shlex
from collections.abc import Mapping

from pipeline.command import Command
from pipeline.goals import Goal
from pipeline.slurm import commands
from pipeline.slurm.commands import Queued, Task
from pipeline.slurm.dividing import dependencies, new_jobs, tasks_of, viable
from pipeline.slurm.frozen import write_frozen
from pipeline.slurm.scripts import Cluster, granted, sbatch_arguments, script
from storage.core.atomic import write_if_changed
from storage.core.jobs import PLAN_FILE, Job, all_jobs, new_submission_folder, write_jobs
from tasks.core.devices import Resources
from tasks.core.stage import Stage


def submit(command: Command, cluster: Cluster, dry_run: bool) -> None:
    workdir, notes, cluster_name = command.project.workdir, command.notes(), cluster.name
    needed = [
        each for each in command.needed if not isinstance(each, Goal)
    ]  # the last job does a goal's work
    earlier = all_jobs(workdir)
    # The queue is read before the files, so that a job which ends in between is seen in one of them.
    queued = commands.queue(earlier)
    if not dry_run:
        commands.require_slurm()
        command.begin()
    missing = _missing(needed, command.to_redo() if dry_run else [])
    underway = viable(earlier, queued)
    stuck = {task: each for task, each in queued.items() if task not in underway and each.state == "PENDING"}
    folder = new_submission_folder(workdir)
    wanted = new_jobs(folder, command.stage.title, needed, missing, underway, cluster_name) if missing else {}
    jobs = {job: granted(resources, cluster) for job, resources in wanted.items()}
    ids = {task: each.id for task, each in underway.items()}
    print("\n".join("# " * dry_run + line for note in notes for line in note.splitlines()))
    if dry_run:
        _show(jobs, ids, stuck, cluster)
        return
    commands.cancel(stuck)
    if not missing:
        command.finish()
        return
    if jobs:
        write_jobs(folder, list(jobs))
        write_frozen(folder / PLAN_FILE, command)
        _queue(jobs, ids, cluster)
    print(
        f"{'' if jobs else 'All that is left to do is already queued. '}"
        f"Follow it with: egopass status {shlex.quote(str(workdir))}"
    )


def _missing(needed: list[Stage], undone: list[Stage]) -> list[Stage]:
    """`undone` are still there, but a real submission would delete them and all that was made from them."""
    going = set(undone)
    for stage in needed:
        if going.intersection(stage.inputs):
            going.add(stage)
    return [stage for stage in needed if stage in going or not stage.stored()]


def _queue(jobs: Mapping[Job, Resources], ids: dict[Task, str], cluster: Cluster) -> None:
    for job, wanted in jobs.items():
        write_if_changed(job.script, script(job, wanted).encode(errors="surrogateescape"))
        job_id = commands.sbatch(job, sbatch_arguments(job, wanted, cluster, dependencies(job, ids)))
        ids |= _task_ids(job, job_id)
        tasks = f", an array of {len(job.batches)}" if len(job.batches) > 1 else ""
        print(f"Queued {job.title} as job {job_id}{tasks}.", flush=True)


def _show(
    jobs: Mapping[Job, Resources], ids: dict[Task, str], stuck: Mapping[Task, Queued], cluster: Cluster
) -> None:
    for each in commands.cancelling(stuck):
        print(f"\n{shlex.join(each)}")
    for job, wanted in jobs.items():
        command = shlex.join(["sbatch", *sbatch_arguments(job, wanted, cluster, dependencies(job, ids))])
        print(f"\n# JOB{job.number}: {job.title}\n{command}\n\n{script(job, wanted)}", end="")
        ids |= _task_ids(job, f"JOB{job.number}")
    if not jobs:
        print("# There is nothing to queue.")


def _task_ids(job: Job, job_id: str) -> dict[Task, str]:
    return {task: f"{job_id}_{task[1]}" if len(job.batches) > 1 else job_id for task in tasks_of(job)}
