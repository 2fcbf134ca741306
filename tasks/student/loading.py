"""Opens a trained model."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from models.errors import Damaged, UserError
from models.student.config import StudentConfig
from models.student.kinds import DINO_LIGHT, kind_of
from models.student.outputs import Scorer
from storage.core.tensors import read_about, read_tensors
from tasks.core.devices import Machine, use_torch_threads
from tasks.student.poses import in_batches
from tasks.student.train import TrainFCN

T = TypeVar("T")


def find_model(path: Path) -> Path:
    """The model file that a user means by a work folder or a file."""
    file = path / TrainFCN.publishes[0] if path.is_dir() else path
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


def load_student(path: Path, machine: Machine) -> Scorer:
    """A function that scores a list of pictures. It is quickest on a few dozen at a time."""
    weights, about = read_tensors(path)
    config = StudentConfig(**about["blueprint"])
    if machine.device == "cpu" and kind_of(config) is DINO_LIGHT:
        from models.student.openvino_runtime import OpenVinoStudent

        return OpenVinoStudent(config, weights, about.get("int8_ranges", {}), machine.threads)

    from models.student.network import trained_student
    from models.student.torch_runtime import score

    use_torch_threads(machine.threads)
    return partial(score, trained_student(config, weights, machine.device))


def with_heat(
    student: Scorer, items: Iterable[T], pixels: Callable[[T], np.ndarray]
) -> Iterator[tuple[T, np.ndarray]]:
    """Each item of a stream, with the student's map of its pixels."""
    for batch in in_batches(items):
        outputs = student([pixels(each) for each in batch])
        yield from zip(batch, (each.heat for each in outputs), strict=True)
