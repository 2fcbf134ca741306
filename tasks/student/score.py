"""ScoreTest."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from models.evaluation.frame_scores import judge
from models.evaluation.records import RANKER, FrameScore
from models.evaluation.summary import score_table, summarise
from models.evaluation.verdict import model_score
from models.records import Frame, Label, PosedFrame
from models.settings import Settings
from models.teacher import TEACHER_SETTINGS, pseudo_ground_truth
from storage.core.hashing import digest
from storage.core.tensors import read_about, with_about
from storage.labels.raw import CONFIRMED
from storage.results.frames import read_frames
from storage.results.maps import read_prior
from storage.results.scores import read_summary, scores_csv, scores_json, write_frame_scores
from tasks.core.devices import Resources
from tasks.core.graph import walk
from tasks.core.progress import progress
from tasks.core.stage import Stage
from tasks.ranker.history import chapters_so_far, read_history, tracked
from tasks.ranker.train import TrainRanker
from tasks.student.loading import load_student, with_heat
from tasks.student.poses import poses_for
from tasks.student.teacher import AggregatePrior, rows_in, taught_poses
from tasks.student.train import TrainFCN
from tasks.survey import SplitStage
from tasks.tracking.labels import followers, label_boxes


class ScoreTest(SplitStage):
    """The student, the teacher and two baselines on the held-out footage."""

    kind, uses = "scores", (*TEACHER_SETTINGS, "facing", "lead_s", "ranker")
    slurm = Resources(cpus=4, memory_gb=16, time_min=240, gpu=True)
    version = 5
    publishes = ("scores.json", "scores.csv", "model.safetensors")

    def requires(self) -> dict[str, Any]:
        """The poses are of the labelled frames or, without test labels, of the held-out videos' samples."""
        labelled = self.project.labels_of["test"]
        poses = [
            poses_for(self, only=name, labelled="test" if labelled else None)
            for name in labelled or self.project.split.test
        ]
        return {
            "model": self.clone(TrainRanker if self.settings.ranker else TrainFCN),
            "prior": self.clone(AggregatePrior),
            "poses": poses,
            "followed": followers(self, "test", list(labelled)),
            "passes": self._passes([each.source.name for each in poses]),
        }

    def _passes(self, names: list[str]) -> dict[str, Any]:
        """What the ranker remembers of these videos, and of their earlier chapters."""
        if not self.settings.ranker:
            return {}
        chapters = chapters_so_far(self)
        return tracked(self, [each for name in names for each in chapters[name]])

    def _ranking(self) -> Callable[[str, Frame, PosedFrame, np.ndarray], dict[str, np.ndarray]]:
        """From a frame and the student's map of it to the ranker's probabilities, where there is a ranker."""
        if not self.settings.ranker:
            return lambda *_: {}
        from models.ranker.model import Ranker

        needs, chapters = self.requires(), chapters_so_far(self)
        ranker = Ranker.of(read_about(needs["model"].path)["ranker"])
        history = lru_cache(maxsize=1)(lambda name: read_history(chapters[name], needs["passes"]))
        return lambda name, frame, posed, heat: {
            RANKER: ranker.rank(posed, frame.pixels, heat, history(name))
        }

    def depends_on(self) -> dict[str, Any]:
        labels = [
            (each.source, each.time_s, each.box_xyxy, each.labelled_by, each.release_s is None)
            for each in self.project.test_labels
        ]
        split = self.project.split
        return {"labels": digest([labels, self._unused_labels]), "split": digest([split.test, split.rule])}

    @property
    def _unused_labels(self) -> int:
        readable = sum(not self.project.source(each.source).failure for each in self.project.labels)
        return readable - len(self.project.test_labels)

    def published(self) -> list[bytes]:
        """Only this copy of the model has the score, so that no label bears on the trained file."""
        model, score = self.requires()["model"].path, model_score(read_summary(self.path))
        scored = with_about(model, score=score) if model.exists() else b""
        return [scores_json(self.path), scores_csv(self.path), scored]

    def original(self, name: str) -> Path:
        return self.requires()["model"].path if name == "model.safetensors" else self.path

    def describe(self) -> str:
        return score_table(read_summary(self.path))

    def run(self) -> None:
        needs, split, labels = self.requires(), self.project.split, self.project.test_labels
        student, prior = load_student(needs["model"].path, self.machine), read_prior(needs["prior"].path)
        total = len(labels) or sum(each.amount() for each in needs["poses"] if not each.failure())
        frame_scores, ranking = [], self._ranking()
        with progress(self.title, total, "frames") as tracker:
            scored = with_heat(student, self.test_frames(), lambda each: each[2].pixels)
            for (name, row, frame, posed, label), heat in scored:
                maps = {
                    "cmes": heat,
                    "pseudo_gt": pseudo_ground_truth(posed, prior, self.settings),
                }
                ranked = ranking(name, frame, posed, maps["cmes"])
                frame_scores.append(
                    judge(name, row, posed, label, maps, ranked, same_kit=_same_kit(frame, posed, label))
                )
                tracker.advance()
        summary = summarise(frame_scores, labelled=bool(labels)) | {
            "confirmed": sum(
                label.labelled_by == CONFIRMED
                for poses in needs["poses"]
                if not poses.failure()
                for label in self._scored_labels(poses).values()
            ),
            **self._lead_counts(frame_scores),
            "frames": self._frame_counts(),
            "simulated": any(source.simulated for source in self.project.sources),
            "split": {
                "description": str(split),
                "train": list(split.train),
                "test": list(split.test),
                "unused_labels": self._unused_labels,
                **({"fold": self.project.fold} if self.project.fold else {}),
            },
            "settings": self._settings_used(),
        }
        write_frame_scores(self.path, self.provenance, summary, frame_scores)

    def _frame_counts(self) -> dict[str, dict[str, int]]:
        """For each part of the split: its frames, and those of them in a ball game."""
        needs, split, counts = self.requires(), self.project.split, {}
        for name, poses, part in (
            ("train", needs["prior"].inputs, split.train),
            ("test", needs["poses"], split.test),
        ):
            total, in_play = (sum(int(some.sum()) for some in each.values()) for each in rows_in(poses, part))
            counts[name] = {"total": total, "in_play": in_play}
        return counts

    def _lead_counts(self, scored: Sequence[FrameScore]) -> dict[str, int]:
        """Of the labels that were, or may have been, made for another lead."""
        labels = self.project.test_labels
        moved = sum(each.drawn_s is not None for each in labels)
        unknown = sum(each.release_s is None for each in labels) * (self.settings.lead_s != Settings.lead_s)
        counts = {"moved": moved, "lost": len(labels) - len(scored)} if moved else {}
        return counts | ({"of_unknown_lead": unknown} if unknown else {})

    def _settings_used(self) -> dict[str, Any]:
        """Those of every stage behind it. Folders stay out, since scores get passed around."""
        names = {name for stage in walk([self]) for name in stage.uses}
        return {
            name: Path(value).name if Path(str(value)).is_absolute() else value
            for name, value in vars(self.all_settings).items()
            if name in names
        }

    def _scored_labels(self, poses: Stage) -> dict[int, Label]:
        """By their rows. The file also holds the labelled frames outside the video table's stretches."""
        tests = set(self.project.labels_of["test"].get(poses.source_name, ()))
        return {row: label for row, label in enumerate(poses.requires().row_labels()) if label in tests}

    def test_frames(self) -> Iterator[tuple[str, int, Frame, PosedFrame, np.ndarray | None]]:
        """Each frame to score: its video, its row there, its pixels, its people and its label."""
        needs, labels = self.requires(), self.project.labels_of["test"]
        prior = read_prior(needs["prior"].path)
        for poses in (each for each in needs["poses"] if not each.failure()):
            name, posed = poses.source_name, taught_poses(poses, self.settings)
            boxes: dict[int, np.ndarray | None]
            if labels:
                at_lead = label_boxes(poses.requires())
                boxes = {row: at_lead[row] for row in self._scored_labels(poses) if at_lead[row] is not None}
            else:
                held_out = rows_in([poses], self.project.split.test)[1][name]
                boxes = {
                    row: None
                    for row in np.flatnonzero(held_out).tolist()
                    if pseudo_ground_truth(posed[row], prior, self.settings).any()
                }
            frames = read_frames(poses.requires().path, list(boxes))
            for (row, box), frame in zip(boxes.items(), frames, strict=True):
                yield name, row, frame, posed[row], box


def _same_kit(frame: Frame, posed: PosedFrame, label_xyxy: np.ndarray | None) -> np.ndarray | None:
    from models.evaluation.kits import dressed_like

    return None if label_xyxy is None else dressed_like(frame.pixels, posed, label_xyxy)
