"""Reads --video-table: each video's group, its split and the stretches of it that are used."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

from models.errors import UserError
from models.records import END_S, WHOLE, Source, Spans, VideoEntry
from storage.core.table import Row, column_name, read_table
from storage.labels import fields, spreadsheet
from storage.labels.cells import seconds
from storage.labels.lookup import Lookup, folded

SYNONYMS = {
    "video": (*spreadsheet.SYNONYMS["video"], "folder"),
    "group": ("wearer",),
    "split": ("set", "subset"),
    "start_s": ("start", "start_time", "start_sec", "start_seconds", "from", "from_s", "begin"),
    "end_s": ("end", "end_time", "end_sec", "end_seconds", "to", "to_s", "stop", "stop_s", "until"),
}
COLUMNS = ("group", "split", "start_s", "end_s")
SPLITS = {"": "", "skip": "skip", **fields.SPLITS}
# Another column with such a word in its name was meant to change what is used.
MEANINGFUL = (
    r"(^|_)(group|split|start|end|stop|duration|offset|units?|skip|exclude|ignore|use|test|train)(_|\d|$)"
)
TICK_S = 1e-6


@dataclass(frozen=True)
class _Line:
    row: Row
    group: str
    split: str
    span: tuple[float, float] | None


def read_video_table(path: Path, sources: Sequence[Source]) -> dict[str, VideoEntry]:
    """An entry for each source that a row covers. A file's rows go before those of the folders above it."""
    rows = read_table(path, ["video"], COLUMNS, SYNONYMS)
    _check_columns(path, rows)
    lookup, folders = Lookup(sources), _folders(sources)
    spellings: dict[str, str] = {}
    lines: dict[str, dict[int, list[_Line]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        group = " ".join(row.cells["group"].split())
        line = _Line(row, group and spellings.setdefault(folded(group), group), _split(row), _span(row))
        depth, covered = _covered(row, lookup, folders)
        for source in covered:
            _check_span(line, source)
            lines[source.name][depth].append(line)
    return {
        name: _entry(name, [by_depth[depth] for depth in sorted(by_depth, reverse=True)])
        for name, by_depth in lines.items()
    }


def _check_columns(path: Path, rows: list[Row]) -> None:
    cure = f"the columns are video and any of {', '.join(COLUMNS)}"
    if not rows:
        raise UserError(f"{path} lists no videos; add some, or pass --video-table none.")
    values: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for title, text in row.extra.items():
            values[title] |= {text.lower()} - {""}
    for title, found in values.items():
        name = column_name(title)
        is_misspelt = get_close_matches(
            name, [each for each in COLUMNS if each not in rows[0].titles], 1, 0.75
        )
        gives_split = found <= set(SPLITS) and found != {"training"}  # which may be a kind of session
        if found and (is_misspelt or gives_split or re.search(MEANINGFUL, name)):
            raise UserError(f'{path}: the column "{title}" would be passed over; {cure}, so rename it.')
    if rows[0].titles.keys().isdisjoint(COLUMNS):
        raise UserError(f"{path} says nothing about its videos; {cure}.")


def _split(row: Row) -> str:
    if (text := row.cells["split"].lower()) not in SPLITS:
        raise row.error("split", f'found "{row.cells["split"]}"; write train, test or skip.')
    return SPLITS[text]


def _span(row: Row) -> tuple[float, float] | None:
    start_s, end_s = seconds(row, "start_s"), seconds(row, "end_s")
    if start_s is None and end_s is None:
        return None
    if end_s is not None and end_s <= (start_s or 0):
        raise row.error("end_s", f"{row.cells['end_s']} is not after the stretch's start; correct one.")
    return start_s or 0.0, END_S if end_s is None else end_s


def _check_span(line: _Line, source: Source) -> None:
    if not line.span or source.failure:
        return
    if source.pictures:
        raise UserError(f"{line.row.origin}: {source.name} holds pictures, which have no times; remove them.")
    for column, time_s in zip(("start_s", "end_s"), line.span, strict=True):
        text = line.row.cells[column]
        # A stretch may run on past the end, but mm:ss that Excel took for hh:mm would be misread in silence.
        by_excel = re.fullmatch(r"[0-9]+:[0-9]+:00", text) and time_s > source.duration_s + 60
        if by_excel or (column == "start_s" and time_s >= source.duration_s):
            cure = "Excel turns mm:ss into hours and minutes, so write seconds" if by_excel else "correct it"
            raise line.row.error(
                column,
                f"{text} is past the end of {source.name}, which lasts {source.duration_s:.1f} s; {cure}.",
            )


def _folders(sources: Sequence[Source]) -> dict[str, dict[str, list[Source]]]:
    """For each way of naming a folder, the folders that it fits, each with all the sources under it."""
    under: dict[PurePosixPath, list[Source]] = defaultdict(list)
    for source in sources:
        path = PurePosixPath(source.name)
        for folder in [path, *path.parents] if source.pictures else path.parents:
            under[folder].append(source)
    root = sources[0].path.parts[: len(sources[0].path.parts) - len(PurePosixPath(sources[0].name).parts)]
    named: dict[str, dict[str, list[Source]]] = defaultdict(dict)
    for folder, covered in under.items():
        parts = (*root, *folder.parts)
        for start in range(len(parts)):
            named[folded(str(PurePosixPath(*parts[start:])))][str(folder)] = covered
    for folder, covered in under.items():
        named[str(folder)] = {str(folder): covered}  # its exact path fits no other
    return named


def _covered(
    row: Row, lookup: Lookup, folders: dict[str, dict[str, list[Source]]]
) -> tuple[int, list[Source]]:
    """How deep the row's file or folder lies, and the sources that it stands for."""
    name = row.cells["video"]
    if not name:
        raise row.error("video", "it is empty; name the video or the folder on each of its rows.")
    if found := folders.get(name.rstrip("/\\")) or folders.get(folded(name)):
        (folder, covered), *others = found.items()
        if others:
            raise row.error("video", f'"{name}" fits both {folder} and {others[0][0]}; write the whole path.')
        return len(PurePosixPath(folder).parts), covered
    source, picture = lookup.find(name, row.origin)
    if picture is not None:
        raise row.error("video", f"{name} is one picture; name its folder, {source.name}.")
    return len(PurePosixPath(source.name).parts), [source]


def _entry(name: str, levels: list[list[_Line]]) -> VideoEntry:
    """`levels` holds the file's own rows, and then those of each folder above it."""
    # A skipped stretch is cut out, and says nothing of the rest of its video.
    cuts = [line.span for level in levels for line in level if line.span and line.split == "skip"]
    kept = [[line for line in level if not (line.span and line.split == "skip")] for level in levels]
    group, split = _deciding(name, levels, "group"), _deciding(name, kept, "split")
    listed = next((spans for level in kept if (spans := [line.span for line in level if line.span])), WHOLE)
    stretches = _without(_merged(listed), cuts)
    return VideoEntry(
        group=group.group if group else "",
        split="skip" if not stretches else split.split if split else "",
        stretches=stretches,
        origin=split.row.origin if split else "",
    )


def _deciding(name: str, levels: list[list[_Line]], column: str) -> _Line | None:
    for level in levels:
        stated = list({getattr(line, column): line for line in level if getattr(line, column)}.values())
        if len(stated) > 1:
            first, second = (line.row for line in stated[:2])
            raise second.error(
                column,
                f'{name} has "{second.cells[column]}" here, but "{first.cells[column]}" in {first.origin}; '
                f"give each video one {column}.",
            )
        if stated:
            return stated[0]
    return None


def _merged(spans: Iterable[tuple[float, float]]) -> Spans:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return tuple(merged)


def _without(spans: Spans, cuts: list[tuple[float, float]]) -> Spans:
    for cut_start, cut_end in cuts:
        sides = (((a, min(b, cut_start - TICK_S)), (max(a, cut_end + TICK_S), b)) for a, b in spans)
        spans = tuple((start, end) for pair in sides for start, end in pair if start < end)
    return spans
