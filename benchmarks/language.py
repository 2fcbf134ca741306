"""GPT-2 with shared prefixes against a loop that scores one sentence at a time.

python benchmarks/language.py ../shared/data/why/labels.csv [--actions 6]
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

from models.why.gpt2 import Gpt2
from models.why.language import language_tables
from models.why.vocabulary import vocabulary_of
from storage.core.downloads import hub_folder
from storage.labels.why_table import read_why_table
from tasks.why.networks import GPT2

LOOP_SENTENCES = 200  # the loop would take hours over all of them


def one_at_a_time(folder: Path, sentences: list[str]) -> tuple[np.ndarray, float]:
    """The scores by transformers' own tokenizer and loss, and the seconds taken once loaded."""
    network, tokenizer = GPT2LMHeadModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    scores = []
    start_s = time.perf_counter()
    with torch.inference_mode():
        for sentence in sentences:
            tokens = torch.tensor([tokenizer.encode(f"{tokenizer.bos_token} {sentence}")])
            scores.append(-network(tokens, labels=tokens).loss.item() * (tokens.shape[1] - 1))
    return np.array(scores), time.perf_counter() - start_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--actions", type=int, help="Keeps only so many actions, for a shorter run.")
    args = parser.parse_args()
    table, folder = read_why_table(args.table), hub_folder(GPT2)
    actions, *others = vocabulary_of([row.words for row in table.train], table.motivations)
    gpt2 = Gpt2(folder)

    def score_both_ways(sentences: list[str]) -> np.ndarray:
        start_s = time.perf_counter()
        scores = gpt2.log_probabilities(sentences)
        shared_rate = len(sentences) / (time.perf_counter() - start_s)
        sample = np.random.default_rng(0).permutation(len(sentences))[:LOOP_SENTENCES]
        expected, loop_s = one_at_a_time(folder, [sentences[i] for i in sample])
        loop_rate = len(sample) / loop_s
        print(f"shared prefixes  {shared_rate:8.1f} sentences/s over {len(sentences):,}")
        print(f"one at a time    {loop_rate:8.1f} sentences/s over a random {len(sample)} of them")
        difference = abs(scores[sample] - expected).max()
        print(f"{shared_rate / loop_rate:.0f}x; largest difference {difference:.1e} nats")
        return scores

    language_tables([actions[: args.actions], *others], score_both_ways)


if __name__ == "__main__":
    main()
