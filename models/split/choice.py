"""Chooses the test set: by the user's marks, else by the labels, else by the footage that shows people."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from models.errors import UserError
from models.records import END_S, Label, Source, Survey, VideoEntry
from models.split.in_time import Clock, clock_of
from models.split.parts import Part, Split, by_source, copies_text, labels_in, spoken
from models.split.units import Unit, units

HELD_OUT_SHARE = 0.2  # without labels; whole units may come to half of this, or twice
MAX_LABELLED_SHARE = 0.53  # half, with room for videos that are nearly equal
LONE_SHARE = 0.9  # a stray photo or clip beside this much cannot stand for a whole part

Labels = dict[Unit, list[Label]]


@dataclass(frozen=True)
class Mark:
    """A line in which the user puts a source on one side."""

    split: str
    source: str
    origin: str


def choose_split(
    sources: Sequence[Source],
    labels: Sequence[Label],
    table: Mapping[str, VideoEntry] | None = None,
    survey: Survey | None = None,
) -> Split:
    """An unreadable video is in neither part, but its marks count, so that no other takes its place."""
    table, labelled = table or {}, by_source(labels)
    unreadable = {source.name for source in sources if source.failure}
    marked = {*labelled, *(name for name, entry in table.items() if entry.split)}
    everything = units([each for each in sources if not each.failure or each.name in marked], table, survey)
    labels_of = {
        unit: labels_in(unit.part, [label for name in unit.part for label in labelled.get(name, [])])
        for unit in everything
    }
    split = _choose(labels_of, table)
    train, test = (
        {each.name: part[each.name] for each in sources if each.name in part and each.name not in unreadable}
        for part in (split.train, split.test)
    )
    return Split(train, test, split.rule)


def _choose(labels_of: Labels, table: Mapping[str, VideoEntry]) -> Split:
    has_column = any(label.split for labels in labels_of.values() for label in labels)
    lone_s = LONE_SHARE * _people_s(list(labels_of))
    train: Part = {}
    test: Part = {}
    training, free, test_marks = [], [], []
    for unit, labels in labels_of.items():
        listed = [Mark(table[name].split, name, table[name].origin) for name in unit.part if name in table]
        marks = [*listed, *(Mark(label.split, label.source, label.origin) for label in labels)]
        first = {mark.split: mark for mark in reversed(marks) if mark.split}
        if len(first) == 2:
            may_divide = not unit.group and not any(mark.split for mark in listed)
            parts = _as_marked(unit, labels, unit.people_s >= lone_s) if may_divide else None
            if not parts:
                raise _leak(unit, first["test"], first["train"])
            train |= parts[0]
            test |= parts[1]
        elif "train" in first:
            training.append(unit)
        elif first or (labels and has_column):
            test |= unit.part
            test_marks.append(first.get("test", marks[-1]))
        else:
            free.append(unit)

    rest = [*training, *free]
    has_test_labels = any(labels_in(test, labels) for labels in labels_of.values())
    candidates = {unit: labels_of[unit] for unit in free if labels_of[unit]}
    if candidates and not has_test_labels and (len(rest) > 1 or not test):
        chosen = _by_labels(rest, candidates)
        return Split(chosen.train, test | chosen.test, chosen.rule)
    if not test:
        # The labels' marks are about their boxes, which the test then does not use. The table's are binding.
        unbound = [
            unit for unit in rest if not any(name in table and table[name].split for name in unit.part)
        ]
        if not unbound:
            raise UserError("The video table leaves nothing to hold out; mark a video or a group as test.")
        return _without_labels(rest, free or unbound)
    if not train and not rest:
        cause = f", as {copies}" if (copies := _copies(*labels_of)) else ""
        raise UserError(
            f"{test_marks[0].origin}: the split column leaves nothing to train on{cause}; "
            "add other footage, or mark a video as train."
        )
    return Split(train | _whole(rest), test, "The split column decides")


def _as_marked(unit: Unit, labels: list[Label], is_lone: bool) -> tuple[Part, Part] | None:
    """The parts of a unit that has both training and test labels, if it can be divided without a leak."""
    trains = [label for label in labels if label.split == "train"]
    tests = [label for label in labels if label.split != "train"]
    source = unit.recordings[0][0]
    if source.pictures and len(unit.part) == 1:
        held = sorted(label.time_s for label in tests)
        between = zip([-1.0, *held], [*held, END_S + 1], strict=True)
        rest = tuple((before + 1, after - 1) for before, after in between if after - before > 1)
        return {source.name: rest}, {source.name: tuple((index, index) for index in held)}
    clock = clock_of(unit, labels) if is_lone else None
    return clock.as_marked(trains, tests) if clock else None


def _leak(unit: Unit, test: Mark, train: Mark) -> UserError:
    if test.source == train.source and not unit.group and not unit.copies:
        reason, cure = "", "give each video one split"
    elif unit.group:
        reason, cure = f", both in the group {unit.group}", "give each group one split"
    elif unit.copies:
        reason, cure = f", and {_copies(unit)}", "give them one split, or skip one in --video-table"
    else:
        reason, cure = ", a chapter of the same recording", "give all its chapters one split"
    return UserError(
        f"{test.origin} marks {spoken(test.source)} as test, but {train.origin} marks "
        f"{spoken(train.source)} as train{reason}, which would leak; {cure}."
    )


def _by_labels(everything: list[Unit], candidates: Labels) -> Split:
    """As many labels as half the footage holds. One more label in the test set changes nothing."""
    total_s = _people_s(everything)

    def seconds_a_label(unit: Unit) -> float:
        return unit.footage_s / len(candidates[unit])

    chosen, room_s = [], MAX_LABELLED_SHARE * total_s
    for unit in sorted(_shuffled(list(candidates)), key=seconds_a_label):
        if unit.people_s <= room_s:
            chosen.append(unit)
            room_s -= unit.people_s
    richest = max(_shuffled(list(candidates)), key=lambda unit: len(candidates[unit]))
    labels, chosen_labels = candidates[richest], sum(len(candidates[unit]) for unit in chosen)
    is_lone = richest.people_s >= LONE_SHARE * total_s
    if is_lone and len(labels) >= chosen_labels and (clock := clock_of(richest, labels)):
        rule = "A lone video is split in time, and the half with more labels is the test set"
        return _dividing(everything, clock, clock.half_with_more(labels), rule)
    if len(labels) > chosen_labels:
        chosen = [richest]
    if len(chosen) == len(candidates):
        return _holding_out(everything, chosen, "The labelled videos are the test set")
    rule = "Over half the footage is labelled, so the videos with the most labels are the test set"
    return _holding_out(everything, chosen, rule)


def _without_labels(everything: list[Unit], candidates: list[Unit]) -> Split:
    wanted_s = HELD_OUT_SHARE * _people_s(everything)
    candidates = _shuffled([unit for unit in candidates if unit.people_s] or candidates)
    chosen, held_s = [], 0.0
    for unit in candidates:
        if held_s + unit.people_s / 2 < wanted_s:  # it brings the total nearer
            chosen.append(unit)
            held_s += unit.people_s
    if held_s < wanted_s / 2 and (larger := [unit for unit in candidates if unit not in chosen]):
        for unit in sorted(larger, key=lambda unit: len(unit.part)):
            if (clock := clock_of(unit, [])) and unit.people_s:
                # Rounded, so that a few seconds more or less elsewhere do not move the cut.
                parts = clock.holding_out_from(clock.start_of_last(round(wanted_s / unit.people_s, 1)))
                return _dividing(
                    everything, clock, parts, "No test labels, so the end of a video is held out"
                )
        if len(larger) > 1 or not chosen:
            chosen = [min(larger, key=lambda unit: unit.people_s)]
    return _holding_out(everything, chosen, "No test labels, so some videos are held out")


def _shuffled(some: list[Unit]) -> list[Unit]:
    """In the order of their names' hashes, which adding a video does not change."""
    return sorted(some, key=lambda unit: hashlib.sha256(unit.name.encode()).digest())


def _people_s(some: list[Unit]) -> float:
    return sum(unit.people_s for unit in some)


def _whole(some: list[Unit]) -> Part:
    return {name: spans for unit in some for name, spans in unit.part.items()}


def _dividing(everything: list[Unit], clock: Clock, parts: tuple[Part, Part], rule: str) -> Split:
    if len(clock.unit.recordings) > 1:
        rule += ", and its copies are left out"
    return Split(_whole([unit for unit in everything if unit is not clock.unit]) | parts[0], parts[1], rule)


def _holding_out(everything: list[Unit], held_out: list[Unit], rule: str) -> Split:
    if len(held_out) < len(everything):
        held = set(held_out)
        return Split(_whole([unit for unit in everything if unit not in held]), _whole(held_out), rule)
    if group := held_out[0].group:
        raise UserError(
            f"The group {group} is all the footage that could train or be held out, and is never divided; "
            "give the video table at least two groups, such as one for each game, or none."
        )
    raise UserError(
        f"Nothing is left to train on, as {_copies(*held_out) or 'all the footage is held out'}; "
        "add other footage, or label the video itself and skip its copies in --video-table."
    )


def _copies(*some: Unit) -> str:
    return copies_text([pair for unit in some for pair in unit.copies])
