"""Files that hold maps over the frame: the location prior, pseudo ground truth and predictions."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from models.records import Provenance
from storage.core.h5 import append, create_h5, growing_dataset, open_h5, read_arrays, write_arrays

MAPS_PER_WRITE = 64


def write_prior(path: Path, provenance: Provenance, prior: np.ndarray, frames: int) -> None:
    with create_h5(path, provenance) as file:
        write_arrays(file, {"prior": prior.astype(np.float32), "frames": frames})


def read_prior(path: Path) -> np.ndarray:
    return read_arrays(path, "prior", "prior")["prior"]


@contextmanager
def map_writer(
    path: Path, provenance: Provenance, **more: ArrayLike
) -> Iterator[Callable[[float, np.ndarray, str], None]]:
    """Gives a function that adds a frame's time, its map, and its name if it is a picture."""
    rows: list[tuple[float, float, str]] = []
    with create_h5(path, provenance) as file:
        waiting: list[np.ndarray] = []

        def flush() -> None:
            if "maps" not in file:
                growing_dataset(file, "maps", (1, *waiting[0].shape), np.float16, gzip=True)
            append(file["maps"], np.array(waiting, np.float16))
            waiting.clear()

        def add(time_s: float, heat: np.ndarray, name: str) -> None:
            if len(waiting) == MAPS_PER_WRITE:
                flush()
            waiting.append(heat)
            rows.append((time_s, float(heat.max()), name))

        yield add
        if waiting:
            flush()
        times_s, peaks, names = zip(*rows, strict=True) if rows else ((),) * 3
        write_arrays(
            file, {"time_s": times_s, "peaks": peaks, **({"names": names} if any(names) else {}), **more}
        )


def read_maps(path: Path, rows: Iterable[int]) -> list[np.ndarray]:
    with open_h5(path) as file:
        maps = file["maps"]
        return [maps[row].astype(np.float32) for row in rows]
