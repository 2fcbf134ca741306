"""ExtractFrames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from models.records import Damage, Frame, Label, Source
from storage.core.hashing import digest
from storage.results.frames import by_frame, read_damage, write_frames
from storage.video.damage import damage_line
from storage.video.sources import frames_at, sampled_frames, whole_id
from tasks.core.devices import Resources
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage


class ExtractFrames(VideoStage):
    """Evenly spaced samples of every video, and each labelled frame exactly."""

    kind, unit, reads_video = "frames", "frames", True
    version = 2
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
        side_px, threads, damage = self.settings.frame_side_px, self.machine.threads, list[Damage]()
        frames: Iterator[Frame | None]
        if self.labelled:
            frames = frames_at(
                self.source, [each.time_s for each in self.video_labels], side_px, threads, damage
            )
        else:
            fps = 1 if self.source.pictures else self.settings.sample_fps
            frames = sampled_frames(self.source, fps, side_px, threads, damage)
        write_frames(
            self.path, self.provenance, self.progress.counting(frames), damage, partial(whole_id, self.source)
        )

    def row_labels(self) -> list[Label]:
        """The label of each frame in its file. A label on a damaged frame has no row."""
        return by_frame(self.path, self.video_labels)[0]


def damage_lines(stages: Iterable[Stage]) -> list[str]:
    """For each video, what these stages' files say was skipped, and the labels that were lost with it."""
    damage: dict[Source, set[Damage]] = defaultdict(set)
    lost: dict[Source, list[Label]] = defaultdict(list)
    for stage in (each for each in stages if isinstance(each, ExtractFrames) and each.path.exists()):
        if not stage.is_known_healthy() and not stage.failure() and (found := read_damage(stage.path)):
            damage[stage.source].update(found)
            lost[stage.source] += by_frame(stage.path, stage.video_labels)[1]
    lines = []
    for source, some in damage.items():
        lines.append(damage_line("" if source.pictures else source.name, sorted(some)))
        places = [
            source.pictures[int(each.time_s)] if source.pictures else f"{source.name} at {each.time_s:.2f} s"
            for each in lost[source]
        ]
        lines += [f"The label of {place} is left out, since its frame cannot be read." for place in places]
    return lines
