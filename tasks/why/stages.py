"""RunWhy's stages after the networks: training, scoring and the report."""

from typing import Any

import numpy as np

from models.drawing.paint import inside, scaled
from models.why import methods
from models.why.full import Rows
from models.why.readings import best_readings
from models.why.search import UNKNOWN
from models.why.vocabulary import CONCEPTS, encode
from storage.core.h5 import read_arrays
from storage.core.hashing import digest
from storage.labels.why_table import WhyRow
from storage.pages import picture_url, write_page
from storage.results.scores import read_summary, scores_json, write_scores
from tasks.core.progress import progress
from tasks.why.networks import EmbedPictures, EmbedWords, ScoreLanguage
from tasks.why.stage import WhyStage

MODEL_FILE = "why_model.h5"
EXAMPLES = 8


class TrainWhy(WhyStage):
    """The structured SVM that weighs the picture against the language."""

    kind, publishes = "why_model", (MODEL_FILE,)

    def requires(self) -> dict[str, Any]:
        features = self.clone(EmbedPictures, side="train")
        return {"features": features, "words": self.clone(EmbedWords), "language": self.clone(ScoreLanguage)}

    def depends_on(self) -> dict[str, Any]:
        return {"labels": _rows_id(self.table.train)}

    def run(self) -> None:
        rows, needs = self.table.train, self.requires()
        tables, wording = needs["language"].tables()
        labels = encode([row.words for row in rows], [wording[name].tolist() for name in CONCEPTS])
        pictured = np.flatnonzero([bool(row.picture) for row in rows])
        features = needs["features"].features_of([rows[n] for n in pictured])
        with progress(self.title, len(rows), "rows") as tracker:
            weights = methods.train(Rows(labels, pictured, features), needs["words"].vectors(), tables)
            tracker.advance(len(rows))
        self.save(weights | wording)


def _rows_id(rows: list[WhyRow]) -> str:
    return digest([(row.picture_id, row.words) for row in rows])


class ScoreWhy(WhyStage):
    """The rank of the true motivation on the test pictures."""

    kind, publishes = "why_scores", ("scores.json",)

    def requires(self) -> dict[str, Any]:
        return {"model": self.clone(TrainWhy), "features": self.clone(EmbedPictures, side="test")}

    def depends_on(self) -> dict[str, Any]:
        return {"labels": _rows_id(self.table.test), "split": self.table.split}

    def published(self) -> list[bytes]:
        return [scores_json(self.path)]

    def describe(self) -> str:
        return methods.rank_table(read_summary(self.path))

    def run(self) -> None:
        rows, model = self.table.test, self.requires()["model"].load()
        labels = encode([row.words for row in rows], [model[name].tolist() for name in CONCEPTS])
        summary: dict[str, Any] = {
            "n": len(rows),
            "motivations": len(model["motivation"]),
            "outside_vocabulary": int(np.sum(labels[:, 3] == UNKNOWN)),
            "split": self.table.split,
            "svm_c": float(model["svm_c"]),
            "methods": {},
        }
        columns: dict[str, Any] = {}
        if rows:
            features = self.requires()["features"].features_of(rows)
            ranks = methods.rank(model, features, labels)
            summary |= methods.compare(ranks, summary["motivations"])
            columns = {f"rank_{method}": each for method, each in ranks["nothing"].items()}
            columns["reading"] = [best_readings(model, each, 1)[0].sentence for each in features]
        write_scores(self.path, self.provenance, summary, columns)


class ReportWhy(WhyStage):
    """One self-contained page of the results."""

    kind, suffix, publishes = "why_report", ".html", ("report.html",)

    def requires(self) -> ScoreWhy:
        return self.clone(ScoreWhy)

    def run(self) -> None:
        rows, scores = self.table.test, self.requires().path
        columns, examples = read_arrays(scores, ScoreWhy.kind), []
        # Evenly spaced from the best rank to the worst, so that the page does not flatter the model.
        by_rank = np.argsort(columns.get("rank_full", []), kind="stable")
        for n in by_rank[np.linspace(0, len(rows) - 1, min(EXAMPLES, len(rows))).round().astype(int)]:
            pixels = rows[n].pixels()
            url = picture_url(scaled(pixels, inside((pixels.shape[1], pixels.shape[0]), (256, 256))))
            examples.append((url, rows[n].words, columns["reading"][n], columns["rank_full"][n]))
        values = {"scores": read_summary(scores), "names": methods.METHOD_NAMES, "examples": examples}
        write_page(self.path, "report/why.html", self.provenance, **values)
