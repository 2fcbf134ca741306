"""The stages of RunWhy that run a pretrained network."""

import logging
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import luigi
import numpy as np

from models.why.full import by_concept
from models.why.language import TEMPLATES, RememberingScorer, choose_wording, language_tables
from models.why.vocabulary import CONCEPTS, prompts
from storage.core.downloads import PINNED, hub_folder
from storage.core.hashing import digest, sampled_id
from storage.core.model_files import HubModel, ModelFile
from storage.labels.why_table import WhyRow
from storage.results.why_sentences import read_sentence_scores, sentence_cache, write_sentence_scores
from tasks.core.progress import progress
from tasks.why.stage import WhyStage

if TYPE_CHECKING:
    from models.why.siglip import Siglip

log = logging.getLogger("egopass")

SIGLIP, GPT2 = "google/siglip2-base-patch16-224", "openai-community/gpt2"
TABLE_NAMES = ["_".join(["log_p", *(CONCEPTS[i] for i in relation)]) for relation in TEMPLATES]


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


class SiglipStage(WhyStage):
    def model_files(self) -> dict[str, ModelFile]:
        return {"siglip_weights": HubModel(SIGLIP, self.settings.models)}


class EmbedPictures(SiglipStage):
    """SigLIP's features of the training pictures, or of the test pictures."""

    side = luigi.ChoiceParameter(default="train", choices=["train", "test"], positional=False)
    kind = "why_features"

    @cached_property
    def pictures(self) -> dict[str, WhyRow]:
        rows = sorted(getattr(self.table, self.side), key=lambda row: row.picture_id)
        return {row.picture_id: row for row in rows if row.picture}

    def depends_on(self) -> dict[str, Any]:
        return {f"the set of {self.side} pictures": digest(list(self.pictures))}

    def user_files_changed(self) -> bool:
        return any(
            row.picture and sampled_id(row.picture) != row.picture_id for row in self.pictures.values()
        )

    def run(self) -> None:
        siglip = load_siglip(self.settings.models, self.machine.threads)
        with progress(self.title, len(self.pictures), "pictures") as tracker:

            def pictures() -> Iterator[np.ndarray]:
                for row in self.pictures.values():
                    yield row.pixels()
                    tracker.advance()

            features = siglip.embed_pictures(pictures())
        self.save({"picture_ids": np.array(list(self.pictures), str), "features": features})

    def features_of(self, rows: Sequence[WhyRow]) -> np.ndarray:
        stored = self.load()
        return stored["features"][np.searchsorted(stored["picture_ids"], [row.picture_id for row in rows])]


class EmbedWords(SiglipStage):
    """The vector that SigLIP's text tower gives each word."""

    kind = "why_words"

    def depends_on(self) -> dict[str, Any]:
        return {"vocabulary": digest(self.project.vocabulary)}

    def run(self) -> None:
        phrases = prompts(self.project.vocabulary)
        with progress(self.title, len(phrases), "words") as tracker:
            vectors = load_siglip(self.settings.models, self.machine.threads).embed_phrases(phrases)
            tracker.advance(len(phrases))
        self.save(
            dict(zip(CONCEPTS, by_concept(vectors, list(map(len, self.project.vocabulary))), strict=True))
        )

    def vectors(self) -> list[np.ndarray]:
        return list(map(self.load().__getitem__, CONCEPTS))


class ScoreLanguage(WhyStage):
    """How likely GPT-2 finds the words, alone and together."""

    kind = "why_language"

    def model_files(self) -> dict[str, ModelFile]:
        return {"gpt2_weights": HubModel(GPT2, self.settings.models)}

    def depends_on(self) -> dict[str, Any]:
        return {"vocabulary": digest(self.project.vocabulary)}

    def run(self) -> None:
        from models.why.gpt2 import Gpt2

        vocabulary = self.project.vocabulary
        _set_up_torch(self.machine.threads)
        network = cache(lambda: Gpt2(hub_folder(GPT2, self.settings.models)))

        def score_new(sentences: list[str]) -> np.ndarray:
            with progress(self.title, len(sentences), "new sentences") as tracker:
                return network().log_probabilities(sentences, tracker.advance)

        path = sentence_cache(digest([PINNED[GPT2], self.version]))
        keys, scores = read_sentence_scores(path)
        scorer = RememberingScorer(score_new, keys, scores)
        tables = dict(zip(TABLE_NAMES, language_tables(vocabulary, scorer), strict=True))
        activities, places = choose_wording(vocabulary, scorer)
        words = dict(zip(CONCEPTS, vocabulary, strict=True))
        self.save({**tables, **words, "activities": activities, "places": places})
        if len(scorer.keys) > len(keys):
            try:
                write_sentence_scores(path, self.title, scorer.keys, scorer.scores)
            except OSError:
                log.warning("Cannot write %s, so other work folders will score these sentences again.", path)

    def tables(self) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
        """The tables, and the wording of the readings."""
        stored = self.load()
        return [stored.pop(name) for name in TABLE_NAMES], stored
