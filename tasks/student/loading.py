"""Opens a trained model."""

from pathlib import Path
from typing import TYPE_CHECKING

from models.errors import Damaged, UserError
from storage.core.tensors import read_about, read_tensors
from tasks.core.devices import Machine, use_torch_threads
from tasks.student.train import TrainFCN

if TYPE_CHECKING:
    from models.student.network import Student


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


def load_student(path: Path, machine: Machine) -> "Student":
    from models.student.network import StudentConfig, trained_student

    use_torch_threads(machine.threads)
    weights, about = read_tensors(path)
    return trained_student(StudentConfig(**about["blueprint"]), weights, machine.device)
