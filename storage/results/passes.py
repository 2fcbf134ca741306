"""Files of kind `passes`, and passes.csv."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from models.records import FoundPasses, Pass, Provenance
from storage.core.h5 import create_h5, read_arrays, write_arrays
from storage.core.table import csv_text
from storage.labels.matching import box_cells
from storage.labels.raw import BY_MODEL, LABELLED_BY

# Each list of FoundPasses has the same arrays, with this before their names.
PREFIXES = {"thrown": "", "near_misses": "near_miss_", "received": "received_"}


def write_passes(path: Path, provenance: Provenance, found: FoundPasses) -> None:
    with create_h5(path, provenance) as file:
        file.attrs[LABELLED_BY] = BY_MODEL
        for field, prefix in PREFIXES.items():
            write_arrays(file, {prefix + name: each for name, each in _arrays(getattr(found, field)).items()})


def _arrays(passes: Sequence[Pass]) -> dict[str, Any]:
    frames = [boxes for each in passes for boxes in each.players_xyxy]
    return {
        "release_s": [each.release_s for each in passes],
        "confidence": [each.confidence for each in passes],
        "known_s": [each.known_s for each in passes],
        "track": np.array([each.track for each in passes], int),
        "clothes": np.array([each.clothes for each in passes], np.float32),
        "frame_offsets": np.cumsum([0, *(len(each.times_s) for each in passes)]),
        "time_s": [time_s for each in passes for time_s in each.times_s],
        "offsets": np.cumsum([0, *map(len, frames)]),
        "boxes_xyxy": np.concatenate([np.zeros((0, 4)), *frames], dtype=np.float32),
    }


def read_passes(path: Path) -> list[Pass]:
    """The wearer's own."""
    return read_found_passes(path).thrown


def read_found_passes(path: Path) -> FoundPasses:
    table = read_arrays(path, "passes")
    return FoundPasses(**{field: list(_passes(table, prefix)) for field, prefix in PREFIXES.items()})


def _passes(whole_table: Mapping[str, np.ndarray], prefix: str) -> Iterator[Pass]:
    table = {name.removeprefix(prefix): each for name, each in whole_table.items() if name.startswith(prefix)}
    frames = [table["boxes_xyxy"][start:stop] for start, stop in pairwise(table.get("offsets", ()))]
    for row, (start, stop) in enumerate(pairwise(table.get("frame_offsets", ()))):
        numbers = {
            name: table[name][row].item()
            for name in ("release_s", "confidence", "known_s", "track")
            if name in table
        }
        clothes = table["clothes"][row] if "clothes" in table else None
        yield Pass(
            times_s=table["time_s"][start:stop].tolist(),
            players_xyxy=frames[start:stop],
            clothes=clothes,
            **numbers,
        )


def passes_csv(by_video: Mapping[str, Sequence[Pass]]) -> str:
    """Only the passes whose catcher was followed back have a label to give."""
    rows = [
        (
            video,
            each.times_s[0],
            *box_cells(each.players_xyxy[0][0]),
            each.release_s,
            round(each.confidence, 3),
            BY_MODEL,
        )
        for video, passes in by_video.items()
        for each in passes
        if each.times_s
    ]
    return csv_text([("video", "time_s", "x", "y", "w", "h", "release_s", "confidence", LABELLED_BY), *rows])
