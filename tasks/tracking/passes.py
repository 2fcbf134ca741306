"""FindPasses."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from models.errors import UnreadableSource
from models.people.interfaces import Detector
from models.records import Detections, Frame, Pass, People, Source
from models.settings import Settings
from storage.core.h5 import create_h5, read_arrays, write_arrays, write_failure
from storage.results.passes import passes_csv, read_passes, write_passes
from storage.video.decoding import Video, fitted_size
from storage.video.sources import whole_id
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage
from tasks.pretrained import fetch_ball_models
from tasks.student.poses import in_batches, people_settings

if TYPE_CHECKING:
    from models.people.candidates import Candidates
    from models.tracking.sightings import Look

log = logging.getLogger("egopass")


class FindVideoPasses(Stage):
    title = "FindPasses"
    kind = "passes"
    uses_gpu = True

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, sources: Sequence[Source]) -> list[Output]:
        """For each video. Pictures have no time to reason over."""
        detector = {name: value for name, value in people_settings(settings).items() if "det" in name}
        shared = {"frame_side_px": settings.frame_side_px, **detector}
        return [
            cls.planned(workdir, settings, {"video": source.content_id, **shared}, {}, source)
            for source in sources
            if not source.pictures
        ]

    @classmethod
    def fetch_models(cls, settings: Settings) -> None:
        fetch_ball_models(settings)

    def make(self, outputs: Sequence[Output]) -> None:
        from tasks import networks

        device, threads = self.machine.device, self.machine.threads
        detector = networks.detector(self.settings, device, threads)
        candidates = networks.candidates(replace(self.settings, facing="pairs"), device, threads)
        with progress(
            self.title, sum(each.source.duration_s for each in outputs if each.source), "s"
        ) as tracker:
            for output in outputs:
                assert output.source
                try:
                    found = self._find(output.source, detector, candidates, tracker.advance)
                    write_passes(output.path, output.provenance, *found)
                except UnreadableSource as error:
                    log.warning("Skipping %s: %s.", output.source.name, error)
                    seen = "" if output.source.failure else whole_id(output.source)
                    write_failure(output.path, output.provenance, str(error), seen)

    def _find(
        self, source: Source, detector: Detector, candidates: "Candidates", advance: Callable[[float], None]
    ) -> tuple[list[Pass], float]:
        """The passes, and the share of the video that got a close look."""
        from models.tracking import catchers, coarse_scan
        from models.tracking.tracks import MAX_GAP_S, Tracker
        from models.tracking.zoom import Zoom

        if source.failure:
            raise UnreadableSource(source.failure)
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


class ListPasses(Stage):
    title = "ListPasses"
    kind = "pass_list"
    publishes = ("passes.csv",)

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, passes: Sequence[Output]) -> Output:
        return cls.planned(workdir, settings, {}, {"passes": passes})

    @classmethod
    def published(cls, output: Output) -> list[bytes]:
        return [read_arrays(output.path, cls.kind, "csv")["csv"][0].encode()]

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        with create_h5(output.path, output.provenance) as file:
            write_arrays(file, {"csv": [passes_csv(found_passes(output.inputs["passes"]))]})


def found_passes(outputs: Sequence[Output]) -> dict[str, list[Pass]]:
    """By video, for those that are done."""
    done = (each for each in outputs if each.path.exists() and not each.failure())
    return {each.provenance.source: read_passes(each.path) for each in done}
