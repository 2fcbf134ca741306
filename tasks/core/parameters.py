"""The Luigi parameters of a stage: where and how it runs, and one for each setting."""

import logging
import secrets
from typing import Any

import luigi

from models.errors import UserError
from tasks.core.flags import FIELDS, help_text

log = logging.getLogger("egopass")

# Ends every task's id. A central scheduler refuses a task that another run holds, even a dead one.
RUN_ID = secrets.token_hex(4)


class Text(luigi.OptionalParameter):
    """Any value, kept as typed until we check it, since Luigi's own errors are tracebacks."""

    def __init__(self, description: str) -> None:
        super().__init__(default=None, positional=False, description=description.replace("%", "%%"))

    def normalize(self, x: Any) -> str | None:
        return None if x is None else str(x)


class Setting(Text):
    def __get__(self, instance: Any, owner: Any = None) -> Any:
        """On a stage it is the setting in force, and has to be declared like any other."""
        if isinstance(instance, StageParameters):
            return getattr(instance.settings, str(self._attribute_name))
        return super().__get__(instance, owner)


class Uncached(luigi.task_register.Register):
    """Luigi reuses a task with equal parameters, but ours also depend on the footage as it is now."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return type.__call__(cls, *args, **kwargs)


class Task(luigi.Task, metaclass=Uncached):
    def on_failure(self, exception: BaseException) -> str:
        if isinstance(exception, UserError):
            log.error("%s", exception)
            return str(exception)
        return super().on_failure(exception)


class StageParameters(Task):
    workdir = Text("The folder for the results. It remembers the videos and the settings.")
    preset = Text("`paper` or `default`: resets the settings in which the two differ.")
    only = Text("Narrows a per-video stage to this video.")
    labelled = Text(
        "`train` or `test`: a per-video stage takes that side's labelled frames, not its samples."
    )
    device = Text("auto, cpu, cuda or cuda:N. Default: auto, which takes a GPU where there is one.")
    force = luigi.BoolParameter(
        parsing=luigi.BoolParameter.EXPLICIT_PARSING,
        positional=False,
        description="Redoes the stage, and deletes what was made from it.",
    )

    settings: Any


for _name, _field in FIELDS.items():
    _parameter = Setting(help_text(_field))
    _parameter.__set_name__(StageParameters, _name)
    setattr(StageParameters, _name, _parameter)
