"""The stages of RunWhy that run a pretrained network."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from models.settings import Settings
from models.why.full import by_concept
from models.why.language import TEMPLATES, RememberingScorer, choose_wording, language_tables
from models.why.vocabulary import CONCEPTS, Vocabulary, prompts
from storage.core.downloads import PINNED, hub_folder
from storage.core.h5 import create_h5, read_arrays, write_arrays
from storage.core.hashing import digest, sampled_id
from storage.labels.why_table import WhyRow
from storage.results.why_sentences import read_sentence_scores, sentence_cache, write_sentence_scores
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage

if TYPE_CHECKING:
    from models.why.siglip import Siglip

log = logging.getLogger("egopass")

SIGLIP, GPT2 = "google/siglip2-base-patch16-224", "openai-community/gpt2"
TABLE_NAMES = ["_".join(["log_p", *(CONCEPTS[i] for i in relation)]) for relation in TEMPLATES]


def save(output: Output, arrays: Mapping[str, ArrayLike]) -> None:
    with create_h5(output.path, output.provenance) as file:
        write_arrays(file, arrays)


def load(output: Output) -> dict[str, np.ndarray]:
    return read_arrays(output.path, output.stage.kind)


def load_siglip(models: str, threads: int) -> "Siglip":
    from models.why.siglip import Siglip

    _set_up_torch(threads)
    return Siglip(hub_folder(SIGLIP, models))


def _set_up_torch(threads: int) -> None:
    import torch
    import transformers

    torch.set_num_threads(threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


class SiglipStage(Stage):
    @classmethod
    def fetch_models(cls, settings: Settings) -> None:
        hub_folder(SIGLIP, settings.models)


class EmbedPictures(SiglipStage):
    title = "EmbedPictures"
    kind = "why_features"

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, side: str, rows: Sequence[WhyRow]) -> Output:
        pictures = {
            row.picture_id: row for row in sorted(rows, key=lambda row: row.picture_id) if row.picture
        }
        return cls.planned(
            workdir, settings, {f"the set of {side} pictures": digest(list(pictures))}, {}, detail=pictures
        )

    @classmethod
    def user_files_changed(cls, output: Output) -> bool:
        return any(sampled_id(row.picture) != row.picture_id for row in output.detail.values())

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        siglip = load_siglip(self.settings.models, self.machine.threads)
        with progress(self.title, len(output.detail), "pictures") as tracker:

            def pictures() -> Iterator[np.ndarray]:
                for row in output.detail.values():
                    yield row.pixels()
                    tracker.advance()

            features = siglip.embed_pictures(pictures())
        save(output, {"picture_ids": np.array(list(output.detail), str), "features": features})


def read_features(output: Output, rows: Sequence[WhyRow]) -> np.ndarray:
    stored = load(output)
    return stored["features"][np.searchsorted(stored["picture_ids"], [row.picture_id for row in rows])]


class EmbedWords(SiglipStage):
    title = "EmbedWords"
    kind = "why_words"

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, vocabulary: Vocabulary) -> Output:
        return cls.planned(workdir, settings, {"vocabulary": digest(vocabulary)}, {}, detail=vocabulary)

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        phrases = prompts(output.detail)
        with progress(self.title, len(phrases), "words") as tracker:
            vectors = load_siglip(self.settings.models, self.machine.threads).embed_phrases(phrases)
            tracker.advance(len(phrases))
        save(output, dict(zip(CONCEPTS, by_concept(vectors, list(map(len, output.detail))), strict=True)))


def read_word_vectors(output: Output) -> list[np.ndarray]:
    return list(map(load(output).__getitem__, CONCEPTS))


class ScoreLanguage(Stage):
    title = "ScoreLanguage"
    kind = "why_language"

    @classmethod
    def plan(cls, workdir: Path, settings: Settings, vocabulary: Vocabulary) -> Output:
        return cls.planned(workdir, settings, {"vocabulary": digest(vocabulary)}, {}, detail=vocabulary)

    @classmethod
    def fetch_models(cls, settings: Settings) -> None:
        hub_folder(GPT2, settings.models)

    def make(self, outputs: Sequence[Output]) -> None:
        from models.why.gpt2 import Gpt2

        (output,) = outputs
        _set_up_torch(self.machine.threads)
        network = cache(lambda: Gpt2(hub_folder(GPT2, self.settings.models)))

        def score_new(sentences: list[str]) -> np.ndarray:
            with progress(self.title, len(sentences), "new sentences") as tracker:
                return network().log_probabilities(sentences, tracker.advance)

        path = sentence_cache(digest([PINNED[GPT2], self.version]))
        keys, scores = read_sentence_scores(path)
        scorer = RememberingScorer(score_new, keys, scores)
        tables = dict(zip(TABLE_NAMES, language_tables(output.detail, scorer), strict=True))
        activities, places = choose_wording(output.detail, scorer)
        words = dict(zip(CONCEPTS, output.detail, strict=True))
        save(output, {**tables, **words, "activities": activities, "places": places})
        if len(scorer.keys) > len(keys):
            try:
                write_sentence_scores(path, self.title, scorer.keys, scorer.scores)
            except OSError:
                log.warning("Cannot write %s, so other work folders will score these sentences again.", path)


def read_language(output: Output) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """The tables, and the wording of the readings."""
    stored = load(output)
    return [stored.pop(name) for name in TABLE_NAMES], stored
