"""The subcommands of egopass."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from tasks.core.flags import FIELDS, flag, help_text


def add_settings(parser: ArgumentParser, names: Iterable[str] = FIELDS) -> None:
    group = parser.add_argument_group("settings, as for luigi")
    for name in names:
        group.add_argument(flag(name), metavar="VALUE", help=help_text(FIELDS[name]).replace("%", "%%"))


def given_settings(args: Namespace) -> dict[str, str]:
    return {name: value for name, value in vars(args).items() if name in FIELDS and value is not None}
