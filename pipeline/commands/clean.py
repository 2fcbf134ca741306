"""Lists the files that the current settings no longer use, and on request removes them."""

import time
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from models.errors import UserError
from models.evaluation.verdict import counted
from pipeline.command import main_goal
from pipeline.goals import all_goals
from pipeline.luigi_setup import stage_classes
from pipeline.slurm.commands import queue
from pipeline.slurm.dividing import tasks_of
from pipeline.slurm.overview import is_done
from storage.core.atomic import PARTIAL_SUFFIX
from storage.core.jobs import Job, all_jobs, submission_files
from storage.core.provenance import stored_files
from storage.pages.report.pictures import picture_folder
from storage.results.feature_cache import SHARED_FOLDER
from storage.results.published import read_published
from storage.results.variants import Variant, scored_variants
from tasks.core.graph import unreadable, walk
from tasks.core.publishing import missing_footage, publishers, vanished_note
from tasks.core.stage import Stage
from tasks.ranker.train import TrainRanker
from tasks.report.page import BuildReport
from tasks.student.train import TrainFCN
from tasks.why.stages import TrainWhy

MODEL_KINDS = (TrainFCN.kind, TrainRanker.kind, TrainWhy.kind)
SCORED = "a scored variant"
# No lock tells whether a partial file's writer lives, but one that does writes far more often than this.
ABANDONED_AFTER_S = 3600
FEATURES_KEPT_S = 86_400  # the folds read them long after the last was written
PARTIAL_FILES = "." + "[0-9a-f]" * 16 + PARTIAL_SUFFIX


@dataclass(frozen=True)
class Unused:
    path: Path
    size_bytes: int
    what: str


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("workdir")
    parser.add_argument("--remove", action="store_true", help="Removes them.")


def run(args: Namespace) -> None:
    main, remove = main_goal(args.workdir), args.remove
    jobs = all_jobs(main.project.workdir)
    active, note = _active(jobs)
    found = unused(main, jobs, active)
    if remove:
        for each in found:
            _remove(each.path)
        for folder in {job.folder for job in jobs} - {job.folder for job in active}:
            with suppress(OSError):  # it holds a file of the user's
                folder.rmdir()
    total = f"{len(found)} file{'s' * (len(found) != 1)}, {_size(sum(each.size_bytes for each in found))}"
    summary = f"Removed {total}." if remove else f"{total}. Add --remove to remove them."
    lines = [
        f"{_size(each.size_bytes):>9}  {each.path.relative_to(main.project.workdir)}  ({each.what})"
        for each in found
    ]
    if scored := sum(each.what.startswith(SCORED) for each in found):
        verb = "removed" if remove else "would remove"
        lines.append(f"This {verb} {counted(scored, 'scored variant')} from what `egopass compare` lists.")
    summary = summary if found else "There is nothing to remove."
    print(*filter(None, (*lines, summary, note, vanished_note(main.project))), sep="\n")


def _active(jobs: Sequence[Job]) -> tuple[list[Job], str]:
    """The jobs that may still run, and what to tell the user of them."""
    try:
        active = list(dict.fromkeys(job for job, _ in queue(jobs)))
        note = "What the jobs in the queue need is kept."
    except UserError:
        active = [job for job in jobs if not all(map(is_done, tasks_of(job)))]
        note = "Slurm's queue cannot be read from here, so what any unfinished job needs is kept."
    return active, note if active else ""


def unused(main: Stage, jobs: Sequence[Job], active: Sequence[Job]) -> list[Unused]:
    project, workdir, goals = main.project, main.project.workdir, [goal for goal, _ in all_goals(main)]
    stages = walk(goals)
    kept = {stage.path for stage in stages}
    kept |= {workdir / name for job in active for names in (job.needs, *job.batches) for name in names}
    checkpointed = {path.stem for path in kept if not path.exists()}
    kept |= _last_results(goals)
    # The files of a user's own stages are theirs to remove.
    ours = {name for name, each in stage_classes().items() if each.is_ours()}
    # A video may be out of reach, or skipped, only for now.
    away = {each.name for each in project.sources if each.failure} | {each.name for each in project.skipped}
    away.update(missing_footage(project, read_published(workdir), list(unreadable(stages))))
    what = {
        path: " of ".join(filter(None, (provenance.stage, provenance.source)))
        for path, provenance in stored_files(workdir, but=kept)
        if provenance.stage in ours and provenance.source not in away
        if path.name.split(".")[0] not in checkpointed
    }
    what |= {each.path: _scored(each) for each in scored_variants(workdir) if each.path in what}
    what |= dict.fromkeys(_abandoned(workdir), "left by a run that was killed")
    what |= dict.fromkeys(_of_ended_submissions(jobs, active), "of jobs that have ended")
    files = [
        Unused(path, path.stat().st_size, text)
        for path, text in what.items()
        if path.is_file() and not path.is_symlink()
    ]
    pictures = (picture_folder(workdir / BuildReport.kind, path) for path in what)
    features = [
        Unused(
            folder, sum(each.stat().st_size for each in folder.glob("*.npy")), "of a stopped CrossValidate"
        )
        for folder in (workdir / SHARED_FOLDER).glob("[0-9a-f]" * 16)
        if not active and time.time() - folder.stat().st_mtime > FEATURES_KEPT_S
    ]
    return (
        files
        + features
        + [
            Unused(folder, sum(each.stat().st_size for each in folder.glob("*.jpg")), "a report's pictures")
            for folder in pictures
            if folder.is_dir()
        ]
    )


def _scored(variant: Variant) -> str:
    measure, frames = variant.summary["measure"], variant.summary["n"]
    return f"{SCORED}: {measure} {variant.score[measure]:.1%} on {frames} frames"


def _remove(path: Path) -> None:
    if not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for each in (*path.glob("[0-9]*.jpg"), *path.glob("*.npy")):
        each.unlink()
    with suppress(OSError):  # it holds a file of the user's
        path.rmdir()


def _last_results(goals: Sequence[Stage]) -> set[Path]:
    """The newest model, and the last published result of each stage that has no current one."""
    workdir, stages = goals[0].project.workdir, publishers(goals)
    record = read_published(workdir)
    names = [name for stage in stages if not stage.complete() for name in stage.publishes]
    last = {workdir / place for name in names for _, place in record.files.get(name, {}).values()}
    for kind in MODEL_KINDS:
        models = (path for path in workdir.glob(f"{kind}/{kind}-*") if len(path.suffixes) == 1)
        last.update(sorted(models, key=lambda path: path.stat().st_mtime_ns)[-1:])
    return last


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
