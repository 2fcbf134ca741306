"""The two parts of a split, as spans of time in each source."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.records import END_S, WHOLE, Label, Spans

Part = dict[str, Spans]  # by source name


@dataclass(frozen=True)
class Split:
    train: Part
    test: Part
    rule: str

    def test_labels(self, labels: Sequence[Label]) -> list[Label]:
        return labels_in(self.test, labels)

    def train_labels(self, labels: Sequence[Label]) -> list[Label]:
        return labels_in(self.train, labels)

    def __str__(self) -> str:
        return f"{self.rule}. Training: {_listed(self.train)}. Held out: {_listed(self.test)}."


def within(spans: Spans, times_s: np.ndarray) -> np.ndarray:
    """Which of the times lie in these rising spans."""
    if not spans:
        return np.zeros(np.shape(times_s), bool)
    starts, ends = np.array(spans).T
    index = np.searchsorted(starts, times_s, side="right") - 1
    return (index >= 0) & (times_s <= ends[index])


def overlap(first: Spans, second: Spans) -> Spans:
    both = ((max(a[0], b[0]), min(a[1], b[1])) for a in first for b in second)
    return tuple((start, end) for start, end in both if start <= end)


def length_s(*spans: Spans) -> float:
    return sum(end - start for some in spans for start, end in some)


def labels_in(part: Part, labels: Sequence[Label]) -> list[Label]:
    inside = []
    for name, group in by_source(labels).items():
        kept = within(part.get(name, ()), np.array([label.time_s for label in group]))
        inside += [label for label, keep in zip(group, kept, strict=True) if keep]
    return inside


def by_source(labels: Sequence[Label]) -> dict[str, list[Label]]:
    groups = defaultdict(list)
    for label in labels:
        groups[label.source].append(label)
    return dict(groups)


def spoken(name: str) -> str:
    return "the pictures" if name == "." else name


def copies_text(pairs: Sequence[tuple[str, str]], most: int = 6) -> str:
    named = ", ".join(f"{spoken(a)} and {spoken(b)} show the same scenes" for a, b in pairs[:most])
    return named + (f" (and {len(pairs) - most} more pairs)" if len(pairs) > most else "")


def _listed(part: Part, most: int = 6) -> str:
    names = [_described(name, spans) for name, spans in list(part.items())[:most]]
    return ", ".join(names) + (f" and {len(part) - most} more" if len(part) > most else "") or "nothing"


def _described(name: str, spans: Spans) -> str:
    if spans == WHOLE:
        return spoken(name)
    (start, end), *others = spans
    if others:
        return f"{spoken(name)} ({len(spans)} stretches)"
    return f"{spoken(name)} ({f'from {start:.1f}' if end == END_S else f'{start:.1f} to {end:.1f}'} s)"
