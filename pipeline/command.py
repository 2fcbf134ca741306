"""What a command line does around a stage, on this machine or through Slurm.

Only a command line changes what a work folder remembers, so a user's own tasks never affect each other.
"""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from models.errors import UserError
from pipeline.goals import Goal, RunAll, RunWhy, all_goals, goals_in_use
from storage.core.h5 import read_arrays
from storage.core.workdir import remember, stamp, write_healthy, write_newest_run, write_probes
from storage.video.sources import whole_id
from tasks import builtin
from tasks.core.flags import BUILTIN, FIELDS, changed_settings, flag, shown
from tasks.core.graph import delete, prepare, unreadable, walk
from tasks.core.project import check_is_workdir, resolve_settings
from tasks.core.publishing import check_room, owns_top, publish, publishers, vanished_note
from tasks.core.stage import PROJECT_PARAMETERS, Stage
from tasks.student.frames import damage_lines
from tasks.survey import SurveyFootage
from tasks.tracking.passes import FindPasses
from tasks.why.stage import WhyStage

log = logging.getLogger("egopass")


class Command:
    def __init__(self, stage: Stage, force: bool = False) -> None:
        self.stage, self.project, self.force = stage, stage.project, force

    @classmethod
    def parse(
        cls, stage_class: type[Stage], parameters: Mapping[str, Any], cluster_gpus: bool | None = None
    ) -> "Command":
        """Checks all that was typed. Nothing is written but the built-in game, and that not for a cluster."""
        given = {name: value for name, value in parameters.items() if value is not None and name != "force"}
        flags = {name: value for name, value in given.items() if name in FIELDS}
        if cluster_gpus is not None:
            given["device"] = "cpu"
        elif not issubclass(stage_class, WhyStage):
            workdir, settings = resolve_settings(given.get("workdir", ""), flags, given.get("preset", ""))
            if settings.videos == BUILTIN:
                builtin.film_builtin(workdir / builtin.FOLDER)
        command = cls(stage_class(**given), bool(parameters.get("force")))
        command._refuse_idle(flags.keys() & changed_settings(command.project.settings).keys())
        # Remembered once it matters, so that the same folder means the same files on any machine.
        if command.project.settings.schedule == "auto" and any(
            "schedule" in each.uses for each in command.needed
        ):
            settings = command.project.settings.resolved(bool(cluster_gpus) or command.project.on_gpu)
            given["schedule"] = settings.schedule
            return cls(stage_class(**given), command.force)
        return command

    def _refuse_idle(self, flags: set[str]) -> None:
        """A flag for another goal is remembered for that goal. One that no goal reads is a mistake."""
        idle = (
            flags - PROJECT_PARAMETERS - {"models"} if self.project.sources else flags - {"labels", "models"}
        )
        for task in (self.stage, *(goal for goal, _ in all_goals(self.stage))):
            idle = idle and idle - {name for each in walk([task]) for name in each.uses}
        if idle:
            name = min(idle)
            why = FIELDS[name].metadata["help"] if self.project.sources else "RunWhy has no such setting."
            raise UserError(f"{flag(name)} would have no effect here, so leave it out. {why}")

    @cached_property
    def named(self) -> list[Stage]:
        """The stage's files. Those of the main job include the labelled frames of a video."""
        stage = self.stage
        if isinstance(stage, Goal) or stage.labelled:
            return [stage]
        main = walk([all_goals(stage)[0][0]])
        alike = (
            each for each in main if type(each) is type(stage) and stage.source_name in ("", each.source_name)
        )
        return list(dict.fromkeys([*stage.members, *alike]))

    @cached_property
    def needed(self) -> list[Stage]:
        return walk(self.named)

    def up_to_the_survey(self) -> list[Stage]:
        """What comes before the split. Labelled frames go along, so that the networks load once."""
        surveys = [each for each in self.needed if isinstance(each, SurveyFootage)]
        kinds = {type(each) for each in walk(surveys)}
        return [each for each in self.needed if type(each) in kinds]

    def to_redo(self) -> list[Stage]:
        """What is forced, or else the records of failure or damage whose video has been repaired since."""
        if self.force:
            return [each for stage in self.named for each in stage.forced()]
        return [
            each
            for each in self.needed
            if each.reads_video and not each.is_known_healthy() and each.stored() and _was_repaired(each)
        ]

    def begin(self) -> None:
        """Gets the models, makes the work folder remember the settings, and deletes what is to be redone."""
        project, redone = self.project, self.to_redo()
        doomed = set(redone)
        # Asking what is stored also finds damaged files, unless they are about to go.
        to_make = [
            each
            for each in self.needed
            if each in doomed or not (each.path.exists() if self.force else each.stored())
        ]
        check_room(self.stage)
        prepare(to_make)
        if isinstance(self.stage, FindPasses):
            self.stage.check_for_ball()
        remember(project.workdir, asdict(project.settings))
        write_probes(project.workdir, project.probes)
        write_newest_run(project.workdir, project.id)
        if redone:
            delete(redone, walk(goals_in_use(self.stage)))

    def notes(self) -> list[str]:
        """What to tell the user on every run."""
        changed = changed_settings(self.project.settings)
        flags = [f"{flag(name)} {shown(value)}" for name, value in changed.items() if name != "videos"]
        settings = f"Settings that differ from the defaults: {' '.join(flags)}" if flags else ""
        project = self.project
        notes = (project.note, project.labels_note, settings, project.passed_over, vanished_note(project))
        return list(filter(None, notes))

    def finish(self) -> None:
        """Publishes and prints the result. An unreadable video is an error, now that the others are done."""
        stage, workdir = self.stage, self.project.workdir
        goals = goals_in_use(stage)
        self._note_healthy()
        at_the_top = publishers(goals)
        own = [each for each in publishers([stage]) if each in at_the_top and each.complete()]
        names = dict.fromkeys(name for each in own for name in each.publishes)
        where = (
            f"In {workdir}: {', '.join(names)}"
            if names
            else f"{stage.title} is done: see {workdir / stage.kind}"
        )
        if owns_top(self.project):
            publish(stage, goals)
        elif names:
            where = f"A newer run has other settings or inputs, so the top of {workdir} is left to it."
        print("", *filter(None, (stage.describe(), where)), sep="\n\n", flush=True)
        for line in damage_lines(self.needed):
            log.warning("%s", line)
        failures = (
            {} if stage.only else {each.name: each.failure for each in self.project.sources if each.failure}
        )
        if failures := failures | unreadable(self.needed):
            raise UserError("\n".join(f"{name} was left out: {why}." for name, why in failures.items()))

    def _note_healthy(self) -> None:
        project = self.project
        for each in self.needed:
            if not each.is_known_healthy() and (found := stamp(each.path)) and not each.failure():
                may_record_damage = each.reads_video and each.suffix == ".h5"
                if not (may_record_damage and read_arrays(each.path, "", "whole_id", "damaged_s")):
                    project.healthy[each.path.name] = found
        write_healthy(project.workdir, project.healthy)


def _was_repaired(stage: Stage) -> bool:
    """A repair can miss all of the sampled bytes by which a video is known."""
    source = stage.project.source(stage.source_name)
    (seen,) = read_arrays(stage.path, "", "whole_id").get("whole_id", [""])
    return bool(seen) and not source.failure and seen != whole_id(source)


def main_goal(workdir: Path | str, **flags: Any) -> Stage:
    """That of an existing work folder, for the commands that only look at it."""
    check_is_workdir(Path(workdir))
    settings = resolve_settings(str(workdir), flags)[1]
    goal: Any = RunWhy if settings.labels and not settings.videos else RunAll
    return goal(workdir=workdir, device="cpu", **flags)
