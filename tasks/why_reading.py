"""Why the person in one picture does what they do, by a trained work folder or the built-in vocabulary."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from models.errors import UserError
from models.settings import Settings
from models.why.full import Rows, fit_full
from models.why.readings import Reading, best_readings, surroundings
from models.why.vocabulary import BUILT_IN
from storage.core.downloads import cache_folder
from storage.core.h5 import read_arrays
from tasks.core.devices import cores
from tasks.core.project import Project
from tasks.why.networks import EmbedWords, ScoreLanguage, load_siglip
from tasks.why.stages import MODEL_FILE, TrainWhy

_siglip = cache(load_siglip)


def explain(
    pixels: np.ndarray,
    box_xyxy: np.ndarray | None = None,
    *,
    k: int = 1,
    workdir: Path | None = None,
    models: str = "",
) -> list[Reading]:
    """The K best readings of an RGB picture, or of the person in a box of it. Models load once a process."""
    model = _trained(workdir) if workdir else _built_in(models)
    shown = pixels if box_xyxy is None else surroundings(pixels, np.asarray(box_xyxy))
    return best_readings(model, _siglip(models, cores()).embed_pictures([shown])[0], k)


@cache
def _trained(workdir: Path) -> dict[str, np.ndarray]:
    if not (workdir / MODEL_FILE).is_file():
        raise UserError(
            f"{workdir} has no {MODEL_FILE}; check its name, or train one with "
            f"`luigi --module pipeline RunWhy --labels TABLE --workdir {workdir}`."
        )
    return read_arrays(workdir / MODEL_FILE, TrainWhy.kind)


@cache
def _built_in(models: str) -> dict[str, np.ndarray]:
    """RunWhy's own stages, with the user's cache as their work folder."""
    project = Project(cache_folder() / "why", Settings(models=models), vocabulary=BUILT_IN)
    stages: list[Any] = [EmbedWords, ScoreLanguage]
    words, language = (stage(project=project, device="cpu") for stage in stages)
    words.run()
    language.run()
    vectors, (tables, wording) = words.vectors(), language.tables()
    return fit_full(Rows.none(vectors[0].shape[1]), vectors, tables, c=0).arrays("full") | wording
