"""TrainRanker."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from models.errors import UserError
from models.evaluation.scoring import matches
from models.records import Pass, PosedFrame, Spans
from models.split import within
from storage.core.hashing import digest
from storage.core.tensors import read_tensors, write_tensors
from storage.results.frames import read_frames
from storage.results.passes import read_passes
from tasks.core.progress import progress
from tasks.ranker.history import chapters_so_far, read_history, tracked
from tasks.student.frames import ExtractFrames
from tasks.student.loading import load_student, with_heat
from tasks.student.train import TrainFCN
from tasks.survey import SplitStage

if TYPE_CHECKING:
    from models.ranker.model import Example

log = logging.getLogger("egopass")


class TrainRanker(SplitStage):
    """A small model that ranks a frame's players, learnt from the passes found in the training videos."""

    kind, suffix, uses, slurm = "ranker", ".safetensors", ("lead_s",), TrainFCN.slurm
    version = 3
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
        student, earlier = cache(lambda: load_student(needs["student"].path, self.machine)), 0
        with progress(self.title, len(needs["passes"]), "videos") as tracker:
            for name, passes in tracker.counting(needs["passes"].items()):
                if not (history := read_history(chapters[name], needs["passes"], train)):
                    continue
                found = read_passes(passes.path)
                wanted = list(_before_passes(found, history.samples, train[name]))
                stored = read_frames(passes.clone(ExtractFrames).path, [row for row, _, _ in wanted])
                seen = with_heat(student(), stored, lambda frame: frame.pixels) if wanted else ()
                for (row, receiver, number), (frame, heat) in zip(wanted, seen, strict=True):
                    table = features(history.samples[row], frame.pixels, heat, history)
                    yield Example(table, receiver, earlier + number)
                earlier += len(found)


def _before_passes(
    passes: Sequence[Pass], samples: Sequence[PosedFrame], spans: Spans
) -> Iterator[tuple[int, int, int]]:
    """The row of each such sample, which of its players is the catcher, and the number of the pass."""
    rows = {frame.time_s: row for row, frame in enumerate(samples) if frame.in_play}
    for number, found in enumerate(passes):
        for time_s, boxes in zip(found.times_s, found.players_xyxy, strict=True):
            is_used = time_s in rows and within(spans, np.array([time_s, found.release_s])).all()
            if is_used and (is_catcher := matches(samples[rows[time_s]], boxes[0])).any():
                yield rows[time_s], int(is_catcher.argmax()), number
