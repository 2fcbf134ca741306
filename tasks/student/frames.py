"""ExtractFrames."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from models.errors import UnreadableSource
from models.records import Frame, Source
from models.settings import Settings
from storage.core.h5 import write_failure
from storage.core.hashing import digest
from storage.results.frames import write_frames
from storage.video.sources import exact_frames, sampled_frames, whole_id
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage

log = logging.getLogger("egopass")


class ExtractVideoFrames(Stage):
    title = "ExtractFrames"
    kind = "frames"

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, source: Source, times_s: Sequence[float] = ()) -> Output:
        """The frames at the labelled times, or without any, the steady samples."""
        depends_on: dict[str, object] = {"video": source.content_id, "frame_side_px": settings.frame_side_px}
        if times_s:
            depends_on["labelled_times"] = digest(times_s)
        elif not source.pictures:
            depends_on["sample_fps"] = settings.sample_fps
        return cls.planned(workdir, settings, depends_on, {}, source, times_s)

    def make(self, outputs: Sequence[Output]) -> None:
        with progress(self.title, sum(map(expected_frames, outputs)), "frames") as tracker:
            for output in outputs:
                try:
                    write_frames(output.path, output.provenance, tracker.counting(self._frames(output)))
                except UnreadableSource as error:
                    log.warning("Skipping %s: %s.", output.provenance.source, error)
                    seen = whole_id(output.source) if output.source and not output.source.failure else ""
                    write_failure(output.path, output.provenance, str(error), seen)

    def _frames(self, output: Output) -> Iterator[Frame]:
        source, side_px, threads = output.source, self.settings.frame_side_px, self.machine.threads
        assert source
        if source.failure:
            raise UnreadableSource(source.failure)
        if output.detail:
            return exact_frames(source, output.detail, side_px, threads)
        return sampled_frames(source, self.settings.sample_fps, side_px, threads)


def expected_frames(output: Output) -> int:
    assert output.source
    steady = len(output.source.pictures) or int(output.source.duration_s * output.settings.sample_fps) + 1
    return len(output.detail) or steady
