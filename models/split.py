"""Which footage trains, and which is held out."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from models.errors import UserError
from models.records import Label, Source

Spans = tuple[tuple[float, float], ...]  # each from start_s to end_s, both included
Part = dict[str, Spans]  # by source name
Recording = list[Source]  # a file, with its other chapters and its copies

END_S = 1e9
WHOLE: Spans = ((0.0, END_S),)
HELD_OUT_SHARE = 0.2  # without labels
GAP_S, MAX_GAP_SHARE = 10.0, 0.1  # between the parts of a lone video
LONE_SHARE = 0.9
GOPRO_FOLDER = re.compile(r"[0-9]{3}GOPRO", re.IGNORECASE)
GOPRO_NAME = re.compile(r"(?:G[HXP]([0-9]{2})|GOPR)([0-9]{4})", re.IGNORECASE)


@dataclass(frozen=True)
class Split:
    train: Part
    test: Part
    rule: str

    def test_labels(self, labels: Sequence[Label]) -> list[Label]:
        return _labels_in(self.test, labels)

    def train_labels(self, labels: Sequence[Label]) -> list[Label]:
        return _labels_in(self.train, labels)

    def __str__(self) -> str:
        return f"{self.rule}. Training: {_listed(self.train)}. Held out: {_listed(self.test)}."


def within(spans: Spans, times_s: np.ndarray) -> np.ndarray:
    """Which of the times lie in these rising spans."""
    if not spans:
        return np.zeros(np.shape(times_s), bool)
    starts, ends = np.array(spans).T
    index = np.searchsorted(starts, times_s, side="right") - 1
    return (index >= 0) & (times_s <= ends[index])


def _labels_in(part: Part, labels: Sequence[Label]) -> list[Label]:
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


def _listed(part: Part, most: int = 6) -> str:
    names = [_described(name, spans) for name, spans in list(part.items())[:most]]
    return ", ".join(names) + (f" and {len(part) - most} more" if len(part) > most else "") or "nothing"


def _described(name: str, spans: Spans) -> str:
    name = "the pictures" if name == "." else name
    if spans == WHOLE:
        return name
    (start, end), *others = spans
    if others:
        return f"{name} (some pictures)"
    return f"{name} (from {start:.1f} s)" if end == END_S else f"{name} ({start:.1f} to {end:.1f} s)"


def choose_split(sources: Sequence[Source], labels: Sequence[Label]) -> Split:
    """An unreadable video is in neither part, but its labels count, so that no other takes its place."""
    labelled = by_source(labels)
    split = _choose([each for each in sources if not each.failure or each.name in labelled], labels)
    unreadable = {source.name for source in sources if source.failure}
    train, test = (
        {name: part[name] for name in part if name not in unreadable} for part in (split.train, split.test)
    )
    return Split(train, test, split.rule)


def _choose(sources: Sequence[Source], labels: Sequence[Label]) -> Split:
    recordings = _recordings(sources)
    labelled = by_source(labels)
    labels_of = [[label for source in each for label in labelled.get(source.name, [])] for each in recordings]
    if any(label.split for some in labels_of for label in some):
        if any(label.split != "train" for some in labels_of for label in some):
            return _by_column(recordings, labels_of)
        unlabelled = [each for each, some in zip(recordings, labels_of, strict=True) if not some]
        return _without_labels(recordings, unlabelled or recordings)
    candidates = [each for each, some in zip(recordings, labels_of, strict=True) if some]
    if not candidates:
        return _without_labels(recordings, recordings)
    if lone := _lone(recordings, candidates):
        halves = _half_with_more_labels(lone, labels_of[recordings.index(lone)])
        return _with_rest_training(halves, lone, recordings)
    half_s = _duration_s(*recordings) / 2 + 1e-6
    if len(candidates) == 1 or _duration_s(*candidates) <= half_s:
        return _by_recording(recordings, candidates, "The labelled videos are the test set")
    test = _stable_choice(candidates, half_s, half_s)
    return _by_recording(
        recordings, test, "Over half the footage is labelled, so the labelled videos are split"
    )


def _recordings(sources: Sequence[Source]) -> list[Recording]:
    """Sources belong together when they share their content or their GoPro number, or through others."""
    leaders: dict[object, object] = {}

    def leader(key: object) -> object:
        while leaders.setdefault(key, key) != key:
            key = leaders[key]
        return key

    for source in sources:
        leaders[leader(_chapter(source)[0])] = leader(source.content_id)
    groups = defaultdict(list)
    for source in sources:
        groups[leader(source.content_id)].append(source)
    return [sorted(group, key=lambda source: _chapter(source)[1]) for group in groups.values()]


def _chapter(source: Source) -> tuple[tuple[object, ...], str]:
    """Its recording, and its place in that. A long one can run on from 100GOPRO into 101GOPRO."""
    path = PurePosixPath(source.name)
    if not (gopro := GOPRO_NAME.fullmatch(path.stem)):
        return (source.name,), "00"
    card = path.parent.parent if GOPRO_FOLDER.fullmatch(path.parent.name) else path.parent
    return (card, gopro[2]), gopro[1] or "00"


def _lone(recordings: list[Recording], among: list[Recording]) -> Recording | None:
    """One that is nearly all the footage, so that a stray photo or clip cannot stand for a whole part."""
    longest = max(among, key=_duration_s)
    return longest if _duration_s(longest) >= LONE_SHARE * _duration_s(*recordings) else None


def _with_rest_training(split: Split, lone: Recording, recordings: list[Recording]) -> Split:
    rest = {source.name: WHOLE for each in recordings if each is not lone for source in each}
    return Split(split.train | rest, split.test, split.rule)


def _duration_s(*recordings: Recording) -> float:
    return sum(source.duration_s for recording in recordings for source in recording)


def _stable_choice(recordings: list[Recording], enough_s: float, most_s: float) -> list[Recording]:
    """In the order of their names' hashes, which adding a video does not shuffle."""
    chosen, total_s = [], 0.0
    for recording in sorted(recordings, key=lambda each: hashlib.sha256(each[0].name.encode()).digest()):
        if total_s < enough_s and total_s + _duration_s(recording) <= most_s:
            chosen.append(recording)
            total_s += _duration_s(recording)
    return chosen or [min(recordings, key=_duration_s)]


def _by_recording(recordings: list[Recording], held_out: list[Recording], rule: str) -> Split:
    test = {source.name for recording in held_out for source in recording}
    names = [source.name for recording in recordings for source in recording]
    return Split({n: WHOLE for n in names if n not in test}, {n: WHOLE for n in names if n in test}, rule)


def _without_labels(recordings: list[Recording], candidates: list[Recording]) -> Split:
    total_s = _duration_s(*recordings)
    if lone := _lone(recordings, candidates):
        length_s = _starts_s(lone)[1]
        start_s = (1 - HELD_OUT_SHARE) * length_s
        rule = "No test labels, so the end of the lone video is held out"
        parts = _in_time(lone, (0, start_s - _gap_s(length_s)), (start_s, END_S), rule)
        return _with_rest_training(parts, lone, recordings)
    test = _stable_choice(candidates, HELD_OUT_SHARE * total_s, total_s / 2 + 1e-6)
    return _by_recording(recordings, test, "No test labels, so some videos are held out")


def _gap_s(length_s: float) -> float:
    return min(GAP_S, MAX_GAP_SHARE * length_s)


def _starts_s(recording: Recording) -> tuple[dict[str, float], float]:
    """Where each chapter starts in the whole recording, and its length. A copy starts with its original."""
    start_of_content: dict[str, float] = {}
    length_s = 0.0
    for source in recording:
        if source.content_id not in start_of_content:
            start_of_content[source.content_id] = length_s
            length_s += source.duration_s
    return {source.name: start_of_content[source.content_id] for source in recording}, length_s


def _in_time(
    recording: Recording, train_s: tuple[float, float], test_s: tuple[float, float], rule: str
) -> Split:
    starts_s, _ = _starts_s(recording)

    def part(start_s: float, end_s: float) -> Part:
        spans = {s: (max(start_s - starts_s[s.name], 0.0), end_s - starts_s[s.name]) for s in recording}
        return {
            source.name: ((start, END_S if end >= source.duration_s else end),)
            for source, (start, end) in spans.items()
            if start <= min(end, source.duration_s)
        }

    return Split(part(*train_s), part(*test_s), rule)


def _half_with_more_labels(recording: Recording, labels: list[Label]) -> Split:
    starts_s, length_s = _starts_s(recording)
    middle_s, gap_s = length_s / 2, _gap_s(length_s)
    late = sum(starts_s[label.source] + label.time_s >= middle_s for label in labels)
    rule = "A lone video is split in time, and the half with more labels is the test set"
    if 2 * late >= len(labels):
        return _in_time(recording, (0, middle_s - gap_s), (middle_s, END_S), rule)
    return _in_time(recording, (middle_s + gap_s, END_S), (0, middle_s), rule)


def _by_column(recordings: list[Recording], labels_of: list[list[Label]]) -> Split:
    train: Part = {}
    test: Part = {}
    rule = "The split column decides"
    for recording, labels in zip(recordings, labels_of, strict=True):
        stated = {label.split for label in labels} - {""}
        if len(stated) < 2:
            is_test = bool(labels) and stated != {"train"}
            (test if is_test else train).update({source.name: WHOLE for source in recording})
            continue
        mixed = _mixed(recording, labels, is_lone=_lone(recordings, [recording]) is not None)
        train |= mixed.train
        test |= mixed.test
    if not train:
        raise UserError(
            f"{labels_of[0][0].origin}: the split column leaves nothing to train on; "
            "add unlabelled footage, or mark a video as train."
        )
    return Split(train, test, rule)


def _mixed(recording: Recording, labels: list[Label], is_lone: bool) -> Split:
    """One recording with both training and test labels."""
    trains = [label for label in labels if label.split == "train"]
    tests = [label for label in labels if label.split != "train"]
    if recording[0].pictures:
        name, held = recording[0].name, sorted(label.time_s for label in tests)
        between = zip([-1.0, *held], [*held, END_S + 1], strict=True)
        rest = tuple((before + 1, after - 1) for before, after in between if after - before > 1)
        return Split({name: rest}, {name: tuple((index, index) for index in held)}, "")
    starts_s, length_s = _starts_s(recording)
    train_s, test_s = ([starts_s[label.source] + label.time_s for label in some] for some in (trains, tests))
    gap_s = _gap_s(length_s)
    if is_lone and max(train_s) < min(test_s):
        end_s = min(max(train_s), min(test_s) - gap_s)
        return _in_time(recording, (0, end_s), (end_s + gap_s - 1e-6, END_S), "")
    if is_lone and max(test_s) < min(train_s):
        start_s = max(min(train_s), max(test_s) + gap_s)
        return _in_time(recording, (start_s, END_S), (0, start_s - gap_s + 1e-6), "")
    raise UserError(
        f"{tests[0].origin} marks {tests[0].source} as test, but {trains[0].origin} marks the same recording "
        f"({trains[0].source}) as train, which would leak; give each video, with its chapters, one split."
    )
