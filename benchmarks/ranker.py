"""python -m benchmarks.ranker VIDEOS LABELS.csv WORKDIR scores the ranker without each group of features."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.speed.timing import luigi
from models.evaluation.scoring import matches
from models.ranker.features import FEATURES, features
from models.ranker.history import History
from models.ranker.model import Ranker, train_ranker
from pipeline import ScoreTest
from tasks.ranker.history import chapters_so_far, read_history
from tasks.student.loading import load_student, with_heat

Labelled = tuple[np.ndarray, np.ndarray]  # a frame's features, and which of its players are the receiver


def labelled_frames(scores: ScoreTest) -> list[Labelled]:
    needs, chapters = scores.requires(), chapters_so_far(scores)
    history = cache(lambda name: read_history(chapters[name], needs["passes"]) or History())
    student = load_student(needs["model"].path, scores.machine)
    scored = with_heat(student, scores.test_frames(), lambda each: each[2].pixels)
    return [
        (features(posed, frame.pixels, heat, history(name)), matches(posed, label))
        for (name, _, frame, posed, label), heat in scored
    ]


def figures(ranker: Ranker, frames: Sequence[Labelled]) -> list[float]:
    """Accuracy, that of the first two picks, the picks' mean probability, and the surer half's accuracy."""
    rows = []
    for table, is_receiver in frames:
        chances = ranker.probabilities(table)
        right = is_receiver[np.argsort(-chances, kind="stable")]
        rows.append([right[:1].any(), right[:2].any(), chances.max(initial=0)])
    found = np.array(rows, float)
    return [*found.mean(axis=0), found[np.argsort(-found[:, 2])[: len(found) // 2], 0].mean()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("videos", "labels", "workdir"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    luigi("RunAll", "--videos", args.videos, "--labels", args.labels, "--workdir", args.workdir)
    scores = ScoreTest(workdir=args.workdir)
    examples, frames = list(scores.requires()["model"].examples()), labelled_frames(scores)
    print(scores.describe(), "\n\n| without | accuracy | first two | mean probability | surer half |")
    groups = [each.group for each in FEATURES.values()]
    for group in ["nothing", *dict.fromkeys(groups)]:
        kept = np.array(groups) != group
        ranker = train_ranker([replace(each, features=each.features * kept) for each in examples])
        found = figures(ranker, [(table * kept, is_receiver) for table, is_receiver in frames])
        print(f"| {group} | {' | '.join(f'{each:.3f}' for each in found)} |")


if __name__ == "__main__":
    main()
