"""Works out every file of the goals that run on footage, from the settings, the videos and the labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from models.errors import UserError
from models.evaluation.experiments import rows
from models.records import Label, Source
from models.settings import Settings
from models.split import by_source, choose_split
from storage.labels.clicks import read_study
from tasks.core.graph import with_ancestors
from tasks.core.stage import Output
from tasks.experiments import Entry, TabulateExperiments
from tasks.plan import Plan
from tasks.report.page import BuildMainReport
from tasks.student.frames import ExtractVideoFrames
from tasks.student.imported_poses import ImportVideoPoses, pose_files
from tasks.student.poses import InferVideoPoses, people_settings
from tasks.student.receivers import ExtractPassFrames, RenderReceivers
from tasks.student.score import ScoreStudent, TestSet
from tasks.student.teacher import AggregateTrainingPrior, RenderVideoPseudoGT
from tasks.student.train import TrainStudent
from tasks.tracking.passes import FindVideoPasses, ListPasses


class Planner:
    """The experiments vary the teacher and the student. Frames and poses are the same for all."""

    def __init__(
        self, workdir: Path, settings: Settings, sources: Sequence[Source], labels: Sequence[Label]
    ) -> None:
        self.workdir, self.settings, self.sources = workdir, settings, sources
        self.readable = {source.name: source for source in sources if not source.failure}
        if not self.readable:
            raise UserError(
                f"Nothing under {settings.videos} can be read: {sources[0].name}: {sources[0].failure}."
            )
        self.split = choose_split(sources, labels)
        self.train_labels, test_labels = self.split.train_labels(labels), self.split.test_labels(labels)
        unused = sum(label.source in self.readable for label in labels) - len(test_labels)
        self.test_set = TestSet(self.split, test_labels, unused, any(source.simulated for source in sources))
        self._known: dict[Path, Output] = {}
        self._poses_of = _pose_planner(workdir, settings, list(self.readable.values()))
        self.frames = {each.name: ExtractVideoFrames.plan(workdir, settings, each) for each in sources}
        self.steady = {name: self._once(self._poses_of(self.frames[name])) for name in self.readable}

    def main_plan(self) -> Plan:
        prior = self.scores(self.settings).input("prior")
        maps = [self._maps(self.settings, poses, prior) for poses in self.steady.values()]
        return self._plan([*self.frames.values(), *self.steady.values(), *maps, self._report()])

    def passes_plan(self) -> Plan:
        return replace(self._plan([self._pass_list()]), note="")

    def experiments_plan(self) -> Plan:
        return self._plan([self._report(self._experiments)])

    def _plan(self, wanted: Sequence[Output]) -> Plan:
        """What another goal has put at the top stays there while it is current."""
        outputs, scores = with_ancestors(wanted), self.scores(self.settings)
        tops = [scores.input("model"), scores, self._report()]

        def is_in_use(kind: str) -> bool:
            return (self.workdir / kind).is_dir() or any(each.stage.kind == kind for each in outputs)

        if is_in_use(TabulateExperiments.kind):
            tops += [self._experiments, self._report(self._experiments)]
        if is_in_use(ListPasses.kind):
            tops.append(self._pass_list())
        return Plan(self.workdir, self.settings, outputs, tops, f"Split: {self.split}")

    def _once(self, output: Output) -> Output:
        """A file that several variants need is one node of the graph."""
        return self._known.setdefault(output.path, output)

    def _labelled_poses(self, labels: Sequence[Label]) -> list[Output]:
        frames = (
            ExtractVideoFrames.plan(
                self.workdir, self.settings, self.readable[name], [each.time_s for each in some]
            )
            for name, some in by_source(labels).items()
        )
        return [self._once(self._poses_of(self._once(each))) for each in frames]

    def _maps(self, settings: Settings, poses: Output, prior: Output) -> Output:
        return self._once(RenderVideoPseudoGT.plan(self.workdir, settings, poses, prior))

    @cached_property
    def passes(self) -> list[Output]:
        return FindVideoPasses.plan(self.workdir, self.settings, self.sources)

    def _pass_list(self) -> Output:
        return self._once(ListPasses.plan(self.workdir, self.settings, self.passes))

    def _known_receivers(self, settings: Settings) -> list[Output]:
        if settings.teacher == "hindsight":
            found = (each for each in self.passes if each.provenance.source in self.split.train)
            frames = (self._once(ExtractPassFrames.plan(self.workdir, each)) for each in found)
            return [self._once(RenderReceivers.plan_found(self.workdir, each)) for each in frames]
        if settings.teacher == "labels":
            pairs = zip(
                self._labelled_poses(self.train_labels), by_source(self.train_labels).values(), strict=True
            )
            return [self._once(RenderReceivers.plan_labelled(self.workdir, *pair)) for pair in pairs]
        return []

    def scores(self, settings: Settings) -> Output:
        training = self._labelled_poses(self.train_labels) if settings.train_frames == "labelled" else []
        training = training or [self.steady[name] for name in self.split.train]
        prior = self._once(AggregateTrainingPrior.plan(self.workdir, settings, training, self.split.train))
        guessed = (
            [] if settings.teacher == "labels" else [self._maps(settings, each, prior) for each in training]
        )
        known = self._known_receivers(settings)
        model = self._once(TrainStudent.plan(self.workdir, settings, guessed, known, self.split.train))
        tested = self._labelled_poses(self.test_set.labels) or [self.steady[name] for name in self.split.test]
        return self._once(ScoreStudent.plan(self.workdir, model, prior, tested, self.test_set))

    def _report(self, experiments: Output | None = None) -> Output:
        study = self.settings.study
        clicks = read_study(Path(study), self.sources, self.test_set.labels) if study else []
        scores, frames = self.scores(self.settings), list(self.frames.values())
        return self._once(BuildMainReport.plan(self.workdir, scores, frames, clicks, experiments))

    @cached_property
    def _experiments(self) -> Output:
        seeds = range(self.settings.seed, self.settings.seed + self.settings.seeds)
        entries = [
            Entry(
                row,
                [
                    self.scores(replace(row.settings, seed=seed))
                    for seed in seeds[: None if row.is_trained else 1]
                ],
            )
            for row in rows(self.settings)
            if self.train_labels or not row.is_supervised
            if self.passes or row.settings.teacher != "hindsight"
        ]
        return TabulateExperiments.plan(self.workdir, self.settings, entries)


def _pose_planner(workdir: Path, settings: Settings, sources: Sequence[Source]) -> Callable[[Output], Output]:
    """From a file of frames to that of its poses. What all videos share is looked up once."""
    if settings.poses:
        files = pose_files(settings, sources)
        return lambda frames: ImportVideoPoses.plan_from(workdir, frames, files)
    depends_on = people_settings(settings)
    return lambda frames: InferVideoPoses.plan(workdir, frames, depends_on)
