"""What every goal does: validate, plan, schedule what is missing, and say how it went."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import luigi

from models.errors import UserError
from pipeline.planning import Request, adopt, planner_for
from pipeline.results import score_table
from pipeline.settings import FIELDS, help_text
from storage.core.errors import explaining_os_errors
from storage.labels.matching import Lookup
from storage.results.scores import read_summary
from storage.video.sources import Probes
from tasks.core.devices import devices
from tasks.core.graph import luigi_tasks, with_ancestors
from tasks.core.publishing import invalidate, is_published, is_superseded, mended, publish
from tasks.core.stage import Output, Stage, Task
from tasks.plan import Plan

log = logging.getLogger("egopass")


class Text(luigi.OptionalParameter):
    """Any value, kept as typed until we check it, since Luigi's own errors are tracebacks."""

    def normalize(self, x: Any) -> str | None:
        return None if x is None else str(x)


def _text(description: str) -> Text:
    return Text(default=None, positional=False, description=description.replace("%", "%%"))


class Goal(Task):
    workdir = _text("The folder for the results. It remembers the videos and the settings.")
    preset = _text("`paper` or `default`: resets the settings in which the two differ.")
    only = _text("Narrows a per-video stage to this video.")
    device = _text("auto, cpu, cuda or cuda:N. Default: auto, which takes a GPU where there is one.")
    force = luigi.BoolParameter(
        parsing=luigi.BoolParameter.EXPLICIT_PARSING,
        description="Redoes the stage, and deletes what was made from it.",
    )

    whole_plan: ClassVar[bool] = False  # otherwise, the stage of the goal's name

    def __init__(self, *args: Any, frozen: Plan | None = None, **kwargs: Any) -> None:
        """With the `frozen` plan of files that others have made, only run() is left to do."""
        super().__init__(*args, **kwargs)
        if frozen:
            self.plan, self.needed = frozen, with_ancestors(self.named_outputs(frozen, self.only))
            return
        try:
            with explaining_os_errors(Path(self.workdir or ".")):
                self._prepare()
        except UserError as error:
            sys.exit(str(error))  # any other exception would reach the user as a traceback

    @classmethod
    def make_plan(cls, request: Request) -> tuple[Plan, Probes]:
        planner, probes = planner_for(request)
        return planner.main_plan(), probes

    @classmethod
    def named_outputs(cls, plan: Plan, only: str | None) -> list[Output]:
        outputs = plan.outputs if cls.whole_plan else plan.of(cls.get_task_family())
        if not only:
            return outputs
        if not all(output.source for output in outputs):
            raise UserError(
                f"--only narrows a stage that runs for each video, and {cls.get_task_family()} is not one."
            )
        sources = list(dict.fromkeys(output.source for output in plan.outputs if output.source))
        name = (
            only
            if only in {source.name for source in sources}
            else Lookup(sources).find(only, "--only")[0].name
        )
        if named := [output for output in outputs if output.provenance.source == name]:
            return named
        raise UserError(f"{name} was left out: {plan.failures()[name]}.")

    def describe(self) -> str:
        """The result, for the terminal."""
        scores = [output for output in self.needed if output.stage.kind == "scores"]
        return score_table(read_summary(scores[0].path)) if scores else ""

    def _prepare(self) -> None:
        flags = {name: value for name in FIELDS if (value := getattr(self, name)) is not None}
        available = devices(self.device or "auto")
        self.plan, probes = self.make_plan(
            Request(self.workdir or "", flags, self.preset or "", available != ["cpu"])
        )
        named = self.named_outputs(self.plan, self.only)
        self.needed = with_ancestors(named)
        self.begin(self.plan, probes, named, self.force)
        missing = [output for output in self.needed if not output.stored()]
        self.tasks = luigi_tasks(missing, max(luigi.interface.core().workers, 1), available)
        if self.plan.note:
            log.info("%s", self.plan.note)

    @staticmethod
    def begin(plan: Plan, probes: Probes, named: Sequence[Output], force: bool) -> None:
        """Gets the models, makes the work folder remember the plan, and deletes what is to be redone."""
        needed = with_ancestors(named)
        redone = named if force else mended(needed)
        to_make = [*(each for each in needed if not each.path.exists()), *redone]
        for stage, settings in dict.fromkeys(
            (each.stage, replace(each.settings, seed=0)) for each in to_make
        ):
            stage.fetch_models(settings)
        adopt(plan, probes)
        if redone:
            invalidate(plan, redone)

    def _failures(self) -> dict[str, str]:
        failures = self.plan.failures()
        names = {output.provenance.source for output in self.needed}
        return {name: why for name, why in failures.items() if name in names or not self.only}

    def requires(self) -> Sequence[Stage]:
        return self.tasks

    def complete(self) -> bool:
        done = all(output.path.exists() for output in self.needed)
        try:
            return done and not self._failures() and (is_superseded(self.plan) or is_published(self.plan))
        except UserError:
            return False  # run() meets the same damage, and names it

    def run(self) -> None:
        if not is_superseded(self.plan):
            with explaining_os_errors(self.plan.workdir):
                publish(self.plan)
        self.announce()
        if failures := self._failures():
            raise UserError("\n".join(f"{name} was left out: {why}." for name, why in failures.items()))

    def _owns(self, top: Output) -> bool:
        return any(each.stage is top.stage for each in self.needed)

    def announce(self) -> None:
        names = [name for output in self.plan.tops if self._owns(output) for name in output.stage.publishes]
        where = (
            f"In {self.plan.workdir}: {', '.join(dict.fromkeys(names))}"
            if names
            else f"{self.get_task_family()} is done."
        )
        if names and is_superseded(self.plan):
            where = (
                f"A newer run has other settings or inputs, so the top of {self.plan.workdir} is left to it."
            )
        print(f"\n{self.describe()}\n\n{where}".replace("\n\n\n", ""), flush=True)


def goals() -> dict[str, type[Goal]]:
    """By the names that the command line knows."""
    found = Goal.__subclasses__()
    for goal in found:
        found += goal.__subclasses__()
    return {goal.get_task_family(): goal for goal in found}


for _name, _field in FIELDS.items():
    _parameter = _text(help_text(_field))
    _parameter.__set_name__(Goal, _name)
    setattr(Goal, _name, _parameter)

# Luigi does not run a goal that is complete, but the user still wants to see its result.
Goal.event_handler(luigi.Event.DEPENDENCY_PRESENT)(Goal.announce)
