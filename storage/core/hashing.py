"""Knows a file by its size and sampled bytes, so that its place and its times do not matter."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

SAMPLES = 8
SAMPLE_BYTES = 16_384
MAX_TOP_BOXES, MAX_INDEX_BYTES = 8, 1_000_000
MAX_SAMPLED_FILES = 1000


def digest(value: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def sampled_id(path: Path) -> str:
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        hashed = hashlib.sha256(str(size).encode())
        if size <= SAMPLES * SAMPLE_BYTES:
            hashed.update(file.read())
        else:
            for sample in range(SAMPLES):
                file.seek((size - SAMPLE_BYTES) * sample // (SAMPLES - 1))
                hashed.update(file.read(SAMPLE_BYTES))
            hashed.update(_mp4_index(file))
    return hashed.hexdigest()[:16]


def _mp4_index(file: BinaryIO) -> bytes:
    """The box that holds an MP4's rotation and timing, which tools edit in place. Nothing for other files."""
    position = 0
    for _ in range(MAX_TOP_BOXES):
        file.seek(position)
        head = file.read(16)
        size = int.from_bytes(head[:4])
        size = int.from_bytes(head[8:]) if size == 1 else size
        if head[4:8] == b"moov":
            return file.read(min(size, MAX_INDEX_BYTES))
        if not (head[4:8].isalpha() and 8 <= size < 2**48):
            break
        position += size
    return b""


def many_files_id(paths: Sequence[Path]) -> str:
    """Every name and size, and the bytes of some: OpenPose writes a million files for ten hours."""
    sampled = paths[:: len(paths) // MAX_SAMPLED_FILES + 1]
    return digest(
        [[(path.name, path.stat().st_size) for path in paths], [sampled_id(path) for path in sampled]]
    )


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_id(name: str) -> str:
    """A model's name, or its content where it names a file or a folder."""
    path = Path(name)
    if not path.is_absolute():
        return name
    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    for file in files:
        if file.suffix == ".py":  # an OpenMMLab config, which may extend others
            named = re.findall(rb"""["']([^"'\n]+\.py)["']""", file.read_bytes())
            bases = dict.fromkeys((file.parent / os.fsdecode(each)).resolve() for each in named)
            files += [base for base in bases if base.is_file() and base not in files]
    return digest([sampled_id(file) for file in files])
