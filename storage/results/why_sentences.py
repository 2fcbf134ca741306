"""GPT-2's score of each sentence met so far, in the user's cache, for all work folders to share."""

from pathlib import Path

import numpy as np

from models.errors import UserError
from models.records import Provenance
from storage.core.downloads import cache_folder
from storage.core.h5 import create_h5, read_arrays, write_arrays

KIND = "sentence_scores"


def sentence_cache(scorer_id: str) -> Path:
    return cache_folder() / "why" / f"sentences-{scorer_id}.h5"


def read_sentence_scores(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Hashes and scores. The file only saves time, so a damaged one counts as empty."""
    try:
        arrays = read_arrays(path, KIND)
        return arrays["keys"], arrays["scores"]
    except (OSError, UserError, KeyError):
        return np.zeros(0, np.uint64), np.zeros(0, np.float32)


def write_sentence_scores(path: Path, stage: str, keys: np.ndarray, scores: np.ndarray) -> None:
    with create_h5(path, Provenance(KIND, stage, "", {}, [])) as file:
        write_arrays(file, {"keys": keys, "scores": scores})
