"""A work folder's own records: its settings, and what its videos' headers said."""

import json
import os
from pathlib import Path
from typing import Any

from models.errors import UserError
from storage.core.atomic import write_if_changed
from storage.core.h5 import FORMAT_VERSION, check_format_version
from storage.core.table import read_text
from storage.video.sources import OUTPUT_MARKER, Probes

SETTINGS_FILE = "settings.json"
PROBES_FILE = ".probes.json"
CLAIMS_FILE = ".claims.json"


def mark_as_output(folder: Path) -> None:
    """So that its pictures and videos are never taken for footage."""
    write_if_changed(
        folder / OUTPUT_MARKER, b"egopass wrote this folder, and does not search it for footage.\n"
    )


def read_remembered(workdir: Path) -> dict[str, Any] | None:
    """The saved settings, with their paths made absolute; None for a new work folder."""
    path = workdir / SETTINGS_FILE
    if not path.exists():
        return None
    try:
        saved = json.loads(read_text(path))
        check_format_version(saved["format_version"], path)
        paths = {
            name: _found_again(place, saved["landmarks"].get(name, ""), workdir, Path(saved["workdir"]))
            for name, place in saved["paths"].items()
        }
        return {**saved["settings"], **paths}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{path} is not egopass's settings ({problem}); correct it, or delete it and repeat the flags."
        ) from error


def _found_again(relative: str, landmark: str, workdir: Path, old_workdir: Path) -> str:
    """The footage may have moved with the work folder, or stayed behind.

    That a folder exists proves nothing, since `..` always does; it must also hold a file that it held before.
    """
    moved, stayed = (os.path.normpath(base / relative) for base in (workdir, old_workdir))
    return moved if (Path(moved) / landmark).exists() else stayed


def _landmark(folder: Path) -> str:
    """The first file under a user's folder."""
    for top, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        shown = [name for name in files if not name.startswith(".")]
        if shown and OUTPUT_MARKER not in files:
            return os.path.relpath(Path(top) / min(shown), folder)
        if OUTPUT_MARKER in files:
            folders.clear()
    return ""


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
        "landmarks": {name: _landmark(Path(path)) for name, path in paths.items()},
        "settings": {name: value for name, value in settings.items() if name not in paths},
    }
    write_if_changed(workdir / SETTINGS_FILE, (json.dumps(saved, indent=2) + "\n").encode())


def read_claims(workdir: Path) -> dict[str, str]:
    """For each file at the top, the fingerprint that the newest run wants there."""
    try:
        return json.loads((workdir / CLAIMS_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def write_claims(workdir: Path, claims: dict[str, str]) -> None:
    write_if_changed(workdir / CLAIMS_FILE, json.dumps(claims, sort_keys=True).encode())


def read_probes(workdir: Path) -> Probes:
    try:
        return json.loads((workdir / PROBES_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}  # it only saves time


def write_probes(workdir: Path, probes: Probes) -> None:
    write_if_changed(workdir / PROBES_FILE, json.dumps(probes, sort_keys=True).encode())
