"""What a model file says of its student. Nothing here imports torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from models.records import Size
from models.student.kinds import kind_of

# For the frozen DINOv2 in int8, written by scripts/measure_student_ranges.py. A model file keeps a copy.
RANGES_FILE = Path(__file__).with_name("ranges.npz")


@dataclass(frozen=True)
class StudentConfig:
    """All that it takes to build the network again, apart from its weights."""

    architecture: str  # the backbone's
    mean: Sequence[float]
    std: Sequence[float]
    input_size: Size
    student: str = "light"  # or pose, or one of the segmenters

    @property
    def backbone(self) -> str:
        return self.architecture

    @property
    def module(self) -> ModuleType:
        return import_module(f"models.student.{kind_of(self).module}")
