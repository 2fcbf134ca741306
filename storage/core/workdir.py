"""A work folder's own records: its settings, its newest run, and what its videos' headers said."""

import json
import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from models.errors import UserError
from storage.core.atomic import write_if_changed
from storage.core.h5 import FORMAT_VERSION, check_format_version
from storage.core.table import read_text
from storage.video.search import OUTPUT_MARKER
from storage.video.sources import Probes

SETTINGS_FILE = "settings.json"
PROBES_FILE = ".probes.json"
HEALTHY_FILE = ".healthy.json"
NEWEST_RUN_FILE = ".newest_run"
MAX_COMPARED_FILES = 1000
# The first settings.json had none of these, and was run with these values.
FIRST_RECIPE = {"prior_map": "boxes", "student": "light", "loss": "pixels", "optimiser": "adamw"}


def mark_as_output(folder: Path) -> None:
    """So that its pictures and videos are never taken for footage."""
    write_if_changed(
        folder / OUTPUT_MARKER, b"egopass wrote this folder, and does not search it for footage.\n"
    )


def read_remembered(workdir: Path, but: Collection[str] = ()) -> dict[str, Any] | None:
    """The saved settings, with their paths made absolute; None for a new work folder."""
    path = workdir / SETTINGS_FILE
    if not path.exists():
        return None
    try:
        saved = json.loads(read_text(path))
        check_format_version(saved["format_version"], path)
        settings = FIRST_RECIPE | saved["settings"] | _paths(saved, workdir, but)
        return {name: value for name, value in settings.items() if name not in but}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{path} is not egopass's settings ({problem}); correct it, or delete it and repeat the flags."
        ) from error


def _paths(saved: dict[str, Any], workdir: Path, but: Collection[str]) -> dict[str, str]:
    """When a work folder is moved or copied, some folder above it goes along, and all else stays behind."""
    places = {
        name: (_joined(workdir, relative), _joined(Path(saved["workdir"]), relative))
        for name, relative in saved["paths"].items()
    }
    levels = {name: Path(relative).parts.count("..") for name, relative in saved["paths"].items()}
    went = [levels[name] for name in places if _went_along(*places[name], saved["landmarks"].get(name, ""))]
    found = {}
    for name, (near, old) in places.items():
        is_near = levels[name] <= max(went, default=0) or near == old
        is_lookalike = near.name == old.name and near.exists() and not workdir.is_relative_to(near)
        if not is_near and is_lookalike and name not in but:
            raise UserError(
                f"{workdir} was moved or copied, so its {name} could be {near} or {old}; "
                f"name the right one with --{name.replace('_', '-')}."
            )
        found[name] = str(near if is_near else old)
    return found


def _joined(base: Path, relative: str) -> Path:
    return Path(os.path.normpath(base / relative))


def _went_along(near: Path, old: Path, landmark: str) -> bool:
    """That a folder exists proves nothing, since `..` always does. It must hold a file that it once held."""
    if near == old:
        return False
    earlier = (landmark, *islice(_files(old), MAX_COMPARED_FILES))
    return any((near / name).exists() for name in earlier)


def _files(folder: Path) -> Iterator[str]:
    """The user's own, by their paths under the folder."""
    for top, folders, files in os.walk(folder):
        folders[:] = [] if OUTPUT_MARKER in files else sorted(name for name in folders if name[0] != ".")
        if OUTPUT_MARKER not in files:
            yield from (os.path.relpath(Path(top) / name, folder) for name in sorted(files) if name[0] != ".")


def remember(workdir: Path, settings: dict[str, Any]) -> None:
    mark_as_output(workdir)
    paths = {
        name: value
        for name, value in settings.items()
        if isinstance(value, str) and Path(value).is_absolute()
    }
    saved = {
        "format_version": FORMAT_VERSION,
        "workdir": str(workdir),
        "paths": {name: os.path.relpath(path, workdir) for name, path in paths.items()},
        "landmarks": {name: next(_files(Path(path)), "") for name, path in paths.items()},
        "settings": {name: value for name, value in settings.items() if name not in paths},
    }
    write_if_changed(workdir / SETTINGS_FILE, (json.dumps(saved, indent=2) + "\n").encode())


def read_newest_run(workdir: Path) -> str:
    """The id of the settings, footage and labels that the last command here started with."""
    path = workdir / NEWEST_RUN_FILE
    return path.read_text(errors="replace") if path.exists() else ""


def write_newest_run(workdir: Path, run_id: str) -> None:
    write_if_changed(workdir / NEWEST_RUN_FILE, run_id.encode())


def read_probes(workdir: Path) -> Probes:
    return _read_cache(workdir / PROBES_FILE)


def write_probes(workdir: Path, probes: Probes) -> None:
    write_if_changed(workdir / PROBES_FILE, json.dumps(probes, sort_keys=True).encode())


def read_healthy(workdir: Path) -> dict[str, list[int]]:
    """By name, the stamps of the files that were opened and showed no damage and no failure."""
    return _read_cache(workdir / HEALTHY_FILE)


def write_healthy(workdir: Path, stamps: dict[str, list[int]]) -> None:
    write_if_changed(workdir / HEALTHY_FILE, json.dumps(stamps, sort_keys=True).encode())


def stamp(path: Path) -> list[int]:
    """Changes when the file is written to. Empty where there is no file."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return []
    return [found.st_size, found.st_mtime_ns]


def _read_cache(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}  # it only saves time
