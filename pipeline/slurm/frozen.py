"""A plan as it stood when it was submitted. Jobs read it, and never the settings, labels or video folder."""

import pickle
from dataclasses import asdict, dataclass, is_dataclass
from pathlib import Path
from typing import Any

from models.errors import UserError
from models.settings import Settings
from pipeline.goal import Goal
from storage.atomic import write_if_changed
from storage.identity import model_id
from tasks.plan import Plan
from tasks.stage import Task

OUR_PACKAGES = ("pipeline", "tasks", "storage", "models")
PLAIN_VALUES = {
    "builtins": ("dict", "list", "range", "set", "slice"),
    "collections": ("Counter", "defaultdict"),
    "pathlib": ("PosixPath", "PurePosixPath"),
    "numpy": ("_frombuffer", "_reconstruct", "dtype", "ndarray", "scalar"),
}
NOT_MODELS = ("videos", "labels", "study", "poses", "models")


@dataclass(frozen=True)
class Frozen:
    goal: type[Goal]
    only: str | None
    plan: Plan
    model_ids: dict[str, str]  # of the user's own model files, by path


def own_model_ids(settings: Settings) -> dict[str, str]:
    values = (str(value) for name, value in asdict(settings).items() if name not in NOT_MODELS)
    return {value: model_id(value) for value in values if Path(value).is_absolute()}


def write_frozen(path: Path, frozen: Frozen) -> None:
    write_if_changed(path, pickle.dumps(frozen))
    read_frozen(path)  # a plan that cannot be read back should fail now, and not in the night


def read_frozen(path: Path) -> Frozen:
    with path.open("rb") as file:
        try:
            return _RecordsOnly(file).load()
        except Exception as error:
            raise UserError(f"{path} cannot be read ({error}); run `egopass submit` again.") from error


class _RecordsOnly(pickle.Unpickler):
    """Others may be able to write to a work folder, so the file may name no function of their choice."""

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if name in PLAIN_VALUES.get(package, ()):
            return super().find_class(module, name)
        if package in OUR_PACKAGES and "." not in name:
            found = super().find_class(module, name)
            if isinstance(found, type) and (is_dataclass(found) or issubclass(found, Task | tuple)):
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is no part of a plan")
