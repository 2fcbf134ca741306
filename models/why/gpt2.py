"""GPT-2's log-probability of many sentences, with each shared prefix computed once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import GPT2LMHeadModel

from models.why.onednn import use_onednn

# Attention grows with the square of this, and the matrix products stop gaining beyond it.
PREFIXES_PER_PASS = 256

Tokens = tuple[int, ...]


class Gpt2:
    def __init__(self, folder: Path) -> None:
        self.network = GPT2LMHeadModel.from_pretrained(folder, local_files_only=True, use_safetensors=True)
        use_onednn(self.network)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._start = tokenizer.encode("<|endoftext|>").ids
        # No token crosses a space, so a million sentences cost a few hundred calls.
        self._word_tokens = cache(lambda word: tokenizer.encode(" " + word, add_special_tokens=False).ids)

    def tokens(self, sentence: str) -> Tokens:
        words = (token for word in sentence.split() for token in self._word_tokens(word))
        return (*self._start, *words)

    def log_probabilities(
        self, sentences: Sequence[str], advance: Callable[[int], None] | None = None
    ) -> np.ndarray:
        """(N,) natural logarithms of the chance that a text starts with each sentence."""
        tokens = [self.tokens(sentence) for sentence in sentences]
        scores = np.zeros(len(tokens), np.float32)
        for prefixes, rows in _passes(tokens):
            scores[rows] = self._score_tree(prefixes, [tokens[row] for row in rows])
            if advance:
                advance(len(rows))
        return scores

    @torch.inference_mode()
    def _score_tree(self, prefixes: dict[Tokens, int], sentences: list[Tokens]) -> np.ndarray:
        """Feed a tree of prefixes as one sequence, in which a token sees only its own ancestors."""
        sees = np.eye(len(prefixes), dtype=bool)
        edges = [(node, prefixes[prefix[:-1]], prefix[-1]) for prefix, node in prefixes.items() if node]
        for node, parent, _ in edges:
            sees[node] |= sees[parent]
        logits = self.network(
            input_ids=torch.tensor([[prefix[-1] for prefix in prefixes]]),
            position_ids=torch.tensor([[len(prefix) - 1 for prefix in prefixes]]),
            attention_mask=torch.where(torch.from_numpy(sees), 0.0, -torch.inf)[None, None],
            use_cache=False,
        ).logits[0]
        next_token = torch.log_softmax(logits, dim=1).numpy()
        so_far = np.zeros(len(prefixes))
        for node, parent, token in edges:
            so_far[node] = so_far[parent] + next_token[parent, token]
        stems = [prefixes[sentence[:-1]] for sentence in sentences]
        return so_far[stems] + next_token[stems, [sentence[-1] for sentence in sentences]]


def _passes(sentences: list[Tokens]) -> Iterator[tuple[dict[Tokens, int], list[int]]]:
    """Numbered prefixes, each after its parent, and the sentences that they are enough to score."""
    prefixes: dict[Tokens, int] = {}
    rows: list[int] = []
    for row in sorted(range(len(sentences)), key=sentences.__getitem__):
        stem = sentences[row][:-1]  # a last token is only predicted, never fed
        if stem not in prefixes:
            if len(prefixes) >= PREFIXES_PER_PASS:
                yield prefixes, rows
                prefixes, rows = {}, []
            for length in range(1, len(stem) + 1):
                prefixes.setdefault(stem[:length], len(prefixes))
        rows.append(row)
    if rows:
        yield prefixes, rows
