"""What the stages of RunWhy share: they work on a table of pictures and words, and not on footage."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from models.errors import UserError
from models.why.language import sentence_count
from models.why.vocabulary import CONCEPTS, vocabulary_of
from storage.core.h5 import create_h5, read_arrays, write_arrays
from storage.core.workdir import read_newest_run
from storage.labels.why_table import WhyTable, read_why_table
from tasks.core.devices import Resources
from tasks.core.project import Project, resolve_settings
from tasks.core.stage import Stage

MAX_SENTENCES = 10_000_000  # they are all in memory at once, at about 0.5 kB each


class WhyStage(Stage):
    slurm = Resources(cpus=4, memory_gb=16, time_min=240)

    @classmethod
    def open_project(cls, workdir: str, flags: Mapping[str, object], preset: str, on_gpu: bool) -> Project:
        if not workdir:
            raise UserError("RunWhy needs a folder for its results; add one, such as --workdir runs/why.")
        folder, settings = resolve_settings(workdir, flags, preset)
        if settings.videos:
            raise UserError(
                f"RunWhy takes no videos, and {folder} is set to some; give it a --workdir of its own."
            )
        if not settings.labels:
            raise UserError(
                f"{folder} is not a work folder yet; check its name, or start it with --labels TABLE."
            )
        table = read_why_table(Path(settings.labels))
        vocabulary = vocabulary_of([row.words for row in table.train], table.motivations)
        if (count := sentence_count(vocabulary)) > MAX_SENTENCES:
            sizes = ", ".join(
                f"{len(words)} {name}s" for name, words in zip(CONCEPTS, vocabulary, strict=True)
            )
            raise UserError(
                f"{settings.labels} has {sizes}, which make {count:,} sentences, over the limit of "
                f"{MAX_SENTENCES:,}; merge rare words or empty their cells."
            )
        return Project(
            folder, settings, why_table=table, vocabulary=vocabulary, previous_run=read_newest_run(folder)
        )

    @property
    def table(self) -> WhyTable:
        assert self.project.why_table
        return self.project.why_table

    def save(self, arrays: Mapping[str, ArrayLike]) -> None:
        with create_h5(self.path, self.provenance) as file:
            write_arrays(file, arrays)

    def load(self) -> dict[str, np.ndarray]:
        return read_arrays(self.path, self.kind)
