"""Makes `luigi --module pipeline STAGE` behave like a command. Other Luigi programs are left as they are."""

import argparse
import logging
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from types import TracebackType
from typing import Any, NoReturn

import luigi
from luigi.cmdline_parser import CmdlineParser
from luigi.task_register import Register

from models.errors import UserError
from pipeline.command import Command
from storage.core.errors import explaining_os_errors
from tasks.core.parameters import RUN_ID, Task
from tasks.core.scheduling import tasks_for
from tasks.core.stage import Stage
from tasks.survey import SurveyFootage

log = logging.getLogger("egopass")

FAILURES = ("already_running", "missing_data", "not_run", "task_failed", "scheduling_error")
# Luigi's defaults suit a server. These yield to whatever the user has set.
DEFAULTS = {
    # Our files need no lock, and Luigi's takes two folders' equal command lines for one run.
    "core": {"log_level": "WARNING", "no_lock": "true"},
    "retcode": dict.fromkeys(FAILURES, "1"),
    "worker": {"check_complete_on_run": "true", "wait_interval": "0.05", "wait_jitter": "0"},
}
SCHEDULER_OPTIONS = ("host", "port", "url")


class Finish(Task):
    """The root of a command's graph."""

    _visible_in_registry = False

    def __init__(self, command: Command) -> None:
        super().__init__()
        self.command, self.is_done = command, False
        self.task_id = f"{command.stage.title}_finish_{RUN_ID}"

    def requires(self) -> list[luigi.Task]:
        return tasks_for(self.command.needed)

    def complete(self) -> bool:
        return self.is_done

    def run(self) -> None:
        with explaining_os_errors(self.command.project.workdir):
            self.command.finish()
        self.is_done = True


class Gather(Task):
    """The root of a part of a command's graph."""

    _visible_in_registry = False

    def __init__(self, stages: Sequence[Stage]) -> None:
        super().__init__()
        self.stages = stages
        self.task_id = f"Gather_{RUN_ID}"

    def requires(self) -> list[luigi.Task]:
        return tasks_for(self.stages)

    def complete(self) -> bool:
        return all(each.complete() for each in self.stages)


class Once(argparse.Action):
    """Refuses a flag that is given twice, where argparse would keep the last."""

    def __call__(
        self, parser: argparse.ArgumentParser, given: argparse.Namespace, value: Any, *_: Any
    ) -> None:
        if getattr(given, self.dest) not in (self.default, value):
            parser.error(f"{self.option_strings[0]} is given twice; give it once")
        setattr(given, self.dest, value)


def stage_classes() -> dict[str, type[Stage]]:
    """By the names that users type."""
    found = {name: each for name, each in Register._get_reg().items() if isinstance(each, type)}
    return {name: each for name, each in found.items() if issubclass(each, Stage) and hasattr(each, "kind")}


def hook_command_line() -> None:
    build_parser, get_task = CmdlineParser._build_parser, CmdlineParser.get_task_obj

    def build_our_parser(root_task: str | None = None, help_all: bool = False) -> argparse.ArgumentParser:
        parser = build_parser(root_task, help_all)
        if root_task in stage_classes():
            _set_defaults()
            _shorten_usage(parser, str(root_task))
        elif root_task and root_task not in Register.task_names() and "pipeline" in sys.argv:
            sys.exit(_not_known(root_task, "stage", list(stage_classes())))
        return parser

    def get_our_task(parser: CmdlineParser) -> luigi.Task:
        if parser.known_args.root_task not in stage_classes():
            return get_task(parser)
        sys.excepthook = _one_line_for_ctrl_c
        parameters = parser._get_task_kwargs()
        try:
            with explaining_os_errors(Path(parameters.get("workdir") or ".")):
                return start(parser._get_task_cls(), parameters)
        except UserError as error:
            sys.exit(str(error))  # Luigi would show any other exception as a traceback

    CmdlineParser._build_parser = staticmethod(build_our_parser)  # type: ignore[method-assign]
    CmdlineParser.get_task_obj = get_our_task  # type: ignore[method-assign, assignment]


def start(stage_class: type[Stage], parameters: dict[str, Any]) -> Finish:
    command = Command.parse(stage_class, parameters)
    notes = command.notes()
    command.begin()
    if any(isinstance(each, SurveyFootage) and not each.complete() for each in command.needed):
        # The survey decides the split, and so the names of all later files.
        if early_notes := [note for note in notes if note != command.project.note]:
            log.info("%s", "\n".join(early_notes))
        first = command.up_to_the_survey()
        _build(first)
        is_redone = command.force and not set(first).isdisjoint(command.to_redo())
        command = Command.parse(stage_class, parameters | {"force": command.force and not is_redone})
        notes = [command.project.note]
        command.begin()
    log.info("%s", "\n".join(notes))
    return Finish(command)


def _build(stages: Sequence[Stage]) -> None:
    """With the command line's workers and scheduler. A task that fails has said why."""
    options = {} if CmdlineParser.get_instance() else {"local_scheduler": True, "log_level": "WARNING"}
    luigi.build([Gather(stages)], **options)
    if not all(each.complete() for each in stages):
        sys.exit(1)


def _one_line_for_ctrl_c(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    if kind is KeyboardInterrupt:
        print(str(error) or "Stopped. What was finished is kept; run again to go on.", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, trace)


def _set_defaults() -> None:
    config = luigi.configuration.get_config()
    wanted = {section: dict(options) for section, options in DEFAULTS.items()}
    if _names_a_scheduler(config):
        del wanted["worker"]["wait_interval"], wanted["worker"]["wait_jitter"]
    else:
        wanted["core"]["local_scheduler"] = "true"
    for section, options in wanted.items():
        for option, value in options.items():
            if not config.has_option(section, option):
                config.set(section, option, value)


def _names_a_scheduler(config: Any) -> bool:
    keys = (f"{prefix}scheduler_{option}" for prefix in ("", "default_") for option in SCHEDULER_OPTIONS)
    in_file = any(
        config.has_option("core", key) or config.has_option("core", key.replace("_", "-")) for key in keys
    )
    return in_file or any(
        word.startswith(f"--scheduler-{option}") for word in sys.argv for option in SCHEDULER_OPTIONS
    )


def _shorten_usage(parser: argparse.ArgumentParser, stage: str) -> None:
    """Luigi answers a mistyped flag with pages of usage."""

    def error(message: str) -> NoReturn:
        unknown = message.removeprefix("unrecognized arguments: ")
        flags = [flag for flag in parser._option_string_actions if flag.islower()]
        print(
            message if unknown == message else _not_known(unknown.split()[0], "setting", flags),
            file=sys.stderr,
        )
        sys.exit(2)

    for action in parser._actions:
        if any(flag.startswith(f"--{stage}-") for flag in action.option_strings):
            action.help = (
                argparse.SUPPRESS
            )  # each flag is listed twice, the second time after the stage's name
        if action.option_strings and type(action) is argparse._StoreAction:
            action.__class__ = Once  # type: ignore[assignment]
    parser.error = error  # type: ignore[method-assign]
    parser.usage = "luigi --module pipeline STAGE [--flag value ...]"


def _not_known(word: str, kind: str, known: list[str]) -> str:
    close = get_close_matches(word.split("=")[0], known, n=1)
    return f"{word} is not a {kind}; " + (f"did you mean {close[0]}?" if close else "see --help.")
