"""A trained model, for use from Python."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from models.boxes import iou
from models.drawing.paint import scaled
from models.errors import UserError
from models.evaluation.scoring import MIN_IOU, NOBODY, best, pick
from models.evaluation.summary import probabilities
from models.people.finder import BoxFinder
from models.people.interfaces import SOURCE_SIDE_PX
from models.ranker.history import History
from models.ranker.model import Ranker
from models.ranker.play import Play
from models.ranker.teams import Teams
from models.records import Frame, PosedFrame, Prediction, Source, TrackedFrame
from models.settings import Settings
from models.split import recordings
from models.tracking.camera import Camera
from models.tracking.passes import find_passes
from storage.core.hashing import model_id
from storage.core.tensors import read_about
from storage.core.workdir import read_remembered
from storage.video.decoding import Video, fitted_size
from storage.video.pictures import decode_jpeg, encode_jpeg
from storage.video.sources import find_sources, sampled_frames
from tasks.core.devices import devices, shares
from tasks.core.flags import check_paths, flag, parse
from tasks.networks import box_finder, people_finder
from tasks.pretrained import knows_ball
from tasks.student.loading import find_model, load_student, with_heat
from tasks.student.poses import in_batches, is_dense, was_shrunk, with_people
from tasks.tracking.tracks import video_tracks

log = logging.getLogger("egopass")


class Predictor:
    """`model` is a work folder or a model file. `settings` override how it finds people, as flags would.

    With `boxes_only`, people get no keypoints and no facing. The picks are the same, and come sooner.
    """

    def __init__(
        self, model: str | Path, device: str = "auto", *, boxes_only: bool = False, **settings: str
    ) -> None:
        self.model_path = find_model(Path(model))
        (self.machine,) = shares(1, devices(device))
        remembered = read_remembered(Path(model).resolve()) if Path(model).is_dir() else None
        self.settings = _settings(self.model_path, remembered or {}, settings)
        self._about = read_about(self.model_path)
        self.is_simulated = bool(self._about.get("simulated"))
        self._side_px = max(self.settings.frame_side_px, SOURCE_SIDE_PX)
        self._ranker = Ranker.of(self._about["ranker"]) if "ranker" in self._about else None
        self._knows_ball = knows_ball(self.settings)
        self._student = load_student(self.model_path, self.machine)
        self._finder = (box_finder if boxes_only else people_finder)(
            replace(self.settings, track="all"), self.machine.device, self.machine.threads
        )
        self._last: tuple[Source, Teams] | None = None  # the next video may be its next chapter

    def describe(self) -> str:
        """How far to trust the model, in words."""
        simulated = "This model learnt from simulated footage, so its picks on real video mean little."
        score = self._about.get("score", {}).get("sentence", "This model has not been scored.")
        return " ".join(filter(None, (score, simulated * self.is_simulated)))

    def picture(self, pixels: np.ndarray) -> Prediction:
        """For one (rows, columns, 3) RGB picture of uint8."""
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3:
            raise ValueError(
                f"Found {pixels.dtype} of shape {pixels.shape}; give uint8 of (rows, columns, 3)."
            )
        size = (pixels.shape[1], pixels.shape[0])
        frame = Frame(0.0, scaled(pixels, fitted_size(size, self._side_px)), size)
        return next(self.frames([frame]))[1]

    def video(self, path: str | Path, fps: float = 1.0) -> Iterator[Prediction]:
        """For `fps` frames from each second of a video, or for each picture of a folder, as it is read."""
        source, *others = find_sources(Path(path))
        if others:
            raise UserError(f"{path} holds several videos; give one at a time.")
        if source.failure:
            raise UserError(f"{path}: {source.failure}.")
        return (prediction for _, prediction in self.predict(source, fps))

    def predict(self, source: Source, fps: float) -> Iterator[tuple[Frame, Prediction]]:
        """With a ranker that goes by a video's history, the video is tracked first."""
        frames = self._sample(source, fps)
        if not (self._knows_ball and is_dense(source)):
            return self.frames(frames)
        if self._ranker and not self._ranker.is_student:
            return self._with_history(source, frames)
        play = Play()
        return self._predicted((frame, play(posed)) for frame, posed in self._posed(frames))

    def frames(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Prediction]]:
        """For frames that tell nothing about each other."""
        return self._predicted(self._posed(frames))

    def _sample(self, source: Source, fps: float) -> Iterator[Frame]:
        side_px, threads = self._side_px, self.machine.threads
        if source.pictures or fps == Settings.sample_fps:  # keyframes stand in, as in training
            return sampled_frames(source, fps, side_px, threads)
        video = Video(source.path)
        return video.frames(
            np.unique(video.timeline.numbers_at(video.timeline.sampled_times_s(fps))), side_px, threads
        )

    def _with_history(self, source: Source, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Prediction]]:
        play, camera = Play(), Camera()
        samples = [play(each) for _, each in self._posed(self._sample(source, Settings.sample_fps))]
        tracks = list(
            video_tracks(source, samples, self._box_finder, self.settings, self.machine.threads, camera)
        )
        found = find_passes(tracks, self.settings.lead_s)
        teams = self._teams_before(source).then([*found.thrown, *found.received], tracks)
        self._last, history = (source, teams), History(samples, camera.motion(), teams)
        by_time = {each.time_s: each for each in tracks}
        posed = (
            (frame, replace(each, in_play=history.in_play(frame.time_s)))
            for frame, each in self._posed(frames, samples)
        )
        for frame, prediction in self._predicted(posed, history):
            yield (
                frame,
                replace(prediction, track=_track_numbers(prediction.frame, by_time.get(frame.time_s))),
            )

    @cached_property
    def _box_finder(self) -> BoxFinder:
        return box_finder(self.settings, self.machine.device, self.machine.threads)

    def _teams_before(self, source: Source) -> Teams:
        if self._last is None:
            return Teams()
        last, now = (replace(each, name=each.path.resolve().as_posix()) for each in (self._last[0], source))
        follows = last.name != now.name and recordings([now, last]) == [[last, now]]
        return self._last[1] if follows else Teams()

    def _predicted(
        self, posed_frames: Iterable[tuple[Frame, PosedFrame]], history: History | None = None
    ) -> Iterator[tuple[Frame, Prediction]]:
        for (frame, posed), heat in with_heat(self._student, posed_frames, lambda each: each[0].pixels):
            if self._ranker:
                chances = self._ranker.rank(posed, frame.pixels, heat, history)
                chosen = best(chances, posed)
            else:
                chances, chosen = probabilities(heat, posed), pick(heat, posed)
            in_play = posed.in_play is not False
            yield frame, Prediction(posed, heat, chances, None if chosen == NOBODY else chosen, in_play)

    def _posed(
        self, frames: Iterable[Frame], known: Sequence[PosedFrame] = ()
    ) -> Iterator[tuple[Frame, PosedFrame]]:
        side_px, by_time = self.settings.frame_side_px, {each.time_s: each for each in known}
        for batch in in_batches(frames):
            stored = list(map(self._as_stored, batch))
            sharp = (
                each if was_shrunk(each.source_size, side_px) else small
                for each, small in zip(batch, stored, strict=True)
            )
            found = with_people((each for each in sharp if each.time_s not in by_time), self._finder)
            yield from ((each, by_time.get(each.time_s) or next(found)[1]) for each in stored)

    def _as_stored(self, frame: Frame) -> Frame:
        """Through JPEG, as in training and scoring, so that the same frame gives the same pick."""
        pixels = scaled(frame.pixels, fitted_size(frame.source_size, self.settings.frame_side_px))
        return replace(frame, pixels=decode_jpeg(encode_jpeg(pixels)))


def _track_numbers(posed: PosedFrame, tracked: TrackedFrame | None) -> np.ndarray | None:
    if tracked is None or not len(tracked.track):
        return None
    overlaps = iou(posed.people.boxes_xyxy, tracked.boxes_xyxy)
    return np.where(overlaps.max(axis=1) >= MIN_IOU, tracked.track[overlaps.argmax(axis=1)], -1)


def _settings(model_path: Path, remembered: Mapping[str, object], flags: Mapping[str, str]) -> Settings:
    """People are found as in the model's training. A file from elsewhere may name no path of this machine."""
    if remembered.get("poses"):
        log.warning("The model learnt from imported poses; here --detector and --keypoints find the people.")
    values = {"models": remembered.get("models", "")}
    for name, stored in read_about(model_path)["settings"].items():
        if isinstance(stored, dict):
            own = str(remembered.get(name, ""))
            value = own if Path(own).exists() and model_id(own) == stored["id"] else None
        else:
            value = parse(name, stored, f"{model_path}: ")
            value = None if Path(str(value)).is_absolute() else value
        if value is None and name not in flags:
            raise UserError(
                f"{model_path} was trained with a {flag(name)} that is not at hand; give that flag a copy."
            )
        values[name] = value
    settings = Settings(**values | {name: parse(name, value) for name, value in flags.items()})  # type: ignore[arg-type]
    check_paths(settings)
    return settings
