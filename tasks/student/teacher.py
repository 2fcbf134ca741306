"""AggregatePrior and RenderPseudoGT."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.errors import UserError
from models.people.pairs import facing_from_pairs
from models.records import PosedFrame
from models.settings import Settings
from models.split import Part, within
from models.teacher import TEACHER_SETTINGS, centres_prior, location_prior, pseudo_ground_truth
from storage.core.hashing import digest
from storage.results.maps import map_writer, read_prior, write_prior
from storage.results.poses import read_poses
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage, chosen
from tasks.student.poses import passing_failures_on


class AggregateTrainingPrior(Stage):
    title = "AggregatePrior"
    kind = "prior"

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, poses: Sequence[Output], train: Part) -> Output:
        depends_on = {"split": digest(train), **chosen(settings, ["prior_map"])}
        return cls.planned(workdir, settings, depends_on, {"poses": poses}, detail=train)

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        fit = centres_prior if self.settings.prior_map == "centres" else location_prior
        prior, frames = fit(_training_frames(output.inputs["poses"], output.detail))
        if not frames:
            raise UserError("None of the training videos gave a frame; mend them, or add others to --videos.")
        if not prior.any():
            names = [poses.provenance.source for poses in output.inputs["poses"]]
            raise UserError(
                f"Nobody was found in any of the {frames} training frames (of {', '.join(names[:3])}"
                f"{' and others' if names[3:] else ''}); give --videos footage that shows other players."
            )
        write_prior(output.path, output.provenance, prior, frames)


def _training_frames(poses: Sequence[Output], train: Part) -> Iterator[PosedFrame]:
    for each in poses:
        if not each.failure():
            frames = read_poses(each.path)
            kept = within(train[each.provenance.source], np.array([frame.time_s for frame in frames]))
            yield from (frame for frame, keep in zip(frames, kept, strict=True) if keep and frame.processed)


class RenderVideoPseudoGT(Stage):
    title = "RenderPseudoGT"
    kind = "pseudo_gt"

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, poses: Output, prior: Output) -> Output:
        inputs = {"poses": [poses], "prior": [prior]}
        depends_on = chosen(settings, TEACHER_SETTINGS)
        if _judges_anew(poses, settings):
            depends_on["facing"] = "pairs"
        return cls.planned(workdir, settings, depends_on, inputs, poses.source)

    def make(self, outputs: Sequence[Output]) -> None:
        outputs = passing_failures_on(outputs, "poses")
        with progress(self.title, len(outputs), "videos") as tracker:
            for output in outputs:
                prior, frames = (
                    read_prior(output.input("prior").path),
                    taught_poses(output.input("poses"), self.settings),
                )
                with map_writer(output.path, output.provenance) as write_map:
                    for frame in frames:
                        write_map(frame.time_s, pseudo_ground_truth(frame, prior, self.settings), frame.name)
                tracker.advance()


def _judges_anew(poses: Output, settings: Settings) -> bool:
    return poses.settings.facing_by_appearance and not settings.facing_by_appearance


def taught_poses(poses: Output, settings: Settings) -> list[PosedFrame]:
    """As a teacher with these settings sees them. RunExperiments gives the paper's the default's poses."""
    frames = read_poses(poses.path)
    if not _judges_anew(poses, settings):
        return frames
    return [
        replace(frame, people=replace(frame.people, facing=facing_from_pairs(frame.people.keypoints)))
        for frame in frames
    ]
