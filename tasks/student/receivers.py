"""Training maps of receivers who are known: found in hindsight, or labelled by a person."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from models.evaluation.scoring import matches
from models.records import People, PosedFrame, Source
from models.teacher import receiver_map
from storage.core.hashing import digest
from storage.results.frames import by_frame, write_frames
from storage.results.maps import map_writer
from storage.results.passes import read_passes
from storage.results.poses import read_poses
from storage.video.sources import frames_at
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage
from tasks.student.frames import ExtractFrames
from tasks.student.poses import poses_for
from tasks.tracking.labels import followers, label_boxes
from tasks.tracking.passes import FindPasses


class ExtractPassFrames(VideoStage):
    """The frames about the lead before each found pass."""

    kind, uses, reads_video, slurm = "frames", ("frame_side_px",), True, ExtractFrames.slurm

    def covers(self) -> Sequence[Source]:
        return self.requires().covers()

    def requires(self) -> FindPasses:
        return self.clone(FindPasses)

    def run(self) -> None:
        times_s = [frame.time_s for frame in _before_passes(self.requires())]
        frames = frames_at(self.source, times_s, self.settings.frame_side_px, self.machine.threads, [])
        write_frames(self.path, self.provenance, frames if times_s else [])


class RenderReceivers(VideoStage):
    """For `--teacher hindsight`, a map of who caught each found pass."""

    kind = "pseudo_gt"

    def covers(self) -> Sequence[Source]:
        return self.clone(FindPasses).covers()

    def requires(self) -> dict[str, Stage]:
        return {"frames": self.clone(ExtractPassFrames)}

    def prepare(self) -> None:
        self.clone(FindPasses).check_for_ball()

    def run(self) -> None:
        frames, _ = by_frame(self.input()["frames"].path, _before_passes(self.clone(FindPasses)))
        _write_receivers(self, frames)


class RenderLabels(VideoStage):
    """For the supervised rows of RunExperiments, a map of each labelled receiver."""

    kind = "pseudo_gt"

    def requires(self) -> dict[str, Any]:
        followed = followers(self, str(self.labelled), [self.source_name])
        return {"frames": self.clone(ExtractFrames), "poses": poses_for(self), "followed": followed}

    def depends_on(self) -> dict[str, Any]:
        return {"labels": digest([label.box_xyxy for label in self.video_labels])}

    def check(self) -> None:
        self.labelled = self.labelled or "train"
        self.param_kwargs["labelled"] = self.labelled
        super().check()

    def run(self) -> None:
        frames = []
        posed, boxes = read_poses(self.input()["poses"].path), label_boxes(self.clone(ExtractFrames))
        for frame, box in zip(posed, boxes, strict=True):
            if box is None:
                frames.append(replace(frame, people=People.nobody()))
                continue
            # The label stands first, in place of its detection.
            others = frame.people.boxes_xyxy[~matches(frame, box)]
            frames.append(replace(frame, people=People.of_boxes(np.vstack([box, others]))))
        _write_receivers(self, frames)


def _before_passes(passes: FindPasses) -> list[PosedFrame]:
    """In order of time, each with its catcher first. A frame before two passes goes to the earlier."""
    players = {
        time_s: boxes
        for each in reversed(read_passes(passes.path))
        for time_s, boxes in zip(each.times_s, each.players_xyxy, strict=True)
    }
    return [PosedFrame(at, People.of_boxes(players[at]), passes.source.size) for at in sorted(players)]


def _write_receivers(stage: Stage, frames: Sequence[PosedFrame]) -> None:
    boxes = [each.people.boxes_xyxy for each in frames]
    players: dict[str, Any] = {
        "boxes_xyxy": np.vstack([np.zeros((0, 4)), *boxes], dtype=np.float32),
        "offsets": np.cumsum([0, *map(len, boxes)]),
        "source_size": [each.source_size for each in frames],
    }
    with map_writer(stage.path, stage.provenance, **players) as write_map:
        for frame in frames:
            write_map(frame.time_s, receiver_map(frame), frame.name)
