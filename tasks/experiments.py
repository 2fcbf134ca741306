"""The last stage of RunExperiments, which gathers every variant's scores into the tables."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from models.errors import UserError
from models.evaluation import scoring
from models.evaluation.experiments import CONFIDENCE, SALIENCY, Row, figures, rows
from models.evaluation.records import RANKER
from models.student.schedule import caveats
from models.teacher import confidence_map
from storage.core.h5 import read_arrays
from storage.core.tensors import read_about
from storage.results.experiments import experiments_csv, experiments_latex, experiments_text
from storage.results.scores import read_frame_scores, read_summary, write_scores
from tasks.core.stage import Stage
from tasks.report.page import BuildReport
from tasks.student.score import ScoreTest


class TabulateExperiments(Stage):
    """Gathers the scores of every variant of the teacher and the student into the paper's tables."""

    kind, uses = "experiments", ("seed", "seeds", "resnet101")
    publishes = ("experiments.csv", "experiments.tex")

    def check(self) -> None:
        super().check()
        if not self.project.test_labels:
            raise UserError(
                "The experiments need test labels; make some with `egopass label`, and pass --labels FILE."
            )

    @cached_property
    def scores_of(self) -> dict[Row, list[ScoreTest]]:
        """For each row of the tables, a score for each seed."""
        seeds = range(self.settings.seed, self.settings.seed + self.settings.seeds)
        has_videos = any(not source.pictures for source in self.project.readable)
        return {
            row: [
                self.variant(ScoreTest, replace(row.settings, seed=seed))
                for seed in seeds[: None if row.is_trained else 1]
            ]
            for row in rows(self.all_settings)
            if self.project.labels_of["train"] or not row.is_supervised
            if has_videos or row.settings.teacher != "hindsight"
        }

    def requires(self) -> list[ScoreTest]:
        return list(dict.fromkeys(each for some in self.scores_of.values() for each in some))

    def published(self) -> list[bytes]:
        summary = read_summary(self.path)
        return [experiments_csv(summary).encode(), experiments_latex(summary).encode()]

    def describe(self) -> str:
        return experiments_text(read_summary(self.path))

    def run(self) -> None:
        right = {
            row.name: np.array([_right(row, each) for each in some]) for row, some in self.scores_of.items()
        }
        first = self.inputs[0].path
        videos = read_arrays(first, "scores", "video")["video"].tolist()
        table = []
        for row, scores in self.scores_of.items():
            reference = "student" if row.table == 2 else f"{'student' if row.is_trained else 'teacher'}, full"
            table.append(
                {
                    "table": row.table,
                    "method": row.name,
                    "caveats": _caveats(row, scores[0]),
                    "supervised": row.is_supervised,
                    "paper_accuracy": row.paper_accuracy,
                    "paper_name": row.paper_name,
                    "is_reference": row.name == reference,
                    **figures(right[row.name], right[reference], videos),
                }
            )
        summary = {
            "n": len(videos),
            "seeds": self.settings.seeds,
            "simulated": read_summary(first)["simulated"],
            "rows": table,
        }
        columns = {
            "video": videos,
            "method": list(right),
            "right": [each.mean(axis=0) for each in right.values()],
        }
        write_scores(self.path, self.provenance, summary, columns)


class ReportExperiments(BuildReport):
    """The report, with the experiments' tables."""

    def requires(self) -> dict[str, Any]:
        return super().requires() | {"experiments": self.clone(TabulateExperiments)}

    def check(self) -> None:
        super().check()
        self.requires()["experiments"].check()

    def describe(self) -> str:
        return self.requires()["experiments"].describe()


def _right(row: Row, scores: ScoreTest) -> np.ndarray:
    """For each test frame."""
    if row.method not in (SALIENCY, CONFIDENCE):
        return np.array([each.picks[row.method].right for each in read_frame_scores(scores.path)])
    from models.evaluation.saliency import saliency

    right = []
    for _, _, frame, posed, label in scores.test_frames():
        assert label is not None
        pick = scoring.pick(
            saliency(frame.pixels) if row.method == SALIENCY else confidence_map(posed), posed
        )
        right.append(pick != scoring.NOBODY and scoring.matches(posed, label)[pick])
    return np.array(right)


def _caveats(row: Row, scores: ScoreTest) -> list[str]:
    from models.ranker.model import Ranker

    found = caveats(row.settings) if row.is_trained else []
    if row.settings.teacher == "hindsight":
        frames = read_about(scores.requires()["model"].path).get("known_frames")
        found.append(f"{frames} frames of found passes" if frames else "no pass was found")
    if row.method == RANKER and Ranker.of(read_about(scores.requires()["model"].path)["ranker"]).is_student:
        found.append("picks as the student does")
    return found
