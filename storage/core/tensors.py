"""Safetensors files: trained models and training checkpoints. They hold no code and no pickles."""

import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from models.errors import UserError
from models.records import Provenance
from storage.core.atomic import atomic_path
from storage.core.h5 import FORMAT_VERSION, check_format_version, damaged, library_versions


def write_tensors(
    path: Path, provenance: Provenance, arrays: dict[str, np.ndarray], about: dict[str, Any]
) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "provenance": asdict(provenance),
        "libraries": library_versions(),
        "crc32": _checksum(arrays),
        **about,
    }
    with atomic_path(path) as partial:
        partial.write_bytes(_content(arrays, header))


def with_about(path: Path, **more: Any) -> bytes:
    """The file's content, with more in its header."""
    arrays, about = read_tensors(path)
    return _content(arrays, about | more)


def _content(arrays: dict[str, np.ndarray], header: dict[str, Any]) -> bytes:
    # Under one key, because the order of several is random and equal models should be equal files.
    return save(arrays, {"egopass": json.dumps(header, sort_keys=True)})


def read_about(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["egopass"])
        check_format_version(about["format_version"], path)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise damaged(path) from error
    return about


def read_tensors(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    about = read_about(path)
    with safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if _checksum(arrays) != about["crc32"]:
        raise damaged(path)
    return arrays, about


def _checksum(arrays: dict[str, np.ndarray]) -> int:
    crc = 0
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].tobytes(), crc)
    return crc


def read_pretrained(path: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(path)
    except (SafetensorError, FileNotFoundError, TypeError) as error:
        raise UserError(f"{path} is missing or damaged; download that model again.") from error
