"""Luigi's defaults suit a server. These suit a command, and yield to whatever the user has set."""

import argparse
import sys
from difflib import get_close_matches
from typing import Any, NoReturn

import luigi
from luigi.cmdline_parser import CmdlineParser
from luigi.task_register import Register

FAILURES = ("already_running", "missing_data", "not_run", "task_failed", "scheduling_error")
DEFAULTS = {
    # Our files need no lock, and Luigi's takes two folders' equal command lines for one run.
    "core": {"log_level": "WARNING", "no_lock": "true"},
    "retcode": dict.fromkeys(FAILURES, "1"),
    "worker": {"check_complete_on_run": "true", "wait_interval": "0.05", "wait_jitter": "0"},
}
SCHEDULER_OPTIONS = ("host", "port", "url")


def set_up_luigi() -> None:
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
    _shorten_usage_errors()


def _names_a_scheduler(config: Any) -> bool:
    keys = (f"{prefix}scheduler_{option}" for prefix in ("", "default_") for option in SCHEDULER_OPTIONS)
    in_file = any(
        config.has_option("core", key) or config.has_option("core", key.replace("_", "-")) for key in keys
    )
    return in_file or any(
        word.startswith(f"--scheduler-{option}") for word in sys.argv for option in SCHEDULER_OPTIONS
    )


def _shorten_usage_errors() -> None:
    """Luigi answers a mistyped flag with pages of usage, and a mistyped goal with a traceback."""
    build = CmdlineParser._build_parser

    def build_terse(root_task: str | None = None, help_all: bool = False) -> argparse.ArgumentParser:
        parser = build(root_task, help_all)
        if root_task and root_task not in Register.task_names():
            sys.exit(_not_known(root_task, "goal", Register.task_names()))

        def error(message: str) -> NoReturn:
            unknown = message.removeprefix("unrecognized arguments: ")
            flags = [flag for flag in parser._option_string_actions if flag.islower()]
            print(
                message if unknown == message else _not_known(unknown.split()[0], "setting", flags),
                file=sys.stderr,
            )
            sys.exit(2)

        for action in parser._actions:  # each flag is listed twice, the second time after the goal's name
            if any(flag.startswith(f"--{root_task}-") for flag in action.option_strings):
                action.help = argparse.SUPPRESS
        parser.error = error  # type: ignore[method-assign]
        parser.usage = "luigi --module pipeline GOAL [--flag value ...]"
        return parser

    CmdlineParser._build_parser = staticmethod(build_terse)  # type: ignore[method-assign]


def _not_known(word: str, kind: str, known: list[str]) -> str:
    close = get_close_matches(word.split("=")[0], known, n=1)
    return f"{word} is not a {kind}; " + (f"did you mean {close[0]}?" if close else "see --help.")
