"""TrainFCN."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from models.errors import Damaged, UserError
from models.settings import Settings
from models.split import Part
from models.student.schedule import (
    MAX_KEPT_FRAMES,
    TRAINING_SETTINGS,
    Schedule,
    caveats,
    keeps_features,
    schedule_for,
)
from storage.core.hashing import digest
from storage.core.table import csv_text
from storage.core.tensors import read_about, read_tensors, write_tensors
from storage.results.examples import Examples, Inputs
from storage.results.feature_cache import FeatureCache
from tasks.core.devices import Machine, keep_freed_memory, use_torch_threads
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage, chosen
from tasks.student.examples import training_examples
from tasks.student.poses import portable_people_settings
from tasks.student.starting import fetch_start, start_settings, starting_student

if TYPE_CHECKING:
    from models.student.network import Student
    from models.student.training import Trainer

log = logging.getLogger("egopass")

Key = TypeVar("Key")
Read = TypeVar("Read")

SAVE_INTERVAL_S = 30.0
STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGUSR2")  # Luigi keeps SIGUSR1 for itself


class TrainStudent(Stage):
    title = "TrainFCN"
    kind = "model"
    suffix = ".safetensors"
    uses_gpu = True
    publishes = ("model.safetensors", "loss.csv")

    @classmethod
    def plan(
        cls, workdir: Path, settings: Settings, maps: Sequence[Output], known: Sequence[Output], train: Part
    ) -> Output:
        """`maps` are the teacher's guesses, and `known` those of found or labelled receivers."""
        depends_on = chosen(settings, TRAINING_SETTINGS) | start_settings(settings)
        if known:
            depends_on |= {"teacher": settings.teacher, "split": digest(train)}
        return cls.planned(workdir, settings, depends_on, {"maps": maps, "known": known}, detail=train)

    @classmethod
    def fetch_models(cls, settings: Settings) -> None:
        fetch_start(settings)

    @classmethod
    def published(cls, output: Output) -> list[bytes]:
        losses = read_tensors(output.path)[0]["loss"].tolist()
        curve = csv_text(
            [("step", "loss"), *((step + 1, round(loss, 6)) for step, loss in enumerate(losses))]
        )
        return [output.path.read_bytes(), curve.encode()]

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        examples = training_examples(output.inputs["maps"], output.inputs["known"], output.detail)
        if self.settings.teacher == "hindsight" and not examples.known_frames:
            log.warning(
                "No pass was found in the training videos, so the student learns from the priors alone."
            )
        trainer = self._new_trainer(schedule_for(len(examples), self.settings))
        checkpoint = output.path.with_suffix(".checkpoint.safetensors")
        with suppress(FileNotFoundError):
            trainer.resume(read_tensors(checkpoint)[0])
            log.info("%s: going on from step %d.", self.title, len(trainer.losses))
        self._train(
            trainer, examples, self._inputs(trainer, examples, output.path.parent), output, checkpoint
        )
        about = {
            "blueprint": asdict(trainer.student.config),
            "schedule": asdict(trainer.schedule),
            "known_frames": examples.known_frames,
            "caveats": caveats(self.settings),
            "settings": portable_people_settings(self.settings),
            "simulated": any(maps.source and maps.source.simulated for maps in output.all_inputs()),
        }
        write_tensors(output.path, output.provenance, trainer.weights(), about)
        checkpoint.unlink(missing_ok=True)

    def _new_trainer(self, schedule: Schedule) -> "Trainer":
        from models.student.training import Trainer

        use_torch_threads(self.machine.threads)
        keep_freed_memory()
        student = starting_student(self.settings)
        state = ", ".join(["fine-tuned" if schedule.finetune else "frozen", *caveats(self.settings)])
        name, device = student.config.architecture, self.machine.device
        log.info("%s: %d frames, %s (%s), on %s.", self.title, schedule.frames, name, state, device)
        return Trainer(student, schedule, device)

    def _inputs(self, trainer: "Trainer", examples: Examples, folder: Path) -> Inputs:
        pictures = partial(examples.pictures, size=trainer.student.config.input_size)
        if not keeps_features(self.settings, trainer.schedule):
            return pictures
        cache = _feature_cache(folder, self.machine)
        if len(cache.slots) > MAX_KEPT_FRAMES:
            cache.slots.clear()
        frames = [examples.frame_of(index) for index in range(len(examples))]
        new = {frame: np.array([index]) for index, frame in enumerate(frames) if frame not in cache.slots}
        with progress(f"{self.title}, backbone", len(new), "frames") as tracker:
            # One at a time, so that a frame's features never depend on which others were new.
            for frame, one in zip(new, read_ahead(pictures, new.values(), self.machine.threads), strict=True):
                cache.put(frame, trainer.features(np.stack(one))[0])
                tracker.advance()
        return lambda indices: [cache.get(frames[index]) for index in indices]

    def _train(
        self, trainer: "Trainer", examples: Examples, inputs: Inputs, output: Output, checkpoint: Path
    ) -> None:
        schedule, first = trainer.schedule, len(trainer.losses)
        start_s = saved_s = time.monotonic()
        steps = range(first, schedule.steps)
        batches = read_ahead(
            lambda step: examples.batch(*schedule.batch(step), inputs), steps, self.machine.threads
        )
        with _catching_stops() as stop, progress(self.title, schedule.steps, "steps", first) as tracker:
            for count, batch in enumerate(batches, 1):
                trainer.step(batch)
                speed = count * schedule.batch_size / (time.monotonic() - start_s)
                tracker.advance(note=f"loss {np.mean(trainer.losses[-20:]):.4f}, {speed:.0f} frames/s")
                stopping = stop.is_set()
                if stopping or time.monotonic() - saved_s >= SAVE_INTERVAL_S:
                    write_tensors(checkpoint, output.provenance, trainer.state(), {})
                    saved_s = time.monotonic()
                if stopping:
                    raise UserError(
                        f"Training was stopped and saved at step {first + count}; run again to go on."
                    )


@lru_cache(maxsize=1)
def _feature_cache(folder: Path, machine: Machine) -> FeatureCache:
    """The frozen backbone's features, which the students of RunExperiments share."""
    return FeatureCache(folder)


def read_ahead(read: Callable[[Key], Read], keys: Iterable[Key], threads: int) -> Iterator[Read]:
    """Reads a few ahead, so that a GPU does not wait for JPEG decoding."""
    with ThreadPoolExecutor(threads) as pool:
        pending = []
        for key in keys:
            pending.append(pool.submit(read, key))
            if len(pending) > threads:
                yield pending.pop(0).result()
        yield from (each.result() for each in pending)


@contextmanager
def _catching_stops() -> Iterator[threading.Event]:
    """Pre-emption and Ctrl-C set the event, and leave time to save."""
    stop = threading.Event()
    allowed = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in STOP_SIGNALS if allowed and hasattr(signal, name)]
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def find_model(path: Path) -> Path:
    """The model file that a user means by a work folder or a file."""
    file = path / TrainStudent.publishes[0] if path.is_dir() else path
    if not file.is_file():
        raise UserError(
            f"{file} does not exist; name a model file, or a work folder in which TrainFCN is done."
        )
    try:
        is_student = "blueprint" in read_about(file)
    except Damaged:
        is_student = False
    if not is_student:
        raise UserError(
            f"{file} is damaged, or is no egopass student; name the model.safetensors of a work folder."
        )
    return file


def load_student(path: Path, machine: Machine) -> "Student":
    from models.student.network import StudentConfig, trained_student

    use_torch_threads(machine.threads)
    weights, about = read_tensors(path)
    return trained_student(StudentConfig(**about["blueprint"]), weights, machine.device)
