"""VideoStage, a stage that writes a file for each video."""

import logging
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import luigi

from models.errors import UnreadableSource, UserError
from models.records import Label, Provenance, Source
from storage.core.h5 import write_failure
from storage.core.hashing import digest
from storage.video.sources import has_changed, whole_id
from tasks.core.progress import Progress, progress
from tasks.core.stage import Stage

log = logging.getLogger("egopass")


class VideoStage(Stage):
    """Its requires() and run() are about one video, `self.source`.

    Without `only` the task stands for every video, and its output is the list of their files. A video that
    cannot be read gets a file that says why, which the later stages pass on.
    """

    is_per_video = True
    unit: ClassVar[str] = "videos"  # of its progress

    progress: Progress

    def covers(self) -> Sequence[Source]:
        """The videos that it runs on."""
        labelled = self.project.labels_of[self.labelled] if self.labelled else None
        return [each for each in self.project.readable if labelled is None or each.name in labelled]

    def amount(self) -> float:
        """The work for one video, in `unit`. Its run() may advance `self.progress` by that much."""
        return 1

    def load_networks(self) -> Any:
        """What `self.networks()` gives. It is called once for a batch of videos."""

    def networks(self) -> Any:
        return self.load_networks()

    @cached_property
    def source(self) -> Source:
        assert self.only, f"{self.title} stands for every video here"
        return self.project.source(self.only)

    @property
    def source_name(self) -> str:  # type: ignore[override]
        return self.source.name if self.only else ""

    @property
    def video_labels(self) -> list[Label]:
        """With `labelled`, one for each of its frames."""
        return self.project.extracted_labels(self.labelled, self.source.name) if self.labelled else []

    def check(self) -> None:
        if self.labelled not in (None, "train", "test"):
            raise UserError(f'--labelled cannot be "{self.labelled}"; choose train or test.')
        if self.only and self.source not in self.covers():
            why = self.source.failure or f"{self.title} has nothing to do for it"
            raise UserError(f"{self.source.name} was left out: {why}.")

    def user_files_changed(self) -> bool:
        return self.reads_video and not self.source.failure and has_changed(self.source)

    @cached_property
    def members(self) -> Sequence[Self]:
        return [self] if self.only else [self.clone(only=source.name) for source in self.covers()]

    @cached_property
    def provenance(self) -> Provenance:
        if self.only:
            return super().provenance
        made_from = [each.fingerprint for each in self.members]
        return Provenance(self.kind, self.title, digest([self.title, made_from]), {}, made_from)

    def output(self) -> Any:
        return super().output() if self.only else [luigi.LocalTarget(each.path) for each in self.members]

    def batch(self, members: Sequence[Stage]) -> Self:
        """One task that runs these videos in turn."""
        task = copy(self.clone(type(self), only=None))
        for cached in ("provenance", "task_id", "machine"):
            vars(task).pop(cached, None)
        vars(task).update(members=members, run=task._run, is_batch=True)
        return task

    def _make(self) -> None:
        missing = list(_passing_failures_on(self.members))
        if not missing:
            return
        networks = cache(self.load_networks)
        with progress(self.title, sum(each.amount() for each in missing), self.unit) as tracker:
            for each in missing:
                goal = tracker.done + each.amount()
                vars(each).update(machine=self.machine, progress=tracker, networks=networks)
                try:
                    each._make_one()
                finally:
                    del each.progress, each.networks  # which frees their memory for the training
                tracker.advance(max(goal - tracker.done, 0))

    def _make_one(self) -> None:
        source = self.source
        try:
            if source.failure:
                raise UnreadableSource(source.failure)
            if not self.path.exists():
                type(self).run(self)
        except UnreadableSource as error:
            log.warning("Skipping %s: %s.", source.name, error)
            write_failure(self.path, self.provenance, str(error), "" if source.failure else whole_id(source))


def _passing_failures_on(stages: Sequence[VideoStage]) -> Iterator[VideoStage]:
    """Those that are still to be made. One whose input records a failure gets that record."""
    for stage in (each for each in stages if not each.path.exists()):
        own = (each.failure() for each in stage.inputs if each.source_name == stage.source_name)
        if failure := next(filter(None, own), ""):
            write_failure(stage.path, stage.provenance, failure)
        else:
            yield stage
