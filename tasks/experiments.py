"""The last stage of RunExperiments, which gathers every variant's scores into the tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.evaluation import scoring
from models.evaluation.experiments import CONFIDENCE, SALIENCY, Row, figures
from models.evaluation.summary import METHODS
from models.settings import Settings
from models.student.schedule import caveats
from models.teacher import confidence_map
from storage.core.h5 import read_arrays
from storage.core.tensors import read_about
from storage.results.experiments import experiments_csv, experiments_latex
from storage.results.maps import read_prior
from storage.results.scores import read_summary, write_scores
from tasks.core.stage import Output, Stage
from tasks.student.score import questions


@dataclass(frozen=True)
class Entry:
    row: Row
    scores: list[Output]  # for each seed


class TabulateExperiments(Stage):
    title = "TabulateExperiments"
    kind = "experiments"
    publishes = ("experiments.csv", "experiments.tex")

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, entries: list[Entry]) -> Output:
        inputs = {"scores": list(dict.fromkeys(each for entry in entries for each in entry.scores))}
        return cls.planned(workdir, settings, {"seeds": settings.seeds}, inputs, detail=entries)

    @classmethod
    def published(cls, output: Output) -> list[bytes]:
        summary = read_summary(output.path)
        return [experiments_csv(summary).encode(), experiments_latex(summary).encode()]

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        entries: list[Entry] = output.detail
        right = {
            entry.row.name: np.array([_right(entry.row, each) for each in entry.scores]) for entry in entries
        }
        first = entries[0].scores[0]
        videos = read_arrays(first.path, "scores", "video")["video"].tolist()
        rows = []
        for entry in entries:
            row = entry.row
            reference = "student" if row.table == 2 else f"{'student' if row.is_trained else 'teacher'}, full"
            rows.append(
                {
                    "table": row.table,
                    "method": row.name,
                    "caveats": _caveats(entry),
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
            "simulated": first.detail.simulated,
            "rows": rows,
        }
        columns = {
            "video": videos,
            "method": list(right),
            "right": [each.mean(axis=0) for each in right.values()],
        }
        write_scores(output.path, output.provenance, summary, columns)


def _right(row: Row, scores: Output) -> np.ndarray:
    """For each test frame."""
    if row.method not in (SALIENCY, CONFIDENCE):
        return read_arrays(scores.path, "scores", "right")["right"][:, METHODS.index(row.method)]
    from models.evaluation.saliency import saliency

    right = []
    for _, _, frame, posed, label in questions(scores, read_prior(scores.input("prior").path), row.settings):
        assert label is not None
        pick = scoring.pick(
            saliency(frame.pixels) if row.method == SALIENCY else confidence_map(posed), posed
        )
        right.append(pick != scoring.NOBODY and scoring.matches(posed, label)[pick])
    return np.array(right)


def _caveats(entry: Entry) -> list[str]:
    row = entry.row
    found = caveats(row.settings) if row.is_trained else []
    if row.settings.teacher == "hindsight":
        frames = read_about(entry.scores[0].input("model").path).get("known_frames")
        found.append(f"{frames} frames of found passes" if frames else "no pass was found")
    return found
