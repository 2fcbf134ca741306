"""TrainFCN."""

import logging
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from models.errors import Damaged, UserError
from models.records import Size
from models.settings import Settings
from models.split import Part, within
from models.student.schedule import TRAINING_SETTINGS, Schedule, schedule_for
from storage.downloads import backbone_name, hub_id, read_backbone
from storage.examples import Examples
from storage.h5 import read_arrays
from storage.table import csv_text
from storage.tensors import read_about, read_pretrained, read_tensors, write_tensors
from tasks.machine import Machine, keep_freed_memory, use_torch_threads
from tasks.poses import portable_people_settings
from tasks.progress import progress
from tasks.stage import Output, Stage, chosen

if TYPE_CHECKING:
    from models.student.network import Student
    from models.student.training import Trainer

log = logging.getLogger("egopass")

SAVE_INTERVAL_S = 30.0
STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGUSR2")  # Luigi keeps SIGUSR1 for itself


class TrainStudent(Stage):
    title = "TrainFCN"
    kind = "model"
    suffix = ".safetensors"
    uses_gpu = True
    publishes = ("model.safetensors", "loss.csv")

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, maps: Sequence[Output], train: Part) -> Output:
        backbone = hub_id(backbone_name(settings.backbone), settings.models)
        depends_on = {**chosen(settings, TRAINING_SETTINGS), "backbone": backbone}
        return cls.planned(workdir, settings, depends_on, {"maps": maps}, detail=train)

    @classmethod
    def fetch_models(cls, settings: Settings) -> None:
        about, weights_path = read_backbone(settings.backbone, settings.models)
        if settings.backbone != Settings.backbone:  # the default is known to fit, which saves importing torch
            from models.student.network import feature_levels

            feature_levels(about["architecture"])
            read_pretrained(weights_path)

    @classmethod
    def published(cls, output: Output) -> list[bytes]:
        losses = read_tensors(output.path)[0]["loss"].tolist()
        curve = csv_text(
            [("step", "loss"), *((step + 1, round(loss, 6)) for step, loss in enumerate(losses))]
        )
        return [output.path.read_bytes(), curve.encode()]

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        examples = _examples(output.inputs["maps"], output.detail)
        trainer = self._new_trainer(schedule_for(len(examples), self.settings))
        checkpoint = output.path.with_suffix(".checkpoint.safetensors")
        with suppress(FileNotFoundError):
            trainer.resume(read_tensors(checkpoint)[0])
            log.info("%s: going on from step %d.", self.title, len(trainer.losses))
        self._train(trainer, examples, output, checkpoint)
        about = {
            "blueprint": asdict(trainer.student.blueprint),
            "schedule": asdict(trainer.schedule),
            "settings": portable_people_settings(self.settings),
            "simulated": any(maps.source and maps.source.simulated for maps in output.inputs["maps"]),
        }
        write_tensors(output.path, output.provenance, trainer.weights(), about)
        checkpoint.unlink(missing_ok=True)

    def _new_trainer(self, schedule: Schedule) -> "Trainer":
        from models.student.network import Blueprint, new_student
        from models.student.training import Trainer

        use_torch_threads(self.machine.threads)
        keep_freed_memory()
        about, weights_path = read_backbone(self.settings.backbone, self.settings.models)
        student = new_student(Blueprint(**about), read_pretrained(weights_path), schedule.seed)
        state = "fine-tuned" if schedule.finetune else "frozen"
        log.info(
            "%s: %d frames, backbone %s, on %s.", self.title, schedule.frames, state, self.machine.device
        )
        return Trainer(student, schedule, self.machine.device)

    def _train(self, trainer: "Trainer", examples: Examples, output: Output, checkpoint: Path) -> None:
        schedule, first = trainer.schedule, len(trainer.losses)
        start_s = saved_s = time.monotonic()
        batches = read_ahead(
            examples, schedule, first, trainer.student.blueprint.input_size, self.machine.threads
        )
        with _catching_stops() as stop, progress(self.title, schedule.steps, "steps", first) as tracker:
            for count, (pictures, maps) in enumerate(batches, 1):
                trainer.step(pictures, maps)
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


def _examples(all_maps: Sequence[Output], train: Part) -> Examples:
    files: list[tuple[Path, Path]] = []
    places = []
    for maps in (each for each in all_maps if not each.failure()):
        table = read_arrays(maps.path, "pseudo_gt", "time_s", "peaks")
        rows = np.flatnonzero((table["peaks"] > 0) & within(train[maps.provenance.source], table["time_s"]))
        places.append(np.column_stack([np.full(len(rows), len(files)), rows]))
        files.append((maps.input("poses").input("frames").path, maps.path))
    if not sum(map(len, places)):
        raise UserError(
            "Nobody faces the camera in any training frame; add footage, or pass --pose-prior false."
        )
    return Examples(files, np.concatenate(places))


def read_ahead(
    examples: Examples, schedule: Schedule, first: int, size: Size, threads: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Reads a few steps ahead, so that a GPU does not wait for JPEG decoding."""
    with ThreadPoolExecutor(threads) as pool:
        pending = []
        for step in range(first, schedule.steps):
            pending.append(pool.submit(examples.read, *schedule.batch(step), size))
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
    from models.student.network import Blueprint, trained_student

    use_torch_threads(machine.threads)
    weights, about = read_tensors(path)
    return trained_student(Blueprint(**about["blueprint"]), weights, machine.device)
