"""Files of kind `tracks`: flat tables of people and of possible balls, with an offset for each frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple
from itertools import islice
from pathlib import Path

import numpy as np

from models.records import CLOTHES_LENGTH, HeadMotion, Provenance, TrackedFrame
from storage.core.h5 import append, create_h5, growing_dataset, open_h5, read_arrays, write_arrays

HEAD = ("head_time_s", "head_turn_rad", "head_lens")
FRAMES_PER_BLOCK = 256
# Each column's type, and the shape of a row.
Columns = dict[str, tuple[str, tuple[int, ...]]]
FRAMES: Columns = {
    "time_s": ("f8", ()),
    "known_s": ("f8", ()),
    "source_size": ("i4", (2,)),
    "ball_xyxy": ("f4", (4,)),
    "turn_rad": ("f4", (3,)),
    "lens": ("f4", (2,)),
}
PEOPLE: Columns = {
    "boxes_xyxy": ("f4", (4,)),
    "scores": ("f4", ()),
    "track": ("i8", ()),
    "kit": ("i8", ()),
    "clothes": ("f2", (CLOTHES_LENGTH,)),
}
TABLES: dict[str, Columns] = {"offsets": PEOPLE, "ball_offsets": {"balls": ("f4", (5,))}}


def write_tracks(
    path: Path,
    provenance: Provenance,
    frames: Iterable[TrackedFrame],
    head: Callable[[], HeadMotion] = HeadMotion,
) -> None:
    """`head` is asked once the frames have run out."""
    remaining = iter(frames)
    with create_h5(path, provenance) as file:
        for name, (dtype, shape) in (
            FRAMES | PEOPLE | TABLES["ball_offsets"] | dict.fromkeys(TABLES, ("i8", ()))
        ).items():
            growing_dataset(file, name, (FRAMES_PER_BLOCK, *shape), np.dtype(dtype).type, gzip=True)
        for offsets in TABLES:
            append(file[offsets], np.zeros(1, int))
        while block := list(islice(remaining, FRAMES_PER_BLOCK)):
            for name in FRAMES:
                append(file[name], np.array([getattr(frame, name) for frame in block]))
            for offsets, columns in TABLES.items():
                for name in columns:
                    parts = [getattr(frame, name) for frame in block]
                    append(file[name], np.concatenate(parts))
                append(file[offsets], file[offsets][-1] + np.cumsum([len(part) for part in parts]))
        write_arrays(file, dict(zip(HEAD, astuple(head()), strict=True)))


def read_head_motion(path: Path) -> HeadMotion:
    table = read_arrays(path, "tracks", *HEAD)
    return HeadMotion(*(table[name] for name in HEAD))


def read_tracks(path: Path) -> list[TrackedFrame]:
    return list(stream_tracks(path))


def stream_tracks(path: Path) -> Iterator[TrackedFrame]:
    """A block at a time, so that memory does not grow with the video."""
    with open_h5(path, "tracks") as file:
        for start in range(0, len(file["time_s"]), FRAMES_PER_BLOCK):
            stop = start + FRAMES_PER_BLOCK
            block: dict[str, Sequence] = {name: file[name][start:stop] for name in FRAMES}
            block |= {name: file[name][start:stop].tolist() for name in ("time_s", "known_s")}
            block["source_size"] = [tuple(size) for size in file["source_size"][start:stop].tolist()]
            for offsets, columns in TABLES.items():
                ends = file[offsets][start : stop + 1]
                block |= {
                    name: np.split(file[name][ends[0] : ends[-1]], ends[1:-1] - ends[0]) for name in columns
                }
            for values in zip(*block.values(), strict=True):
                yield TrackedFrame(**dict(zip(block, values, strict=True)))
