"""TrainRanker."""

import logging
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from models.errors import UserError
from models.evaluation.scoring import matches
from models.split import within
from storage.core.hashing import digest
from storage.core.tensors import read_tensors, write_tensors
from storage.results.frames import read_frames
from storage.results.passes import read_passes
from storage.results.poses import read_poses
from tasks.core.progress import progress
from tasks.ranker.history import chapters_so_far, read_history, tracked
from tasks.student.loading import load_student
from tasks.student.train import TrainFCN
from tasks.survey import SplitStage

if TYPE_CHECKING:
    from models.ranker.model import Example

log = logging.getLogger("egopass")


class TrainRanker(SplitStage):
    """A small model that ranks a frame's players, learnt from the passes found in the training videos."""

    kind, suffix, uses, slurm = "ranker", ".safetensors", ("lead_s",), TrainFCN.slurm
    publishes = ("model.safetensors",)

    def check(self) -> None:
        super().check()
        if not self.all_settings.ranker:
            raise UserError("The ranker is switched off in this work folder; pass --ranker true.")

    def requires(self) -> dict[str, Any]:
        return {"student": self.clone(TrainFCN), "passes": tracked(self, self.project.split.train)}

    def depends_on(self) -> dict[str, Any]:
        return {"split": digest(self.project.split.train)}

    def describe(self) -> str:
        return ""

    def run(self) -> None:
        from models.ranker.model import train_ranker

        ranker = train_ranker(list(self.examples()))
        log.info("%s: %s", self.title, ranker.describe())
        # The student's weights come along, so that the one file is enough to predict.
        weights, about = read_tensors(self.input()["student"].path)
        about = {name: each for name, each in about.items() if name not in ("provenance", "libraries")}
        about["settings"] |= {"lead_s": self.settings.lead_s}
        write_tensors(self.path, self.provenance, weights, about | {"ranker": ranker.about()})

    def examples(self) -> Iterator["Example"]:
        """The sampled frames that show the catcher of a found pass, about the lead before it."""
        from models.ranker.features import features
        from models.ranker.model import Example

        needs, train, chapters = self.requires(), self.project.split.train, chapters_so_far(self)
        student, count = cache(lambda: load_student(needs["student"].path, self.machine)), 0
        with progress(self.title, len(needs["passes"]), "videos") as tracker:
            for name, passes in tracker.counting(needs["passes"].items()):
                if passes.failure():
                    continue
                poses, history = (
                    passes.requires().requires(),
                    read_history(chapters[name], needs["passes"], train),
                )
                posed = read_poses(poses.path)
                rows = {frame.time_s: row for row, frame in enumerate(posed)}
                for found in read_passes(passes.path):
                    count += 1
                    for time_s, boxes in zip(found.times_s, found.players_xyxy, strict=True):
                        if time_s in rows and within(train[name], np.array([time_s, found.release_s])).all():
                            frame = posed[rows[time_s]]
                            if (is_catcher := matches(frame, boxes[0])).any():
                                (stored,) = read_frames(poses.requires().path, [rows[time_s]])
                                heat = student()([stored.pixels])[0].heat
                                table = features(frame, stored.pixels, heat, history)
                                yield Example(table, int(is_catcher.argmax()), count)
