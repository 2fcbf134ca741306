"""Backbone features, cached in a temporary file for as long as this process lives."""

import tempfile
import threading
import weakref
from collections.abc import Hashable
from pathlib import Path

import numpy as np


class FeatureCache:
    """Holds arrays of one shape. The file is unlinked at once, so not even a kill leaves it behind."""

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
