"""The goals: stages that stand for a whole job, and put its results at the work folder's top."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import luigi

from storage.core.h5 import create_h5
from tasks.core.graph import walk
from tasks.core.project import Project
from tasks.core.publishing import owns_top, publish, publishers
from tasks.core.stage import Stage
from tasks.cross_validation import PoolFolds, ReportBoth, ReportFolds
from tasks.experiments import ReportExperiments, TabulateExperiments
from tasks.report.page import BuildReport
from tasks.student.poses import InferPoses
from tasks.student.teacher import RenderPseudoGT
from tasks.student.train import TrainFCN
from tasks.tracking.passes import FindPasses
from tasks.why.stage import WhyStage
from tasks.why.stages import ReportWhy


class Goal(Stage):
    """Its own file only records that the job was finished, and from what."""

    def forced(self) -> Sequence[Stage]:
        return walk([self])

    def run(self) -> None:
        self.publish()
        with create_h5(self.path, self.provenance):
            pass

    def publish(self) -> None:
        if owns_top(self.project):
            publish(self, goals_in_use(self))

    def _has_current(self, stage: type[Stage]) -> bool:
        """A goal's report keeps the section that another goal has added, for as long as that is current."""
        return (self.project.workdir / stage.kind).is_dir() and self.clone(stage).complete()


# Luigi does not run a goal that is complete, but another's results may have taken the top since.
Goal.event_handler(luigi.Event.DEPENDENCY_PRESENT)(Goal.publish)


class RunAll(Goal):
    """From videos to a trained, scored model and its report."""

    kind = "goals"

    def requires(self) -> dict[str, Any]:
        return {
            "poses": self.clone(InferPoses),
            "maps": self.clone(RenderPseudoGT),
            "report": self.clone(BuildReport),
        }


class RunExperiments(Goal):
    """The paper's Tables 2 and 3 on this footage: in the report, as CSV and as LaTeX."""

    kind = "goals"

    def requires(self) -> ReportExperiments:
        return self.clone(ReportBoth if self._has_current(PoolFolds) else ReportExperiments)

    def check(self) -> None:
        super().check()
        self.requires().check()

    def describe(self) -> str:
        return self.clone(TabulateExperiments).describe()

    def forced(self) -> Sequence[Stage]:
        """Its own trainings and tables, and nothing that it shares with RunAll."""
        shared = self.clone(TrainFCN)
        return [
            each
            for each in walk([self])
            if isinstance(each, TrainFCN | TabulateExperiments) and each != shared and not each.project.fold
        ]


class CrossValidate(Goal):
    """Holds out each group of the video table in turn, or a few folds of recordings, and pools the scores."""

    kind = "goals"

    @classmethod
    def open_project(cls, *args: Any, **kwargs: Any) -> Project:
        return replace(super().open_project(*args, **kwargs), shares_features=True)

    def requires(self) -> ReportFolds:
        return self.clone(ReportBoth if self._has_current(TabulateExperiments) else ReportFolds)

    def check(self) -> None:
        super().check()
        self.requires().check()

    def describe(self) -> str:
        return self.clone(PoolFolds).describe()

    def forced(self) -> Sequence[Stage]:
        """The folds' trainings and the pooled result, and nothing that they share with RunAll."""
        pooled, shared = self.clone(PoolFolds), self.clone(TrainFCN)
        return [pooled, *(each for each in walk([pooled]) if isinstance(each, TrainFCN) and each != shared)]


class RunWhy(Goal, WhyStage):
    """From a table of pictures and words to a trained, scored model of motivations."""

    kind = "goals"

    def requires(self) -> ReportWhy:
        return self.clone(ReportWhy)


def all_goals(stage: Stage) -> list[tuple[Stage, str]]:
    """All that can run on its project, the main one first, each with the kind of file that only it writes."""
    if stage.project.why_table:
        return [(stage.clone(RunWhy), "")]
    passes = stage.clone(FindPasses, only=None, labelled=None)
    return [
        (stage.clone(RunAll), ""),
        (passes, FindPasses.kind),
        (stage.clone(RunExperiments), TabulateExperiments.kind),
        (stage.clone(CrossValidate), PoolFolds.kind),
    ]


def goals_in_use(stage: Stage) -> list[Stage]:
    """Those that have run in the work folder, and the stage unless it would displace a result of theirs."""
    goals = [goal for goal, kind in all_goals(stage) if (stage.project.workdir / kind).is_dir()]
    taken = {name for each in publishers(goals) for name in each.publishes}
    return goals if taken.intersection(stage.publishes) else [*goals, stage]
