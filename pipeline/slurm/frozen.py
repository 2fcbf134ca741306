"""A plan as it stood when it was submitted. Jobs read it, and never the settings, labels or video folder."""

from dataclasses import asdict, dataclass
from pathlib import Path

from models.errors import UserError
from models.settings import Settings
from pipeline.goal import Goal
from storage.core.atomic import write_if_changed
from storage.core.hashing import model_id
from storage.core.records_json import from_json, to_json
from tasks.plan import Plan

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
    write_if_changed(path, to_json(frozen))
    read_frozen(path)  # a plan that cannot be read back should fail now, and not in the night


def read_frozen(path: Path) -> Frozen:
    try:
        return from_json(path.read_bytes())
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{path} cannot be read ({error}); run `egopass submit` again.") from error
