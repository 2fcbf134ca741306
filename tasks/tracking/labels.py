"""FollowLabels."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from models.lead import followed_box
from models.people.interfaces import SOURCE_SIDE_PX
from models.records import Label
from storage.core.h5 import create_h5, read_arrays, write_arrays
from storage.core.hashing import digest
from storage.core.model_files import ModelFile
from storage.video.decoding import Video
from tasks import pretrained
from tasks.core.devices import Resources
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage
from tasks.student.frames import ExtractFrames

if TYPE_CHECKING:
    from models.people.finder import BoxFinder


class FollowLabels(VideoStage):
    """Follows each labelled receiver from the frame of the label to the frame that `--lead-s` asks for."""

    kind, unit, reads_video = "followed_labels", "labels", True
    slurm = Resources(cpus=4, memory_gb=16, time_min=240, gpu=True)

    @property
    def uses(self) -> list[str]:
        return ["track", *pretrained.detector_settings(self.all_settings)]

    def requires(self) -> ExtractFrames:
        return self.clone(ExtractFrames)

    def model_files(self) -> dict[str, ModelFile]:
        return pretrained.detector_files(self.settings) | pretrained.appearance_files(self.settings)

    def depends_on(self) -> dict[str, Any]:
        labels = [(each.drawn_s, each.box_xyxy) for each in self.video_labels]
        return {"labels": digest(labels), **pretrained.conversion()}

    def amount(self) -> int:
        return len(self.video_labels)

    def load_networks(self) -> "BoxFinder":
        from tasks.networks import box_finder

        return box_finder(self.settings, self.machine.device, self.machine.threads)

    def run(self) -> None:
        video = Video(self.source.path)
        labels = self.progress.counting(self.requires().row_labels())
        boxes = [each.box_xyxy if each.drawn_s is None else self._follow(video, each) for each in labels]
        with create_h5(self.path, self.provenance) as file:
            write_arrays(file, {"boxes_xyxy": np.array(boxes).reshape(-1, 4)})

    def _follow(self, video: Video, label: Label) -> np.ndarray:
        """NaN where the receiver was lost."""
        from models.tracking.scan import FPS
        from models.tracking.tracks import track

        assert label.drawn_s is not None
        steps = round(abs(label.drawn_s - label.time_s) * FPS)
        numbers = video.timeline.numbers_at(np.linspace(label.drawn_s, label.time_s, steps + 1))
        drawn_s, time_s = video.timeline.times_s[numbers[[0, -1]]].tolist()
        frames = video.frames(np.unique(numbers), SOURCE_SIDE_PX, self.machine.threads)
        box = followed_box(
            replace(label, drawn_s=drawn_s, time_s=time_s), list(track(frames, self.networks()))
        )
        return np.full(4, np.nan) if box is None else box


def followers(stage: Stage, part: str, names: list[str]) -> list[FollowLabels]:
    """For those of the videos in which a label was moved."""
    labels = stage.project.labels_of[part]
    moved = (name for name in names if any(each.drawn_s is not None for each in labels.get(name, ())))
    return [stage.clone(FollowLabels, only=name, labelled=part) for name in moved]


def label_boxes(frames: ExtractFrames) -> list[np.ndarray | None]:
    """The receiver's box in each row of these labelled frames. None where the tracker lost them."""
    labels = frames.row_labels()
    if not (found := followers(frames, str(frames.labelled), [frames.source_name])):
        return [np.array(each.box_xyxy) for each in labels]
    if found[0].failure():
        return [None] * len(labels)
    boxes = read_arrays(found[0].path, FollowLabels.kind)["boxes_xyxy"]
    return [None if np.isnan(box).any() else box for box in boxes]
