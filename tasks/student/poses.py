"""InferPoses."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from models.people.interfaces import SOURCE_SIDE_PX
from models.ranker.play import MAX_STEP_S, MIN_SAMPLE_FPS, Play
from models.records import Frame, PosedFrame, Size, Source
from storage.core.h5 import read_arrays
from storage.core.model_files import ModelFile
from storage.results.frames import frame_times, read_frames
from storage.results.poses import write_poses
from storage.video.decoding import Video
from storage.video.sources import exact_frames
from tasks import pretrained
from tasks.core.devices import Resources
from tasks.core.project import PoseFiles
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage
from tasks.student.frames import ExtractFrames
from tasks.student.upright import checked_upright

if TYPE_CHECKING:
    from models.people.finder import BoxFinder, PeopleFinder

FRAMES_PER_BATCH = 32

T = TypeVar("T")


class InferPoses(VideoStage):
    """The people in the extracted frames: boxes, keypoints and facing. `--poses` imports them instead."""

    kind, unit, version, reads_video = "poses", "frames", 3, True
    slurm = Resources(cpus=4, memory_gb=16, time_min=240, gpu=True)

    @property
    def uses(self) -> list[str]:
        return [
            "poses",
            *(["facing"] if self.all_settings.poses else pretrained.people_settings(self.all_settings)),
        ]

    def requires(self) -> ExtractFrames:
        return self.clone(ExtractFrames)

    def model_files(self) -> dict[str, ModelFile]:
        files = pretrained.appearance_files(self.settings)
        if not self.settings.poses:
            files |= pretrained.detector_files(self.settings) | pretrained.keypoint_files(self.settings)
        return files

    def depends_on(self) -> dict[str, Any]:
        imported = self.project.pose_files.get(self.source.name)
        return pretrained.conversion() | ({"pose_files": imported.content_id} if imported else {})

    def prepare(self) -> None:
        super().prepare()
        if not self.settings.poses:
            pretrained.check_detector(self.settings)
            if self.settings.keypoints == "mmpose":
                pretrained.mmpose_files(self.settings)

    def user_files_changed(self) -> bool:
        imported = self.project.pose_files.get(self.source.name)
        return imported is not None and PoseFiles.of(imported.by_name) != imported

    def amount(self) -> int:
        return len(frame_times(self.requires().path))

    def load_networks(self) -> Any:
        from tasks.networks import candidates, people_finder

        build = candidates if self.settings.poses else people_finder
        return build(self.settings, self.machine.device, self.machine.threads)

    def run(self) -> None:
        from tasks.student.imported_poses import imported_poses

        posed: Iterable[PosedFrame]
        if self.settings.poses:
            posed = imported_poses(self)
        else:
            posed = (each for _, each in with_people(self._frames(), self.networks()))
            if not self.labelled:  # its evenly spaced frames are checked
                posed = checked_upright(posed, self.source, self.requires().path, self.networks().everyone)
                if self._can_judge_play():
                    posed = map(Play(), posed)
        write_poses(self.path, self.provenance, self.progress.counting(posed))

    def _can_judge_play(self) -> bool:
        return (
            is_dense(self.source)
            and self.requires().settings.sample_fps >= MIN_SAMPLE_FPS
            and self._knows_ball()
        )

    def _knows_ball(self) -> bool:
        """Asking may load a detector, so the videos share the answer."""
        key = ("knows_ball", self.all_settings)
        if key not in self._known:
            self._known[key] = pretrained.knows_ball(self.settings)
        return self._known[key]

    def _frames(self) -> Iterator[Frame]:
        """The stored ones, or the source's own where those were shrunk: far players need every pixel."""
        stored, threads = self.requires(), self.machine.threads
        sizes = read_arrays(stored.path, stored.kind, "source_size")["source_size"]
        if any(was_shrunk(size, stored.settings.frame_side_px) for size in sizes.tolist()):
            return exact_frames(self.source, frame_times(stored.path).tolist(), SOURCE_SIDE_PX, threads)
        return read_frames(stored.path, threads=threads)


def is_dense(source: Source) -> bool:
    """Whether it has enough frames a second to show play."""
    return not source.pictures and 0 < Video(source.path).timeline.step_s <= MAX_STEP_S


def was_shrunk(source_size: Size, frame_side_px: int) -> bool:
    """Whether a stored frame has fewer pixels than the detector may use."""
    return frame_side_px < min(*source_size, SOURCE_SIDE_PX)


def poses_for(stage: Stage, **parameters: Any) -> InferPoses:
    """Facing by keypoint pairs can be judged from any poses, so such a variant shares the project's own."""
    if stage.all_settings.facing == "pairs":
        parameters["facing"] = stage.project.settings.facing
    return stage.clone(InferPoses, **parameters)


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, FRAMES_PER_BATCH)):
        yield batch


def with_people(
    frames: Iterable[Frame], finder: "PeopleFinder | BoxFinder"
) -> Iterator[tuple[Frame, PosedFrame]]:
    for batch in in_batches(frames):
        yield from zip(batch, finder.posed(batch), strict=True)
