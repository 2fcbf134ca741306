"""TrackPlayers."""

import logging
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from models.errors import UserError
from models.people.interfaces import SOURCE_SIDE_PX
from models.records import PosedFrame, Source, TrackedFrame
from models.settings import Settings
from storage.core.model_files import ModelFile
from storage.results.poses import read_poses
from storage.video.decoding import Video
from tasks import pretrained
from tasks.core.devices import Resources
from tasks.core.video_stage import VideoStage
from tasks.student.poses import InferPoses, in_batches, poses_for

if TYPE_CHECKING:
    from models.people.finder import BoxFinder
    from models.tracking.camera import Camera

log = logging.getLogger("egopass")

MAX_POSED_STEP_S = 0.95  # a sample this long after the last posed frame goes through the detector too


class TrackPlayers(VideoStage):
    """The people of each video with an identity and a kit, the ball in play, and the head's motion."""

    kind, unit, version, reads_video = "tracks", "s", 2, True
    slurm = Resources(cpus=4, memory_gb=16, time_min=240, gpu=True)

    @property
    def uses(self) -> list[str]:
        stretches = ["lead_s"] if self.all_settings.track == "passes" else []
        return ["track", *stretches, *pretrained.detector_settings(self.all_settings)]

    def requires(self) -> InferPoses:
        return poses_for(self)

    def covers(self) -> list[Source]:
        return [source for source in self.project.readable if not source.pictures]

    def check(self) -> None:
        check_has_video(self)
        super().check()

    def model_files(self) -> dict[str, ModelFile]:
        return pretrained.detector_files(self.settings) | pretrained.appearance_files(self.settings)

    def depends_on(self) -> dict[str, Any]:
        return pretrained.conversion()

    def prepare(self) -> None:
        super().prepare()
        pretrained.check_detector(self.settings)

    def amount(self) -> float:
        return self.source.duration_s

    def load_networks(self) -> "BoxFinder":
        from tasks.networks import box_finder

        return box_finder(self.settings, self.machine.device, self.machine.threads)

    def run(self) -> None:
        from models.tracking.camera import Camera
        from storage.results.tracks import write_tracks

        posed = read_poses(self.requires().path)
        camera = Camera()
        frames = video_tracks(
            self.source, posed, self.networks(), self.settings, self.machine.threads, camera
        )
        write_tracks(self.path, self.provenance, self._counting(frames), camera.motion)

    def _counting(self, frames: Iterator[TrackedFrame]) -> Iterator[TrackedFrame]:
        done_s = 0.0
        for frame in frames:
            yield frame
            self.progress.advance(frame.time_s - done_s)
            done_s = frame.time_s


def check_has_video(stage: VideoStage) -> None:
    if not stage.covers():
        raise UserError("The footage holds only pictures, which show no pass; give --videos a video.")


def video_tracks(
    source: Source,
    posed: Sequence[PosedFrame],
    finder: "BoxFinder",
    settings: Settings,
    threads: int,
    camera: "Camera",
) -> Iterator[TrackedFrame]:
    """`posed` are the video's frames that the detector has seen already. There may be none."""
    from models.tracking import scan
    from models.tracking.tracker import MAX_GAP_S
    from models.tracking.tracks import track

    video = Video(source.path)
    timeline, lead_s = video.timeline, settings.lead_s if settings.track == "passes" else None
    if lead_s is not None and not 0 < timeline.step_s <= MAX_GAP_S:
        log.warning("%s has too few frames a second to show a pass.", source.name)
        return iter(())
    posed = _every_second(video, [each for each in posed if each.balls is not None], finder, threads)
    times_s = timeline.times_s[timeline.sampled_numbers(scan.FPS)]
    if posed:
        times_s = scan.with_posed(times_s, np.array([each.time_s for each in posed]))
    if lead_s is not None:
        times_s = times_s[scan.worth_decoding(posed, times_s, lead_s)]
    frames = video.frames(timeline.numbers_at(times_s), SOURCE_SIDE_PX, threads) if len(times_s) else ()
    return track(frames, finder, posed, lead_s, camera)


def _every_second(
    video: Video, posed: list[PosedFrame], finder: "BoxFinder", threads: int
) -> list[PosedFrame]:
    """With the frames that are missing, as they are where poses were imported or sampled sparsely."""
    numbers = video.timeline.sampled_numbers(1.0)
    times_s, posed_s = video.timeline.times_s[numbers], [-np.inf, *(each.time_s for each in posed)]
    last_s = np.take(posed_s, np.searchsorted(posed_s, times_s, side="right") - 1)
    if not len(missing := numbers[times_s - last_s >= MAX_POSED_STEP_S]):
        return posed
    batches = in_batches(video.frames(missing, SOURCE_SIDE_PX, threads))
    return sorted(
        [*posed, *(each for batch in batches for each in finder.posed(batch))], key=lambda each: each.time_s
    )
