"""From flags and a work folder's memory to checked settings."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import Field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from models.errors import UserError
from models.settings import PRESETS, Settings
from storage.core.hashing import model_id
from storage.core.workdir import SETTINGS_FILE, read_remembered

FIELDS = {field.name: field for field in fields(Settings)}
BUILTIN = "builtin"
SWITCH = {"true": True, "false": False}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def shown(value: object) -> str:
    return (
        str(value).lower()
        if isinstance(value, bool)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


def help_text(field: Field) -> str:
    choices = f" One of {', '.join(field.metadata['choices'])}." if field.metadata["choices"] else ""
    default = f" Default: {shown(field.default)}." if field.default != "" else ""
    return field.metadata["help"] + choices + default


def resolve(flags: Mapping[str, object], preset: str, workdir: Path | None) -> Settings:
    """A flag beats the preset, which beats what the work folder remembers, which beats the default."""
    if preset and preset not in PRESETS:
        raise UserError(f'--preset cannot be "{preset}"; choose {" or ".join(PRESETS)}.')
    values = {}
    if workdir:
        remembered = read_remembered(workdir, but=flags) or {}
        values = {
            name: parse(name, each, f"{workdir / SETTINGS_FILE}: ") for name, each in remembered.items()
        }
    values |= PRESETS.get(preset, {})
    return Settings(**values | {name: parse(name, value) for name, value in flags.items()})


def changed_settings(settings: Settings) -> dict[str, Any]:
    """Those that differ from their defaults."""
    return {name: value for name, value in vars(settings).items() if value != FIELDS[name].default}


def parse(name: str, value: object, where: str = "") -> Any:
    if name not in FIELDS:
        close = get_close_matches(name, FIELDS, n=1)
        raise UserError(
            f"{where}{name} is not a setting; {f'did you mean {close[0]}?' if close else 'remove it.'}"
        )
    field, text = FIELDS[name], "" if value is None else str(value)
    choices, limits, word = field.metadata["choices"], field.metadata["limits"], text.strip().lower()

    def refuse(cure: str) -> UserError:
        return UserError(f'{where}{name if where else flag(name)} cannot be "{text}"; {cure}.')

    if field.type is bool:
        if word not in SWITCH:
            raise refuse("write true or false")
        return SWITCH[word]
    if limits:
        number = _number(word)
        if not limits[0] <= number <= limits[1] or (field.type is int and number % 1):
            kind = "whole number" if field.type is int else "number"
            raise refuse(f"write a {kind} from {limits[0]} to {limits[1]}")
        return int(number) if field.type is int else number
    if choices:
        if word not in choices:
            raise refuse(f"choose {' or '.join(choices)}")
        return word
    if field.metadata["is_path"]:
        return (
            "" if word in ("", "none") else text if (name, text) == ("videos", BUILTIN) else _absolute(text)
        )
    is_path = field.metadata["is_model"] and text != field.default and _is_model_path(text)
    return _absolute(text) if is_path else text.strip()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _is_model_path(text: str) -> bool:
    path = Path(text).expanduser()
    return text.startswith(".") or path.is_absolute() or path.is_file() or (path / "config.json").is_file()


def _absolute(text: str) -> str:
    """Links are kept, since a video is known by the name that the user gave it."""
    return os.path.abspath(Path(text).expanduser())  # noqa: PTH100


def check_paths(settings: Settings) -> None:
    for name in FIELDS:
        value = getattr(settings, name)
        if isinstance(value, str) and Path(value).is_absolute() and not Path(value).exists():
            drop = ", or `none`" if FIELDS[name].metadata["is_path"] and name != "videos" else ""
            raise UserError(f"{value} does not exist; give {flag(name)} the right path{drop}.")


class DeclaredSettings:
    """The settings as one stage sees them. Reading another is an error, since it would leave stale files."""

    def __init__(self, stage: str, settings: Settings, names: Iterable[str]) -> None:
        # Where the models lie changes no result.
        vars(self).update({name: getattr(settings, name) for name in (*names, "models")}, _stage=stage)

    def __getattr__(self, name: str) -> Any:
        if isinstance(derived := getattr(Settings, name, None), property):
            return derived.__get__(self)
        hint = (
            f"{self._stage} reads the setting {name}, so add that to its `uses`." if name in FIELDS else name
        )
        raise AttributeError(hint)


def fingerprinted(name: str, value: object) -> object:
    """A result does not depend on where a file lies."""
    if FIELDS[name].metadata["is_model"]:
        return model_id(str(value))
    return bool(value) if FIELDS[name].metadata["is_path"] else value
