"""Trains the full model, its ablations and the baselines, and compares them on test pictures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from models.why import vision_only
from models.why.counts import count_tables
from models.why.full import LOGITS_PER_COSINE, FullModel, Rows, choose_c, fit_full
from models.why.ranks import gain, ranks_of, summarise
from models.why.search import UNKNOWN
from models.why.vocabulary import CONCEPTS

# The concepts whose true words are given, in the order of the slides' table.
GIVEN = {
    ", ".join(CONCEPTS[i] for i in given) or "nothing": given
    for given in ((0, 1, 2), (0, 1), (1, 2), (0, 2), (1,), (0,), (2,), ())
}
METHOD_NAMES = {
    "full": "with language",
    "without_gpt2": "the same, less GPT-2",
    "vision_only": "vision only",
    "zero_shot_frequency": "zero-shot + frequency",
    "untrained": "zero-shot + GPT-2",
    "zero_shot": "zero-shot",
    "frequency": "frequency",
}

Ranks = dict[str, dict[str, np.ndarray]]  # by what is given, then by method


def train(
    rows: Rows, word_vectors: Sequence[np.ndarray], language: Sequence[np.ndarray]
) -> dict[str, np.ndarray]:
    """Every method's weights, by name."""
    c = choose_c(rows, word_vectors, language)
    no_rows = Rows.none(rows.features.shape[1])
    return {
        "svm_c": np.array(c),
        **fit_full(rows, word_vectors, language, c).arrays("full"),
        **fit_full(rows, word_vectors, [], c).arrays("without_gpt2"),
        **fit_full(no_rows, word_vectors, language, c).arrays("untrained"),
        **{_classifier(given): vision_only.fit(rows, word_vectors, given) for given in GIVEN.values()},
        "zero_shot": LOGITS_PER_COSINE * word_vectors[3],
        "frequency": count_tables(rows.labels, [len(vectors) for vectors in word_vectors])[3].ravel(),
    }


def rank(weights: Mapping[str, np.ndarray], features: np.ndarray, labels: np.ndarray) -> Ranks:
    """A given concept whose word is unknown for a picture is left for the method to infer."""
    sizes = np.broadcast_shapes(weights["full_aos"].shape, weights["full_aom"].shape)
    scores = {}
    for name, given in GIVEN.items():
        told = np.where(np.isin(range(4), given), labels, UNKNOWN)
        searched = ("full", "without_gpt2") if given else ("full", "without_gpt2", "untrained")
        scores[name] = {
            m: FullModel.from_arrays(weights, m).motivation_scores(features, told) for m in searched
        }
        scores[name]["vision_only"] = (
            vision_only.inputs(features, told, sizes, given) @ weights[_classifier(given)].T
        )
    zero_shot = features @ weights["zero_shot"].T
    scores["nothing"] |= {
        "zero_shot": zero_shot,
        "frequency": np.broadcast_to(weights["frequency"], zero_shot.shape),
        "zero_shot_frequency": zero_shot + weights["frequency"],
    }
    return {
        name: {m: ranks_of(each, labels[:, 3]) for m, each in row.items()} for name, row in scores.items()
    }


def compare(ranks: Ranks, motivations: int) -> dict[str, Any]:
    """The figures of scores.json."""
    automatic, all_given = ranks["nothing"], ranks[next(iter(GIVEN))]

    def top_k(by_method: dict[str, np.ndarray]) -> dict[str, list[float]]:
        ks = np.arange(1, motivations + 1)
        return {m: (each[:, None] <= ks).mean(axis=0).round(4).tolist() for m, each in by_method.items()}

    return {
        "methods": {method: summarise(automatic[method]) for method in METHOD_NAMES},
        "given": {
            name: {method: summarise(row[method]) for method in ("vision_only", "without_gpt2", "full")}
            | {
                "gain_over_vision_only": gain(row["vision_only"], row["full"]),
                "gain_from_gpt2": gain(row["without_gpt2"], row["full"]),
            }
            for name, row in ranks.items()
        },
        "untrained_gain_from_gpt2": gain(automatic["zero_shot"], automatic["untrained"]),
        "top_k": {"automatic": top_k(automatic), "all_given": top_k(all_given)},
    }


def _classifier(given: Sequence[int]) -> str:
    return "_".join(["vision_only", *(CONCEPTS[i] for i in given)])


def rank_table(scores: dict[str, Any]) -> str:
    """scores.json in words."""
    if not scores["n"]:
        return "The model is trained. No test row has a picture and a motivation, so it is not scored."
    lines = [
        f"The true motivation's rank among {scores['motivations']}, on {scores['n']} test pictures.",
        f"\n{'':<22}{'median':>7}{'mean':>7}   95% interval of the mean",
    ]
    for method, each in scores["methods"].items():
        low, high = each["mean_ci95"]
        figures = f"{each['median_rank']:>7g}{each['mean_rank']:>7.2f}   {low:.2f} to {high:.2f}"
        lines.append(f"{METHOD_NAMES[method]:<22}{figures}")
    return "\n".join(lines)
