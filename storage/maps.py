"""Files that hold maps over the frame: the location prior, pseudo ground truth and predictions."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from models.records import Provenance
from storage.h5 import append, create_h5, growing_dataset, open_h5, read_arrays, write_arrays

MAPS_PER_WRITE = 64


def write_prior(path: Path, provenance: Provenance, prior: np.ndarray, frames: int) -> None:
    with create_h5(path, provenance) as file:
        write_arrays(file, {"prior": prior.astype(np.float32), "frames": frames})


def read_prior(path: Path) -> np.ndarray:
    return read_arrays(path, "prior", "prior")["prior"]


def write_maps(path: Path, provenance: Provenance, timed_maps: Iterable[tuple[float, np.ndarray]]) -> None:
    remaining = iter(timed_maps)
    times_s: list[float] = []
    peaks: list[float] = []
    with create_h5(path, provenance) as file:
        while some := list(islice(remaining, MAPS_PER_WRITE)):
            maps = np.stack([each for _, each in some])
            if not times_s:
                stored = growing_dataset(file, "maps", (1, *maps.shape[1:]), np.float16, gzip=True)
            append(stored, maps.astype(np.float16))
            times_s += [time_s for time_s, _ in some]
            peaks += maps.max(axis=(1, 2)).tolist()
        write_arrays(file, {"time_s": times_s, "peaks": np.array(peaks, np.float32)})


def read_maps(path: Path, rows: Iterable[int]) -> list[np.ndarray]:
    with open_h5(path) as file:
        maps = file["maps"]
        return [maps[row].astype(np.float32) for row in rows]
