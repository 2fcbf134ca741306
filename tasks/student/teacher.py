"""AggregatePrior and RenderPseudoGT."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from models.errors import UserError
from models.people.pairs import facing_from_pairs
from models.priors import centres_prior, location_prior
from models.records import PosedFrame
from models.settings import Settings
from models.split import Part, within
from models.teacher import TEACHER_SETTINGS, pseudo_ground_truth
from storage.core.h5 import read_arrays
from storage.core.hashing import digest
from storage.results.maps import map_writer, read_prior, write_prior
from storage.results.poses import read_poses
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage
from tasks.student.poses import InferPoses, poses_for
from tasks.survey import SplitStage


def training_videos(stage: Stage) -> list[dict[str, str | None]]:
    """For each file of frames that trains, the parameters that narrow a per-video stage to it."""
    labelled = stage.project.labels_of["train"] if stage.settings.train_frames == "labelled" else {}
    names = labelled or stage.project.split.train
    return [{"only": name, "labelled": "train" if labelled else None} for name in names]


def rows_in(poses: Iterable[Stage], part: Part) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """For each video, which of its frames lie in that part of the split, and which of those are in play."""
    rows, in_play = {}, {}
    for each in (each for each in poses if not each.failure()):
        name, table = each.source_name, read_arrays(each.path, "poses", "time_s", "in_play")
        rows[name] = within(part[name], table["time_s"])
        in_play[name] = rows[name] & (table.get("in_play", 1) > 0)
    return rows, in_play


def training_rows(poses: Iterable[Stage], train: Part) -> dict[str, np.ndarray]:
    """Those in play. Where there are none, all train, so that the run ends in a report that says so."""
    rows, in_play = rows_in(poses, train)
    return in_play if any(some.any() for some in in_play.values()) else rows


class AggregatePrior(SplitStage):
    """Where people appear in the training videos."""

    kind, uses = "prior", ("prior_map", "train_frames")

    def requires(self) -> list[InferPoses]:
        return [poses_for(self, **video) for video in training_videos(self)]

    def depends_on(self) -> dict[str, Any]:
        return {"split": digest(self.project.split.train)}

    def run(self) -> None:
        fit = centres_prior if self.settings.prior_map == "centres" else location_prior
        prior, frames = fit(self.training_frames())
        if not frames:
            raise UserError("None of the training videos gave a frame; mend them, or add others to --videos.")
        if not prior.any():
            names = [poses.source_name for poses in self.inputs]
            raise UserError(
                f"Nobody was found in any of the {frames} training frames (of {', '.join(names[:3])}"
                f"{' and others' if names[3:] else ''}); give --videos footage that shows other players."
            )
        write_prior(self.path, self.provenance, prior, frames)

    def training_frames(self) -> Iterator[PosedFrame]:
        rows = training_rows(self.inputs, self.project.split.train)
        for poses in (each for each in self.inputs if not each.failure()):
            frames, kept = read_poses(poses.path), rows[poses.source_name]
            yield from (frame for frame, keep in zip(frames, kept, strict=True) if keep and frame.processed)


class RenderPseudoGT(VideoStage):
    """The teacher's map of each frame."""

    kind, uses = "pseudo_gt", (*TEACHER_SETTINGS, "facing")

    def requires(self) -> dict[str, Stage]:
        return {"poses": poses_for(self), "prior": self.clone(AggregatePrior)}

    def run(self) -> None:
        prior = read_prior(self.input()["prior"].path)
        with map_writer(self.path, self.provenance) as write_map:
            for frame in taught_poses(self.requires()["poses"], self.settings):
                write_map(frame.time_s, pseudo_ground_truth(frame, prior, self.settings), frame.name)


def taught_poses(poses: Stage, settings: Settings) -> list[PosedFrame]:
    """As a teacher with these settings sees them."""
    frames = read_poses(poses.path)
    if settings.facing == poses.settings.facing:
        return frames
    return [
        replace(frame, people=replace(frame.people, facing=facing_from_pairs(frame.people.keypoints)))
        for frame in frames
    ]
