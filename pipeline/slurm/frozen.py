"""A command as it was submitted. Jobs read this, and never the settings, the labels or the video folder."""

from dataclasses import dataclass, replace
from pathlib import Path

from models.errors import UserError
from pipeline.command import Command
from pipeline.luigi_setup import stage_classes
from storage.core.atomic import write_if_changed
from storage.core.hashing import model_id
from storage.core.records_json import from_json, to_json
from tasks.core.flags import FIELDS
from tasks.core.project import Project

AGAIN = "run `egopass submit` again"


@dataclass(frozen=True)
class Frozen:
    stage: str
    only: str | None
    project: Project
    model_ids: dict[str, str]  # of the user's own model files, by path


def _model_ids(project: Project) -> dict[str, str]:
    models = (value for name, value in vars(project.settings).items() if FIELDS[name].metadata["is_model"])
    return {value: model_id(value) for value in models if Path(value).is_absolute()}


def write_frozen(path: Path, command: Command) -> None:
    project = replace(command.project, probes={})
    write_if_changed(
        path, to_json(Frozen(command.stage.title, command.stage.only, project, _model_ids(project)))
    )
    read_frozen(path, "cpu")  # one that cannot be read back should fail now, and not in the night


def read_frozen(path: Path, device: str) -> Command:
    try:
        frozen = from_json(path.read_bytes())
        stage_class = stage_classes()[frozen.stage]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{path} cannot be read ({error}); {AGAIN}.") from error
    for model, found in _model_ids(frozen.project).items():
        if found != frozen.model_ids[model]:
            raise UserError(f"{model} has changed since this job was submitted; {AGAIN}.")
    return Command(stage_class(project=frozen.project, only=frozen.only, device=device))
