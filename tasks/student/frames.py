"""ExtractFrames."""

from typing import Any

from models.records import Source
from storage.core.hashing import digest
from storage.results.frames import write_frames
from storage.video.sources import exact_frames, sampled_frames
from tasks.core.devices import Resources
from tasks.core.video_stage import VideoStage


class ExtractFrames(VideoStage):
    """Evenly spaced samples of every video, and each labelled frame exactly."""

    kind, unit, reads_video = "frames", "frames", True
    slurm = Resources(cpus=4, memory_gb=4, time_min=120)

    @property
    def uses(self) -> list[str]:
        takes_samples = not self.labelled and not (self.only and self.source.pictures)
        return ["frame_side_px", "sample_fps"] if takes_samples else ["frame_side_px"]

    def covers(self) -> list[Source]:
        """An unreadable video gets a file too, by which the report names it."""
        return list(super().covers() if self.labelled else self.project.sources)

    def depends_on(self) -> dict[str, Any]:
        times = {"labelled_times": digest([label.time_s for label in self.video_labels])}
        return {"video": self.source.content_id, **(times if self.labelled else {})}

    def amount(self) -> int:
        known = len(self.video_labels) or len(self.source.pictures)
        return known or int(self.source.duration_s * self.settings.sample_fps) + 1

    def run(self) -> None:
        side_px, threads = self.settings.frame_side_px, self.machine.threads
        if self.labelled or self.source.pictures:
            times_s = [label.time_s for label in self.video_labels] or range(len(self.source.pictures))
            frames = exact_frames(self.source, times_s, side_px, threads)
        else:
            frames = sampled_frames(self.source, self.settings.sample_fps, side_px, threads)
        write_frames(self.path, self.provenance, self.progress.counting(frames))
