"""ScoreTest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from models.evaluation.summary import FrameScore, judge, summarise
from models.records import Frame, Label, PosedFrame
from models.settings import Settings
from models.split import Split, by_source, within
from models.teacher import pseudo_ground_truth
from storage.core.hashing import digest
from storage.results.frames import read_frames
from storage.results.maps import read_prior
from storage.results.scores import scores_json, write_scores
from tasks.core.graph import footage_s
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage
from tasks.student.teacher import taught_poses
from tasks.student.train import load_student


@dataclass(frozen=True)
class TestSet:
    """What the model is scored on."""

    split: Split
    labels: list[Label]  # of the test set; without any, the held-out samples stand in
    unused_labels: int  # of the training footage
    simulated: bool


class ScoreStudent(Stage):
    title = "ScoreTest"
    kind = "scores"
    uses_gpu = True
    publishes = ("scores.json",)

    @classmethod
    def plan(
        cls, workdir: Path, model: Output, prior: Output, poses: Sequence[Output], test_set: TestSet
    ) -> Output:
        """`poses` are of the labelled frames, or without labels of the held-out videos' steady samples."""
        depends_on = {
            "labels": digest(
                [
                    [(each.source, each.time_s, each.box_xyxy) for each in test_set.labels],
                    test_set.unused_labels,
                ]
            ),
            "split": digest([test_set.split.test, test_set.split.rule]),
        }
        inputs = {"model": [model], "prior": [prior], "poses": poses}
        return cls.planned(workdir, model.settings, depends_on, inputs, detail=test_set)

    @classmethod
    def published(cls, output: Output) -> list[bytes]:
        return [scores_json(output.path)]

    def make(self, outputs: Sequence[Output]) -> None:
        from models.student.network import predict_map

        (output,) = outputs
        test_set: TestSet = output.detail
        student, prior = (
            load_student(output.input("model").path, self.machine),
            read_prior(output.input("prior").path),
        )
        total = len(test_set.labels) or footage_s(output.inputs["poses"]) * self.settings.sample_fps
        frame_scores, names, rows, times_s = [], [], [], []
        with progress(self.title, total, "frames") as tracker:
            for name, row, frame, posed, label in questions(output, prior, self.settings):
                teacher = pseudo_ground_truth(posed, prior, self.settings)
                frame_scores.append(judge(posed, predict_map(student, frame.pixels)[0], teacher, label))
                names.append(name)
                rows.append(row)
                times_s.append(frame.time_s)
                tracker.advance()
        summary = summarise(frame_scores, names, labelled=bool(test_set.labels)) | {
            "simulated": test_set.simulated,
            "split": {
                "description": str(test_set.split),
                "train": list(test_set.split.train),
                "test": list(test_set.split.test),
                "unused_labels": test_set.unused_labels,
            },
        }
        columns: dict[str, list] = {
            field.name: [getattr(each, field.name) for each in frame_scores] for field in fields(FrameScore)
        }
        columns |= {"video": names, "row": rows, "time_s": times_s}
        write_scores(output.path, output.provenance, summary, columns)


def questions(
    output: Output, prior: np.ndarray, settings: Settings
) -> Iterator[tuple[str, int, Frame, PosedFrame, np.ndarray | None]]:
    """Each frame to score: its video, its row there, its pixels, its people and its label."""
    test_set: TestSet = output.detail
    labels = by_source(test_set.labels)
    for poses in (each for each in output.inputs["poses"] if not each.failure()):
        name, posed = poses.provenance.source, taught_poses(poses, settings)
        boxes: dict[int, np.ndarray | None]
        if labels:
            boxes = {row: np.array(label.box_xyxy) for row, label in enumerate(labels[name])}
        else:
            held_out = np.flatnonzero(
                within(test_set.split.test[name], np.array([each.time_s for each in posed]))
            )
            boxes = {
                row: None
                for row in held_out.tolist()
                if pseudo_ground_truth(posed[row], prior, settings).any()
            }
        for (row, box), frame in zip(
            boxes.items(), read_frames(poses.input("frames").path, list(boxes)), strict=True
        ):
            yield name, row, frame, posed[row], box
