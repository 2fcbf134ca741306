"""Training examples, read from the stages' files as they are needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.records import Size
from storage.frames import read_jpegs
from storage.maps import read_maps
from storage.pictures import decode_jpeg


@dataclass(frozen=True, eq=False)
class Examples:
    files: Sequence[tuple[Path, Path]]  # frames, and their maps
    places: np.ndarray  # (N, 2): each example's index in `files`, and its row there

    def __len__(self) -> int:
        return len(self.places)

    def read(self, indices: np.ndarray, mirrored: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
        """(B, rows, columns, 3) pictures of this size, and their maps."""
        pictures, maps = {}, {}
        files, rows = self.places[indices].T
        for file in np.unique(files):
            slots = np.flatnonzero(files == file)
            frames_path, maps_path = self.files[file]
            pairs = zip(read_jpegs(frames_path, rows[slots]), read_maps(maps_path, rows[slots]), strict=True)
            for slot, (jpeg, heat) in zip(slots.tolist(), pairs, strict=True):
                direction = -1 if mirrored[slot] else 1
                pictures[slot], maps[slot] = decode_jpeg(jpeg, size)[:, ::direction], heat[:, ::direction]
        order = range(len(indices))
        return np.stack([pictures[slot] for slot in order]), np.stack([maps[slot] for slot in order])
