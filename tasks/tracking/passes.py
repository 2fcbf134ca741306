"""FindPasses."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from models.errors import UserError
from models.people.interfaces import Detector
from models.records import Detections, Frame, Pass, People, Source
from models.settings import Settings
from storage.core.model_files import ModelFile
from storage.results.passes import passes_csv, read_passes, write_passes
from storage.video.decoding import Video, fitted_size
from tasks import pretrained
from tasks.core.devices import Resources
from tasks.core.project import PASSES_FILE
from tasks.core.video_stage import VideoStage
from tasks.student.poses import in_batches

if TYPE_CHECKING:
    from models.people.candidates import Candidates
    from models.tracking.sightings import Look

log = logging.getLogger("egopass")


class FindPasses(VideoStage):
    """The wearer's passes in each video, and who caught them."""

    kind, unit, reads_video = "passes", "s", True
    slurm = Resources(cpus=4, memory_gb=16, time_min=240, gpu=True)
    publishes = (PASSES_FILE,)

    @property
    def uses(self) -> list[str]:
        return ["frame_side_px", *pretrained.detector_settings(self.all_settings)]

    def covers(self) -> list[Source]:
        return [source for source in self.project.readable if not source.pictures]

    def check(self) -> None:
        if not self.covers():
            raise UserError("The footage holds only pictures, which show no pass; give --videos a video.")
        super().check()

    def model_files(self) -> dict[str, ModelFile]:
        return pretrained.detector_files(self.settings) | pretrained.appearance_files(self.settings)

    def depends_on(self) -> dict[str, Any]:
        return {"video": self.source.content_id, **pretrained.conversion()}

    def prepare(self) -> None:
        super().prepare()
        pretrained.check_detector(self.settings, needs_ball=True)

    def found(self) -> dict[str, list[Pass]]:
        """By video, for those that are done."""
        done = (each for each in self.members if each.path.exists() and not each.failure())
        return {each.source.name: read_passes(each.path) for each in done}

    def published(self) -> list[bytes]:
        return [passes_csv(self.found()).encode()]

    def describe(self) -> str:
        if not (passes := [each for some in self.found().values() for each in some]):
            return "No pass by the wearer was found."
        return (
            f"The wearer's passes: {len(passes)}, of which {sum(bool(each.times_s) for each in passes)} show "
            "the receiver about 2 s before.\nThey are model-labelled: confirm them with `egopass label`."
        )

    def amount(self) -> float:
        return self.source.duration_s

    def load_networks(self) -> tuple[Detector, "Candidates"]:
        from tasks.networks import candidates, detector

        machine = self.machine.device, self.machine.threads
        by_pairs = Settings(models=self.settings.models, facing="pairs")
        return detector(self.settings, *machine), candidates(by_pairs, *machine)

    def run(self) -> None:
        detector, candidates = self.networks()
        found = self._find(self.source, detector, candidates, self.progress.advance)
        write_passes(self.path, self.provenance, *found)

    def _find(
        self, source: Source, detector: Detector, candidates: "Candidates", advance: Callable[[float], None]
    ) -> tuple[list[Pass], float]:
        """The passes, and the share of the video that got a close look."""
        from models.tracking import catchers, coarse_scan
        from models.tracking.tracks import MAX_GAP_S, Tracker
        from models.tracking.zoom import Zoom

        video, side_px, threads = Video(source.path), self.settings.frame_side_px, self.machine.threads
        timeline = video.timeline
        if not 0 < timeline.step_s <= MAX_GAP_S:
            log.warning("%s has too few frames a second to show a pass.", source.name)
            advance(source.duration_s)
            return [], 0.0

        def batches(numbers: np.ndarray) -> Iterator[list[tuple[Frame, Detections]]]:
            frames = video.frames(numbers, side_px, threads)
            return (_detected(batch, detector, candidates) for batch in in_batches(frames))

        glanced = {
            frame.time_s: coarse_scan.glance(found, frame.size)
            for frame, found in chain.from_iterable(batches(timeline.sampled_numbers(coarse_scan.FIRST_FPS)))
        }
        numbers = timeline.sampled_numbers(coarse_scan.CLOSE_FPS)
        wanted = coarse_scan.worth_a_look(list(glanced), list(glanced.values()), timeline.times_s[numbers])

        def looks() -> Iterator["Look"]:
            tracker, done_s = Tracker(), 0.0
            for frame, found in chain.from_iterable(map(Zoom(detector), batches(numbers[wanted]))):
                yield tracker.follow(frame, found)
                advance(frame.time_s - done_s)
                done_s = frame.time_s
            advance(source.duration_s - done_s)

        scale = np.divide(source.size, fitted_size(source.size, side_px))
        return list(catchers.passes(looks(), scale.tolist())), float(wanted.mean())


def _detected(
    frames: Sequence[Frame], detector: Detector, candidates: "Candidates"
) -> list[tuple[Frame, Detections]]:
    """Without the wearer's own arms, which would catch every dribble."""
    pictures = [frame.pixels for frame in frames]
    found = detector(pictures)
    others = candidates(pictures, [People.of_boxes(each.boxes_xyxy, each.scores) for each in found])
    return [
        (frame, replace(each, boxes_xyxy=people.boxes_xyxy, scores=people.scores))
        for frame, each, people in zip(frames, found, others, strict=True)
    ]
