"""python -m benchmarks.students VIDEOS LABELS WORKDIR trains a few rows of RunExperiments with three seeds.

RunExperiments --seeds 3 gives the same rows, but trains the large networks three times too.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import luigi
import numpy as np

from models.evaluation.experiments import figures, rows
from pipeline import RunAll, ScoreTest
from storage.core.h5 import read_arrays

SEEDS = range(3)
COMPARED = ["default student on the paper's formula", "default student on the true labels"]


def students(videos: Path, labels: Path, workdir: Path, compared: Sequence[str]) -> None:
    goal = RunAll(workdir=workdir, videos=videos, labels=labels)
    settings = {row.name: row.settings for row in rows(goal.project.settings)}
    right = {}
    for name in ("student", *compared):
        scores = [goal.variant(ScoreTest, replace(settings[name], seed=seed)) for seed in SEEDS]
        assert luigi.build(scores, local_scheduler=True, log_level="WARNING")
        tables = [read_arrays(each.path, "scores", "right", "video") for each in scores]
        right[name] = np.array([table["right"][:, 0] for table in tables])
        found = figures(right[name], right["student"], tables[0]["video"])
        gain = found["minus_reference"]
        cells = [
            "{:.3f} ({:.3f} to {:.3f})".format(found["accuracy"], *found["ci95"]),
            ", ".join(f"{each:.3f}" for each in found["by_seed"]),
            "{:+.3f} ({:+.3f} to {:+.3f})".format(gain["difference"], *gain["ci95"]),
        ]
        print(f"| {name} | {right[name].shape[1]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    students(*map(Path, sys.argv[1:4]), COMPARED)
