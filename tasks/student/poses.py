"""InferPoses."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from models.records import Frame, PosedFrame
from models.settings import Settings
from storage.core.downloads import hub_id
from storage.core.h5 import write_failure
from storage.core.hashing import model_id
from storage.results.frames import frame_times, read_frames
from storage.results.poses import write_poses
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage
from tasks.pretrained import fetch_people_models

if TYPE_CHECKING:
    from models.people.finder import PeopleFinder

FRAMES_PER_BATCH = 32

T = TypeVar("T")


def people_settings(settings: Settings) -> dict[str, object]:
    """The settings that decide who is found."""
    found: dict[str, object] = {
        "detector": hub_id(settings.detector, settings.models),
        "keypoints": settings.keypoints,
        "facing": "looks" if settings.facing_by_appearance else "pairs",
    }
    for tool, used in (("mmdet", settings.detector), ("mmpose", settings.keypoints)):
        if used == tool:
            found |= {
                name: model_id(getattr(settings, name)) for name in (f"{tool}_model", f"{tool}_checkpoint")
            }
    return found


def portable_people_settings(settings: Settings) -> dict[str, object]:
    """For a model file, which finds people as its training did. A path becomes its content's id."""
    used = {name: getattr(settings, name) for name in ("frame_side_px", *people_settings(settings))}
    used["facing"] = "looks" if settings.facing_by_appearance else "pairs"
    return {
        name: {"id": model_id(str(value))} if Path(str(value)).is_absolute() else value
        for name, value in used.items()
    }


def in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, FRAMES_PER_BATCH)):
        yield batch


def with_people(frames: Iterable[Frame], finder: "PeopleFinder") -> Iterator[tuple[Frame, PosedFrame]]:
    for batch in in_batches(frames):
        for frame, people in zip(batch, finder([frame.pixels for frame in batch]), strict=True):
            in_source = people.resized(frame.size, frame.source_size)
            yield frame, PosedFrame(frame.time_s, in_source, frame.source_size, frame.name)


def passing_failures_on(outputs: Sequence[Output], role: str) -> list[Output]:
    """The outputs whose input could be read. The others get their input's record of failure."""
    readable = []
    for output in outputs:
        if failure := output.input(role).failure():
            write_failure(output.path, output.provenance, failure)
        else:
            readable.append(output)
    return readable


class InferVideoPoses(Stage):
    title = "InferPoses"
    kind = "poses"
    uses_gpu = True

    @classmethod
    def plan(cls, workdir: Path, frames: Output, depends_on: dict[str, object]) -> Output:
        """`depends_on` is people_settings(), which reads files and so is worked out once for all videos."""
        return cls.planned(workdir, frames.settings, depends_on, {"frames": [frames]}, frames.source)

    @classmethod
    def fetch_models(cls, settings: Settings) -> None:
        fetch_people_models(settings)

    def make(self, outputs: Sequence[Output]) -> None:
        outputs = passing_failures_on(outputs, "frames")
        total = sum(len(frame_times(output.input("frames").path)) for output in outputs)
        videos = self.posed_frames(outputs)
        with progress(self.title, total, "frames") as tracker:
            for output, frames in zip(outputs, videos, strict=True):
                write_poses(output.path, output.provenance, tracker.counting(frames))

    def posed_frames(self, outputs: Sequence[Output]) -> Iterator[Iterator[PosedFrame]]:
        """Each output's frames in turn."""
        from tasks.networks import people_finder

        threads = self.machine.threads
        finder = people_finder(self.settings, self.machine.device, threads)
        videos = (read_frames(output.input("frames").path, threads=threads) for output in outputs)
        return ((posed for _, posed in with_people(frames, finder)) for frames in videos)
