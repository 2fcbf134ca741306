"""Training maps of receivers who are known: found in hindsight, or labelled by a person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from models.evaluation.scoring import matches
from models.records import Label, People, PosedFrame
from models.teacher import receiver_map
from storage.core.hashing import digest
from storage.results.frames import write_frames
from storage.results.maps import map_writer
from storage.results.passes import read_passes
from storage.results.poses import read_poses
from storage.video.sources import exact_frames, has_changed
from tasks.core.stage import Output, Stage
from tasks.student.poses import passing_failures_on


def _found_frames(passes: Output) -> list[PosedFrame]:
    """In order of time, each with its catcher first. A frame before two passes goes to the earlier."""
    assert passes.source
    players = {
        time_s: boxes
        for each in reversed(read_passes(passes.path))
        for time_s, boxes in zip(each.times_s, each.players_xyxy, strict=True)
    }
    return [PosedFrame(at, People.of_boxes(players[at]), passes.source.size) for at in sorted(players)]


def _labelled_frames(poses: Output, labels: Sequence[Label]) -> Iterator[PosedFrame]:
    """The label stands first, in place of its detection."""
    for frame, label in zip(read_poses(poses.path), labels, strict=True):
        others = frame.people.boxes_xyxy[~matches(frame, np.array(label.box_xyxy))]
        yield replace(frame, people=People.of_boxes(np.vstack([label.box_xyxy, others])))


class ExtractPassFrames(Stage):
    title = "ExtractPassFrames"
    kind = "frames"

    @classmethod
    def plan(cls, workdir: Path, passes: Output) -> Output:
        return cls.planned(workdir, passes.settings, {}, {"passes": [passes]}, passes.source)

    @classmethod
    def user_files_changed(cls, output: Output) -> bool:
        return output.source is not None and has_changed(output.source)

    def make(self, outputs: Sequence[Output]) -> None:
        for output in passing_failures_on(outputs, "passes"):
            assert output.source
            times_s = [frame.time_s for frame in _found_frames(output.input("passes"))]
            frames = exact_frames(output.source, times_s, self.settings.frame_side_px, self.machine.threads)
            write_frames(output.path, output.provenance, frames if times_s else [])


class RenderReceivers(Stage):
    title = "RenderReceivers"
    kind = "pseudo_gt"

    @classmethod
    def plan_found(cls, workdir: Path, frames: Output) -> Output:
        return cls.planned(workdir, frames.settings, {}, {"frames": [frames]}, frames.source)

    @classmethod
    def plan_labelled(cls, workdir: Path, poses: Output, labels: list[Label]) -> Output:
        inputs = {"frames": [poses.input("frames")], "poses": [poses]}
        depends_on = {"labels": digest([label.box_xyxy for label in labels])}
        return cls.planned(workdir, poses.settings, depends_on, inputs, poses.source, labels)

    def make(self, outputs: Sequence[Output]) -> None:
        for output in passing_failures_on(outputs, "frames"):
            if output.detail:
                frames = list(_labelled_frames(output.input("poses"), output.detail))
            else:
                frames = _found_frames(output.input("frames").input("passes"))
            players: dict[str, Any] = {
                "boxes_xyxy": np.vstack(
                    [np.zeros((0, 4)), *(each.people.boxes_xyxy for each in frames)], dtype=np.float32
                ),
                "offsets": np.cumsum([0, *(len(each.people) for each in frames)]),
                "source_size": [each.source_size for each in frames],
            }
            with map_writer(output.path, output.provenance, **players) as write_map:
                for frame in frames:
                    write_map(frame.time_s, receiver_map(frame), frame.name)
