"""egopass submit: plans a goal, queues what it still needs, and returns."""

import shlex
from collections.abc import Mapping

from models.errors import UserError
from pipeline.goal import Goal
from pipeline.planning import Request, settle
from pipeline.settings import BUILTIN
from pipeline.slurm import commands
from pipeline.slurm.commands import Task
from pipeline.slurm.dividing import dependencies, new_jobs, tasks_of, viable
from pipeline.slurm.frozen import Frozen, own_model_ids, write_frozen
from pipeline.slurm.scripts import Cluster, resources, sbatch_arguments, script
from storage.core.atomic import write_if_changed
from storage.core.jobs import PLAN_FILE, Job, all_jobs, new_submission_folder, write_jobs
from tasks import builtin
from tasks.core.graph import with_ancestors
from tasks.core.publishing import mended
from tasks.core.stage import Output


def submit(
    goal: type[Goal], request: Request, only: str | None, force: bool, cluster: Cluster, dry_run: bool
) -> None:
    _refuse_to_film(request)
    plan, probes = goal.make_plan(request)
    named = goal.named_outputs(plan, only)
    needed = with_ancestors(named)
    earlier = all_jobs(plan.workdir)
    # The queue is read before the files, so that a job which ends in between is seen in one of them.
    queued = commands.queue(earlier)
    if not dry_run:
        commands.require_slurm()
        goal.begin(plan, probes, named, force)
    missing = _missing(needed, (named if force else mended(needed)) if dry_run else [])
    underway = viable(earlier, queued)
    stuck = [each.id for task, each in queued.items() if task not in underway and each.state == "PENDING"]
    folder = new_submission_folder(plan.workdir)
    jobs = new_jobs(folder, goal.get_task_family(), needed, missing, underway) if missing else {}
    ids = {task: each.id for task, each in underway.items()}
    print(f"# {plan.note}" if dry_run else plan.note)
    if dry_run:
        _show(jobs, ids, stuck, cluster)
        return
    commands.cancel(stuck)
    if not missing:
        goal(only=only, frozen=plan).run()
        return
    if jobs:
        write_jobs(folder, list(jobs))
        write_frozen(folder / PLAN_FILE, Frozen(goal, only, plan, own_model_ids(plan.settings)))
        _queue(jobs, ids, cluster)
    print(
        f"{'' if jobs else 'All that is left to do is already queued. '}"
        f"Follow it with: egopass status {shlex.quote(str(plan.workdir))}"
    )


def _refuse_to_film(request: Request) -> None:
    """A plan needs the footage, and filming it is no work for a login node."""
    workdir, settings = settle(request)
    if settings.videos == BUILTIN and not (workdir / builtin.FOLDER / "labels.csv").exists():
        raise UserError(
            "The built-in game has not been filmed yet; first run `srun -c4 luigi --module pipeline "
            f"ExtractFrames --videos builtin --workdir {shlex.quote(str(workdir))}`."
        )


def _missing(needed: list[Output], undone: list[Output]) -> list[Output]:
    """`undone` are still there, but a real submission would delete them and all that was made from them."""
    going = set(undone)
    for output in needed:
        if going.intersection(output.all_inputs()):
            going.add(output)
    return [output for output in needed if output in going or not output.stored()]


def _queue(jobs: Mapping[Job, list[Output]], ids: dict[Task, str], cluster: Cluster) -> None:
    for job, outputs in jobs.items():
        wanted = resources(outputs, cluster)
        write_if_changed(job.script, script(job, wanted).encode(errors="surrogateescape"))
        job_id = commands.sbatch(sbatch_arguments(job, wanted, cluster, dependencies(job, ids)))
        ids |= _task_ids(job, job_id)
        tasks = f", an array of {len(job.batches)}" if len(job.batches) > 1 else ""
        print(f"Queued {job.title} as job {job_id}{tasks}.", flush=True)


def _show(jobs: Mapping[Job, list[Output]], ids: dict[Task, str], stuck: list[str], cluster: Cluster) -> None:
    if stuck:
        print(f"\nscancel {' '.join(stuck)}")
    for job, outputs in jobs.items():
        wanted = resources(outputs, cluster)
        command = shlex.join(["sbatch", *sbatch_arguments(job, wanted, cluster, dependencies(job, ids))])
        print(f"\n# JOB{job.number}: {job.title}\n{command}\n\n{script(job, wanted)}", end="")
        ids |= _task_ids(job, f"JOB{job.number}")
    if not jobs:
        print("# There is nothing to queue.")


def _task_ids(job: Job, job_id: str) -> dict[Task, str]:
    return {task: f"{job_id}_{task[1]}" if len(job.batches) > 1 else job_id for task in tasks_of(job)}
