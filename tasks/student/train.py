"""TrainFCN."""

import logging
import random
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from models.records import Batch
from models.student.config import RANGES_FILE
from models.student.kinds import kind_of
from models.student.schedule import (
    MAX_SHARD_FRAMES,
    TRAINING_SETTINGS,
    Schedule,
    caveats,
    keeps_features,
    schedule_for,
)
from storage.core.hashing import digest
from storage.core.model_files import LocalFile, ModelFile
from storage.core.tensors import read_tensors, write_tensors
from storage.results.examples import Examples, Inputs
from storage.results.feature_cache import SHARED_FOLDER, FeatureCache, SharedFeatures
from storage.results.published import loss_csv
from tasks.core.devices import Machine, Resources, keep_freed_memory, use_torch_threads
from tasks.core.progress import progress
from tasks.core.stage import Stage
from tasks.pretrained import people_settings
from tasks.student.examples import training_examples
from tasks.student.poses import in_batches
from tasks.student.receivers import RenderLabels, RenderReceivers
from tasks.student.starting import backbone_weights, starting_student
from tasks.student.teacher import RenderPseudoGT, training_videos
from tasks.survey import SplitStage

if TYPE_CHECKING:
    from models.student.training import Trainer

log = logging.getLogger("egopass")

Key = TypeVar("Key")
Read = TypeVar("Read")
Backbone = Callable[[Sequence[np.ndarray]], list[np.ndarray]]  # from pictures to their features

SAVE_INTERVAL_S = 30.0
MAX_READ_AHEAD = 8  # batches of whole pictures, at 50 MB each
STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGUSR2")  # Luigi keeps SIGUSR1 for itself


class TrainFCN(SplitStage):
    """The student, trained on the teacher's maps."""

    kind, suffix = "model", ".safetensors"
    slurm = Resources(cpus=4, memory_gb=16, time_min=240, gpu=True)
    version = 2
    publishes = ("model.safetensors", "loss.csv")

    @property
    def uses(self) -> list[str]:
        own = kind_of(self.all_settings).uses
        return [*TRAINING_SETTINGS, *own, "teacher", "train_frames", *self._people_settings]

    @property
    def _people_settings(self) -> list[str]:
        """The model file holds these, so that it finds people as its training did."""
        return ["frame_side_px", *people_settings(self.all_settings)]

    def requires(self) -> dict[str, list[Stage]]:
        """The teacher's guesses, and the maps of found or labelled receivers."""
        if self.settings.teacher == "labels":
            return {"guessed": [], "known": list(self.clone(RenderLabels, labelled="train").members)}
        guessed: list[Stage] = [self.clone(RenderPseudoGT, **video) for video in training_videos(self)]
        found = self.clone(RenderReceivers).members if self.settings.teacher == "hindsight" else []
        return {
            "guessed": guessed,
            "known": [each for each in found if each.source.name in self.project.split.train],
        }

    def model_files(self) -> dict[str, ModelFile]:
        files = {
            "backbone_weights": backbone_weights(self.settings),
            "backbone_int8_ranges": LocalFile(RANGES_FILE) if keeps_features(self.settings) else None,
        }
        return {role: file for role, file in files.items() if file}

    def depends_on(self) -> dict[str, Any]:
        return {"split": digest(self.project.split.train)}

    def prepare(self) -> None:
        super().prepare()
        kind = kind_of(self.settings)
        # Only weights that the user chose need trying, which saves importing torch.
        if not kind.about or ("pose_weights" in kind.uses and self.settings.pose_weights):
            use_torch_threads(1)  # a worker that is forked after torch has started threads hangs
            starting_student(self.settings)

    def published(self) -> list[bytes]:
        return [self.path.read_bytes(), loss_csv(self.path)]

    def describe(self) -> str:
        return ""

    def run(self) -> None:
        examples = training_examples(**self.requires(), train=self.project.split.train)
        if self.settings.teacher == "hindsight" and not examples.known_frames:
            log.warning(
                "No pass was found in the training videos, so the student learns from the priors alone."
            )
        trainer = self._new_trainer(schedule_for(len(examples), self.settings))
        checkpoint = self.path.with_suffix(".checkpoint.safetensors")
        with suppress(FileNotFoundError):
            trainer.resume(read_tensors(checkpoint)[0])
            log.info("%s: going on from step %d.", self.title, len(trainer.losses))
        self._train(trainer, examples, checkpoint)
        people = {name: getattr(self.settings, name) for name in self._people_settings}
        about = {
            "blueprint": asdict(trainer.student.config),
            "schedule": asdict(trainer.schedule),
            "int8_ranges": self._int8_ranges,
            "known_frames": examples.known_frames,
            "caveats": caveats(self.settings),
            # A path becomes its content's id, since a model file gets passed around.
            "settings": {
                name: {"id": self.declared[name]} if Path(str(value)).is_absolute() else value
                for name, value in people.items()
            },
            "simulated": any(self.project.source(each.source_name).simulated for each in self.inputs),
        }
        write_tensors(self.path, self.provenance, trainer.weights(), about)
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

    @property
    def features_folder(self) -> Path:
        """The same for every fold."""
        return self.project.workdir / SHARED_FOLDER / digest(self.declared)

    @property
    def _int8_ranges(self) -> dict[str, list[float]]:
        if not keeps_features(self.settings):
            return {}
        with np.load(RANGES_FILE) as ranges:
            return {layer: ends.tolist() for layer, ends in ranges.items()}

    def _backbone(self, trainer: "Trainer") -> Backbone:
        """The one that scoring runs on this device."""
        if self.machine.device != "cpu":
            return trainer.features
        from models.student.openvino_runtime import OpenVinoStudent

        config, threads = trainer.student.config, self.machine.threads
        return OpenVinoStudent(config, trainer.weights(), self._int8_ranges, threads).features

    def _features(self, schedule: Schedule, steps: range, examples: Examples, backbone: Backbone) -> Inputs:
        """Computes those that the steps need and the cache lacks."""
        indices = {examples.frame_of(index): index for step in steps for index in schedule.batch(step)[0]}
        store: FeatureCache | SharedFeatures
        if self.project.shares_features and schedule.shards == 1:
            store = SharedFeatures(self.features_folder)
        else:
            store = _feature_cache(self.path.parent, self.machine)
            store.make_room(indices, MAX_SHARD_FRAMES)
        new = [frame for frame in indices if frame not in store]
        # Folds that train at the same time go in different orders, and skip what another has done.
        random.Random(self.fingerprint).shuffle(new)
        due = in_batches(frame for frame in new if frame not in store)

        def read(frames: list[tuple[Path, int]]) -> tuple[list[tuple[Path, int]], list[np.ndarray]]:
            return frames, examples.pictures(np.array([indices[frame] for frame in frames]))

        with progress(f"{self.title}, backbone", len(new), "frames") as tracker:
            for frames, pictures in read_ahead(read, due, min(self.machine.threads, MAX_READ_AHEAD)):
                for frame, features in zip(frames, backbone(pictures), strict=True):
                    store.put(frame, features)
                tracker.advance(len(frames))
        return lambda some: [store.get(examples.frame_of(index)) for index in some]

    def _train(self, trainer: "Trainer", examples: Examples, checkpoint: Path) -> None:
        schedule, backbone = trainer.schedule, cache(lambda: self._backbone(trainer))
        inputs: Inputs = partial(examples.pictures, size=trainer.student.config.input_size)
        for shard in range(schedule.shards):
            if steps := range(len(trainer.losses), schedule.shard_steps(shard).stop):
                if keeps_features(self.settings):
                    inputs = self._features(schedule, steps, examples, lambda some: backbone()(some))
                self._take_steps(trainer, steps, partial(examples.batch, inputs=inputs), checkpoint)

    def _take_steps(
        self, trainer: "Trainer", steps: range, read: Callable[..., Batch], checkpoint: Path
    ) -> None:
        schedule, first = trainer.schedule, steps.start
        start_s = saved_s = time.monotonic()
        batches = read_ahead(lambda step: read(*schedule.batch(step)), steps, self.machine.threads)
        with _catching_stops() as stop, progress(self.title, steps.stop, "steps", first) as tracker:
            for count, batch in enumerate(batches, 1):
                trainer.step(batch)
                speed = count * schedule.batch_size / (time.monotonic() - start_s)
                tracker.advance(note=f"loss {np.mean(trainer.losses[-20:]):.4f}, {speed:.0f} frames/s")
                stopping, ends_shard = stop.is_set(), first + count == steps.stop < schedule.steps
                if stopping or ends_shard or time.monotonic() - saved_s >= SAVE_INTERVAL_S:
                    write_tensors(checkpoint, self.provenance, trainer.state(), {})
                    saved_s = time.monotonic()
                if stopping:
                    raise KeyboardInterrupt(  # any other exception would let Luigi start the next task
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
