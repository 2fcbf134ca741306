"""Training examples, read from the stages' files as they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.records import Batch, Size
from storage.results.frames import read_jpegs
from storage.results.maps import read_maps
from storage.video.pictures import decode_jpeg

Inputs = Callable[[np.ndarray], Sequence[np.ndarray]]  # from the examples' indices


@dataclass(frozen=True, eq=False)
class Examples:
    files: Sequence[tuple[Path, Path]]  # frames, and their maps
    places: np.ndarray  # (N, 2): each example's index in `files`, and its row there
    unit_boxes: Sequence[np.ndarray]  # each example's players
    known_frames: int = 0  # the different frames among them whose receiver is known, and not guessed

    def __len__(self) -> int:
        return len(self.places)

    def frame_of(self, index: int) -> tuple[Path, int]:
        """Its file of frames, and its row."""
        file, row = self.places[index].tolist()
        return self.files[file][0], row

    def pictures(self, indices: np.ndarray, size: Size | None = None) -> list[np.ndarray]:
        return [decode_jpeg(jpeg, size) for jpeg in self._read(indices, 0, read_jpegs)]

    def batch(self, indices: np.ndarray, mirrored: np.ndarray, inputs: Inputs) -> Batch:
        def stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
            return np.stack(
                [each[:, ::-1] if flip else each for each, flip in zip(arrays, mirrored, strict=True)]
            )

        boxes = [
            self.unit_boxes[index][:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
            if flip
            else self.unit_boxes[index]
            for index, flip in zip(indices, mirrored, strict=True)
        ]
        return Batch(stacked(inputs(indices)), stacked(self._read(indices, 1, read_maps)), boxes)

    def _read(self, indices: np.ndarray, which: int, read: Callable[[Path, np.ndarray], list]) -> list:
        """Opens each file once."""
        found: dict[int, object] = {}
        files, rows = self.places[indices].T
        for file in np.unique(files):
            slots = np.flatnonzero(files == file)
            found.update(zip(slots.tolist(), read(self.files[file][which], rows[slots]), strict=True))
        return [found[slot] for slot in range(len(indices))]
