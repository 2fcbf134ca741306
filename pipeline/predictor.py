"""A trained model, for use from Python."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.drawing.paint import scaled
from models.errors import UserError
from models.evaluation.scoring import NOBODY, pick
from models.evaluation.summary import probabilities
from models.people.interfaces import SOURCE_SIDE_PX
from models.records import Frame, Prediction, Source
from models.settings import Settings
from models.student.network import predict_map
from storage.core.hashing import model_id
from storage.core.tensors import read_about
from storage.core.workdir import read_remembered
from storage.video.decoding import Video, fitted_size
from storage.video.pictures import decode_jpeg, encode_jpeg
from storage.video.sources import find_sources, sampled_frames
from tasks.core.devices import devices, shares
from tasks.core.flags import check_paths, flag, parse
from tasks.networks import people_finder
from tasks.student.loading import find_model, load_student
from tasks.student.poses import was_shrunk, with_people

log = logging.getLogger("egopass")


class Predictor:
    """`model` is a work folder or a model file. `settings` override how it finds people, as flags would."""

    def __init__(self, model: str | Path, device: str = "auto", **settings: str) -> None:
        self.model_path = find_model(Path(model))
        (self.machine,) = shares(1, devices(device))
        remembered = read_remembered(Path(model).resolve()) if Path(model).is_dir() else None
        self.settings = _settings(self.model_path, remembered or {}, settings)
        self._about = read_about(self.model_path)
        self.is_simulated = bool(self._about.get("simulated"))
        self._side_px = max(self.settings.frame_side_px, SOURCE_SIDE_PX)
        self._student = load_student(self.model_path, self.machine)
        self._finder = people_finder(self.settings, self.machine.device, self.machine.threads)

    def describe(self) -> str:
        """How far to trust the model, in words."""
        simulated = "This model learnt from simulated footage, so its picks on real video mean little."
        return (
            " ".join(
                filter(None, (self._about.get("score", {}).get("verdict"), simulated * self.is_simulated))
            )
            or "This model has not been scored."
        )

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
        return self.frames(self.sample(source, fps))

    def sample(self, source: Source, fps: float) -> Iterator[Frame]:
        side_px, threads = self._side_px, self.machine.threads
        if source.pictures:
            return sampled_frames(source, fps, side_px, threads)
        video = Video(source.path)
        return video.frames(
            np.unique(video.timeline.numbers_at(video.timeline.sampled_times_s(fps))), side_px, threads
        )

    def frames(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Prediction]]:
        side_px = self.settings.frame_side_px
        sharp = (each if was_shrunk(each.source_size, side_px) else self._as_stored(each) for each in frames)
        for seen, posed in with_people(sharp, self._finder):
            frame = self._as_stored(seen) if was_shrunk(seen.source_size, side_px) else seen
            heat, _ = predict_map(self._student, frame.pixels)
            chosen = pick(heat, posed)
            yield (
                frame,
                Prediction(posed, heat, probabilities(heat, posed), None if chosen == NOBODY else chosen),
            )

    def _as_stored(self, frame: Frame) -> Frame:
        """Through JPEG, as in training and scoring, so that the same frame gives the same pick."""
        pixels = scaled(frame.pixels, fitted_size(frame.source_size, self.settings.frame_side_px))
        return replace(frame, pixels=decode_jpeg(encode_jpeg(pixels)))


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
