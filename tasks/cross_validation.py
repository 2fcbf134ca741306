"""The last stages of CrossValidate. A fold is an ordinary ScoreTest, on the project with another split."""

from functools import cached_property
from typing import Any

from models.errors import UserError
from models.evaluation.folds import choose_folds, pool, table_rows, table_text
from storage.core.hashing import digest
from storage.core.table import csv_text
from storage.results.feature_cache import remove_features
from storage.results.scores import read_frame_scores, read_summary, write_frame_scores
from storage.results.survey import read_survey
from tasks.experiments import ReportExperiments
from tasks.report.page import BuildReport
from tasks.student.score import ScoreTest
from tasks.student.train import TrainFCN
from tasks.survey import SplitStage, survey_of


class PoolFolds(SplitStage):
    """Gathers the scored frames of all the folds."""

    kind = "cross_validation"
    publishes = ("cross_validation.csv",)

    def check(self) -> None:
        super().check()
        choose_folds(self.project.units, self.project.labels)

    @cached_property
    def folds(self) -> dict[str, ScoreTest]:
        try:
            splits = choose_folds(self.project.units, self.project.labels)
        except UserError:  # `clean` and `fetch` walk every goal, even one that could not run
            return {}
        return {name: self.in_fold(ScoreTest, name, split) for name, split in splits.items()}

    def requires(self) -> list[ScoreTest]:
        return list(self.folds.values())

    def depends_on(self) -> dict[str, Any]:
        return {"groups": digest([list(unit.part) for unit in self.project.units])}

    def published(self) -> list[bytes]:
        return [csv_text(table_rows(read_summary(self.path))).encode()]

    def describe(self) -> str:
        return table_text(read_summary(self.path))

    def run(self) -> None:
        self._check_against_survey()
        frames_of = {name: read_frame_scores(each.path) for name, each in self.folds.items()}
        summaries = [read_summary(each.path) for each in self.folds.values()]
        summary = pool(frames_of, self.project.units) | {
            "confirmed": sum(each["confirmed"] for each in summaries),
            "simulated": summaries[0]["simulated"],
            "split": {"folds": {name: list(each.project.split.test) for name, each in self.folds.items()}},
            "settings": summaries[0]["settings"],
        }
        frames = [each for some in frames_of.values() for each in some]
        write_frame_scores(self.path, self.provenance, summary, frames)

    def _check_against_survey(self) -> None:
        """On Slurm the folds are planned before copies are found, and a copy could join two of them."""
        project = self.project.with_split(self.project.survey or read_survey(survey_of(self).path))
        planned = {name: each.project.split for name, each in self.folds.items()}
        if choose_folds(project.units, project.labels) != planned:
            raise UserError(
                f"The frames change the folds. {project.copies_note} Repeat the command to go on."
            )


class ReportFolds(BuildReport):
    """The report, with the cross-validation."""

    def requires(self) -> dict[str, Any]:
        return super().requires() | {"folds": self.clone(PoolFolds)}

    def check(self) -> None:
        super().check()
        self.requires()["folds"].check()

    def run(self) -> None:
        remove_features(self.clone(TrainFCN).features_folder)  # every training is done
        super().run()


class ReportBoth(ReportFolds, ReportExperiments):
    """The report, with the cross-validation and the experiments' tables."""
