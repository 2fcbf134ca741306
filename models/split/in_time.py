"""Splits one recording in time, where there are too few to hold out whole ones."""

from collections.abc import Sequence
from itertools import accumulate

from models.records import END_S, Label, Spans
from models.split.parts import Part, labels_in, length_s, overlap
from models.split.units import Recording, Unit

GAP_S, MAX_GAP_SHARE = 10.0, 0.1  # between the parts


class Clock:
    """A recording's chapters, end to end. Its copies are in neither part: they may hold any of its times."""

    def __init__(self, unit: Unit, recording: Recording) -> None:
        self.unit, self.recording = unit, recording
        ends_s = accumulate(source.duration_s for source in recording)
        self.starts_s = {
            each.name: end - each.duration_s for each, end in zip(recording, ends_s, strict=True)
        }
        self.footage, self.people = self._joined(unit.footage), self._joined(unit.people)
        self.gap_s = min(GAP_S, MAX_GAP_SHARE * length_s(self.footage))

    def _joined(self, part: Part) -> Spans:
        return tuple(
            (start + offset, end + offset)
            for name, offset in self.starts_s.items()
            for start, end in part[name]
        )

    def times_s(self, labels: Sequence[Label]) -> list[float]:
        return [self.starts_s[each.source] + each.time_s for each in labels if each.source in self.starts_s]

    def between(self, start_s: float, end_s: float) -> Part:
        part = {}
        for source in self.recording:
            start, end = (round(time_s - self.starts_s[source.name], 6) for time_s in (start_s, end_s))
            span = (max(start, 0.0), END_S if end >= source.duration_s else end)
            if start < source.duration_s and (spans := overlap(self.unit.part[source.name], (span,))):
                part[source.name] = spans
        return part

    def start_of_last(self, share: float) -> float:
        """Goes by the clock where that is about right, so that a few empty frames move nothing."""
        start_s = _quantile(self.footage, 1 - share)
        shown_s = length_s(overlap(self.people, ((start_s, END_S),)))
        if abs(shown_s - share * length_s(self.people)) <= share * length_s(self.people) / 2:
            return start_s
        return _quantile(self.people, 1 - share)

    def holding_out_from(self, start_s: float) -> tuple[Part, Part]:
        """The training part and the test part."""
        return self.between(0, start_s - self.gap_s), self.between(start_s, END_S)

    def holding_out_until(self, end_s: float) -> tuple[Part, Part]:
        return self.between(end_s + self.gap_s, END_S), self.between(0, end_s)

    def half_with_more(self, labels: Sequence[Label]) -> tuple[Part, Part]:
        middle_s = self.start_of_last(0.5)
        halves = [self.holding_out_from(middle_s), self.holding_out_until(middle_s)]
        return max(halves, key=lambda parts: len(labels_in(parts[1], labels)))

    def as_marked(self, trains: Sequence[Label], tests: Sequence[Label]) -> tuple[Part, Part] | None:
        """None where the two kinds interleave, or some lie in a copy."""
        train_s, test_s = self.times_s(trains), self.times_s(tests)
        if len(train_s) + len(test_s) < len(trains) + len(tests):
            return None
        if max(train_s) < min(test_s):
            return self.holding_out_from(min(max(train_s) + self.gap_s, min(test_s)))
        if max(test_s) < min(train_s):
            return self.holding_out_until(max(min(train_s) - self.gap_s, max(test_s)))
        return None


def clock_of(unit: Unit, labels: Sequence[Label]) -> Clock | None:
    """Of the unit's most labelled or longest recording. None for a group, or where that is an excerpt."""
    clocks = [Clock(unit, recording) for recording in unit.recordings]
    clock = max(clocks, key=lambda each: (len(each.times_s(labels)), length_s(each.footage)))
    return None if unit.group or 2 * length_s(clock.footage) < unit.footage_s else clock


def _quantile(spans: Spans, share: float) -> float:
    left_s = share * length_s(spans)
    for start, end in spans:
        if left_s < end - start:
            return start + left_s
        left_s -= end - start
    return END_S
