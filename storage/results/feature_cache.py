"""Backbone features, cached by a frame's file and row."""

import tempfile
import threading
import weakref
from collections.abc import Collection, Hashable
from contextlib import suppress
from pathlib import Path

import numpy as np

from storage.core.atomic import atomic_path

SHARED_FOLDER = "features"


class FeatureCache:
    """Arrays of one shape, in a temporary file that not even a kill leaves behind."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.slots: dict[Hashable, int] = {}

    def put(self, key: Hashable, array: np.ndarray) -> None:
        with self._lock:
            self._like = array
            self._file.seek(len(self.slots) * array.nbytes)
            self._file.write(array.tobytes())
            self.slots[key] = len(self.slots)

    def get(self, key: Hashable) -> np.ndarray:
        with self._lock:
            self._file.seek(self.slots[key] * self._like.nbytes)
            content = self._file.read(self._like.nbytes)
        return np.frombuffer(content, self._like.dtype).reshape(self._like.shape)

    def __contains__(self, key: Hashable) -> bool:
        return key in self.slots

    def make_room(self, keys: Collection[Hashable], most: int) -> None:
        """Forgets everything, if it would otherwise come to hold more than `most` arrays with these."""
        if len(self.slots.keys() | keys) > most:
            self.slots.clear()


class SharedFeatures:
    """The same in a folder, so that the processes and the Slurm jobs of a cross-validation share them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _path(self, key: tuple[Path, int]) -> Path:
        return self._folder / f"{key[0].stem}.{key[1]}.npy"

    def __contains__(self, key: tuple[Path, int]) -> bool:
        return self._path(key).exists()

    def put(self, key: tuple[Path, int], array: np.ndarray) -> None:
        with atomic_path(self._path(key)) as partial, partial.open("wb") as file:
            np.save(file, array)

    def get(self, key: tuple[Path, int]) -> np.ndarray:
        return np.load(self._path(key))


def remove_features(folder: Path) -> None:
    """Those of one SharedFeatures. A file of the user's stays, and so does its folder."""
    for path in folder.glob("*.npy"):
        path.unlink(missing_ok=True)
    for each in (folder, folder.parent):
        with suppress(OSError):
            each.rmdir()
