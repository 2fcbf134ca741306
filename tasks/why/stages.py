"""RunWhy's plan, and its stages after the networks: training, scoring and the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.drawing.paint import inside, scaled
from models.errors import UserError
from models.settings import Settings
from models.why import methods
from models.why.full import Rows
from models.why.language import sentence_count
from models.why.readings import best_readings
from models.why.search import UNKNOWN
from models.why.vocabulary import CONCEPTS, encode, vocabulary_of
from storage.core.h5 import read_arrays
from storage.core.hashing import digest
from storage.labels.why_table import WhyRow, read_why_table
from storage.pages import picture_url, write_page
from storage.results.scores import read_summary, scores_json, write_scores
from tasks.core.graph import with_ancestors
from tasks.core.progress import progress
from tasks.core.stage import Output, Stage
from tasks.plan import Plan
from tasks.why.networks import (
    EmbedPictures,
    EmbedWords,
    ScoreLanguage,
    load,
    read_features,
    read_language,
    read_word_vectors,
    save,
)

MODEL_FILE = "why_model.h5"
MAX_SENTENCES = 10_000_000  # they are all in memory at once, at about 0.5 kB each
EXAMPLES = 8


def why_plan(workdir: Path, settings: Settings) -> Plan:
    table = read_why_table(Path(settings.labels))
    vocabulary = vocabulary_of([row.words for row in table.train], table.motivations)
    if (count := sentence_count(vocabulary)) > MAX_SENTENCES:
        sizes = ", ".join(f"{len(words)} {name}s" for name, words in zip(CONCEPTS, vocabulary, strict=True))
        raise UserError(
            f"{settings.labels} has {sizes}, which make {count:,} sentences, over the limit of "
            f"{MAX_SENTENCES:,}; merge rare words or empty their cells."
        )

    def labels(rows: list[WhyRow]) -> dict[str, str]:
        return {"labels": digest([(row.picture_id, row.words) for row in rows])}

    features = EmbedPictures.plan(workdir, settings, "train", table.train)
    words, language = (stage.plan(workdir, settings, vocabulary) for stage in (EmbedWords, ScoreLanguage))
    inputs = {"features": [features], "words": [words], "language": [language]}
    model = TrainWhy.planned(workdir, settings, labels(table.train), inputs, detail=table.train)
    inputs = {"model": [model], "features": [EmbedPictures.plan(workdir, settings, "test", table.test)]}
    scores = ScoreWhy.planned(
        workdir, settings, labels(table.test) | {"split": table.split}, inputs, detail=table
    )
    report = ReportWhy.planned(workdir, settings, {}, {"scores": [scores]}, detail=table.test)
    outputs = with_ancestors([report])
    return Plan(
        workdir,
        settings,
        outputs,
        [each for each in outputs if each.stage.publishes],
        f"Split: {table.split}",
    )


class TrainWhy(Stage):
    title = "TrainWhy"
    kind = "why_model"
    publishes = (MODEL_FILE,)

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        rows: list[WhyRow] = output.detail
        tables, wording = read_language(output.input("language"))
        labels = encode([row.words for row in rows], [wording[name].tolist() for name in CONCEPTS])
        pictured = np.flatnonzero([bool(row.picture) for row in rows])
        features = read_features(output.input("features"), [rows[n] for n in pictured])
        with progress(self.title, len(rows), "rows") as tracker:
            weights = methods.train(
                Rows(labels, pictured, features), read_word_vectors(output.input("words")), tables
            )
            tracker.advance(len(rows))
        save(output, weights | wording)


class ScoreWhy(Stage):
    title = "ScoreWhy"
    kind = "why_scores"
    publishes = ("scores.json",)

    @classmethod
    def published(cls, output: Output) -> list[bytes]:
        return [scores_json(output.path)]

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        rows, model = output.detail.test, load(output.input("model"))
        labels = encode([row.words for row in rows], [model[name].tolist() for name in CONCEPTS])
        summary: dict[str, Any] = {
            "n": len(rows),
            "motivations": len(model["motivation"]),
            "outside_vocabulary": int(np.sum(labels[:, 3] == UNKNOWN)),
            "split": output.detail.split,
            "svm_c": float(model["svm_c"]),
            "methods": {},
        }
        columns: dict[str, Any] = {}
        if rows:
            features = read_features(output.input("features"), rows)
            ranks = methods.rank(model, features, labels)
            summary |= methods.compare(ranks, summary["motivations"])
            columns = {f"rank_{method}": each for method, each in ranks["nothing"].items()}
            columns["reading"] = [best_readings(model, each, 1)[0].sentence for each in features]
        write_scores(output.path, output.provenance, summary, columns)


class ReportWhy(Stage):
    title = "ReportWhy"
    kind = "why_report"
    suffix = ".html"
    publishes = ("report.html",)

    def make(self, outputs: Sequence[Output]) -> None:
        (output,) = outputs
        rows: list[WhyRow] = output.detail
        scores = output.input("scores").path
        columns, examples = read_arrays(scores, ScoreWhy.kind), []
        # Evenly spaced from the best rank to the worst, so that the page does not flatter the model.
        by_rank = np.argsort(columns.get("rank_full", []), kind="stable")
        for n in by_rank[np.linspace(0, len(rows) - 1, min(EXAMPLES, len(rows))).round().astype(int)]:
            pixels = rows[n].pixels()
            url = picture_url(scaled(pixels, inside((pixels.shape[1], pixels.shape[0]), (256, 256))))
            examples.append((url, rows[n].words, columns["reading"][n], columns["rank_full"][n]))
        values = {"scores": read_summary(scores), "names": methods.METHOD_NAMES, "examples": examples}
        write_page(output.path, "report/why.html", output.provenance, **values)
