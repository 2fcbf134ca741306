"""CSV as people and spreadsheets save it, and CSV that stays text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from models.errors import UserError

MAX_FILE_BYTES = 100_000_000
MAX_LINES_ABOVE_HEADER = 50
DELIMITERS = ",;\t|"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]  # by column name, stripped; "" where a column is absent
    origin: str  # the file and the line
    extra: dict[str, str] = field(default_factory=dict)  # the other columns, by their header as written
    titles: dict[str, str] = field(default_factory=dict)  # the header as written, of each column that is read
    delimiter: str = ","
    decimal_commas: bool = False  # whether any number in its file has one

    def error(self, column: str, problem: str) -> UserError:
        return UserError(f'{self.origin}, column "{self.titles.get(column, column)}": {problem}')


def read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path} is not a file; check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB; is it the right file?")
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f'{path} is a workbook; save its sheet as CSV (in Excel, "CSV UTF-8").')
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f'{path} is not UTF-8 text; save it as UTF-8 (in Excel, "CSV UTF-8").') from error


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    synonyms: Mapping[str, Sequence[str]] | None = None,
) -> list[Row]:
    """The rows under the first line that names the required columns, where "a|b" requires either.

    A synonym stands in for a name that is absent.
    """
    groups = [each.split("|") for each in required]
    names = {name: (name, *(synonyms or {}).get(name, ())) for name in chain(*groups, optional)}
    lines = io.StringIO(read_text(path)).readlines()
    start, delimiter = _find_header(
        path, lines, {each[0]: [*chain(*map(names.__getitem__, each))] for each in groups}
    )
    written = next(_records(path, lines[start : start + 1], start, delimiter, 1))[1]
    header = [column_name(cell) for cell in written]
    places = {}
    for name, choices in names.items():
        if found := next((each for each in choices if each in header), None):
            if header.count(found) > 1:
                raise UserError(f'{path}, line {start + 1}: two columns are called "{found}"; keep one.')
            places[name] = header.index(found)
    if missing := [each[0] for each in groups if places.keys().isdisjoint(each)]:
        raise UserError(
            f'{path}, line {start + 1}: "{missing[0]}" is no column of its own; check its quotes.'
        )
    titles = {name: written[place] for name, place in places.items()}
    others = _other_titles(written, set(places.values()))
    least = max(1, *(places.get(name, 0) for name in chain(*groups)))  # the delimiters in a whole row
    _check_no_rows_above(path, lines[:start], delimiter, places.get(groups[0][0], 0), least)
    rows = []
    for line, cells in _records(path, lines[start + 1 :], start + 1, delimiter, least):
        is_note = cells and cells[0].startswith("#") and not any(cells[1:])
        if (
            not any(cells)
            or is_note
            or (column_name(cells[0]) == header[0] and [*map(column_name, cells)] == header)
        ):
            continue
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} columns; "
                f'put quotes around any cell that holds "{delimiter}".'
            )
        cells = [*map(unguarded, cells), *[""] * (len(header) - len(cells))]
        read = {name: cells[places[name]] if name in places else "" for name in names}
        extra = {title: cells[place] for title, place in others.items() if written[place] or cells[place]}
        rows.append(Row(read, f"{path}, line {line}", extra, titles, delimiter))
    commas = any(re.fullmatch(r"[-0-9:.]+,[0-9]+", cell) for row in rows for cell in row.cells.values())
    return [replace(row, decimal_commas=commas) for row in rows]


def _other_titles(written: Sequence[str], read: set[int]) -> dict[str, int]:
    """A column with no title of its own goes by its place."""
    others: dict[str, int] = {}
    for place, title in enumerate(written):
        if place not in read:
            others[title if title and title not in others else f"{title or 'column'} {place + 1}"] = place
    return others


def _records(
    path: Path, lines: list[str], above: int, delimiter: str, least: int
) -> Iterator[tuple[int, list[str]]]:
    """A quoted cell may run over several lines. If those are whole rows, its quote is a stray one."""
    reader, done = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            if sum(line.count(delimiter) >= least for line in lines[done : reader.line_num]) > 1:
                raise csv.Error(
                    f'a quote (") opens a cell that swallows the rows down to line {above + reader.line_num}'
                )
            yield above + done + 1, [cell.strip() for cell in cells]
            done = reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{path}, line {above + done + 1}: {error}; close that quote, or remove it."
        ) from error


def _check_no_rows_above(path: Path, lines: list[str], delimiter: str, place: int, least: int) -> None:
    """Sorting a sheet can move its header down among the rows, which would then pass for titles."""
    for number, line in enumerate(lines):
        cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
        numbers = sum(bool(re.fullmatch(r"[0-9][0-9.,:]*", cell)) for cell in cells)
        is_whole = sum(map(bool, cells)) > least and not line.startswith("#")
        if is_whole and (numbers > 2 or re.search(r"\.[a-zA-Z]\w{1,3}$", cells[place])):
            raise UserError(
                f"{path}, line {number + 1}: this row is above the header; move the header to the top."
            )


def column_name(cell: str) -> str:
    return re.sub(r"[\s_()\[\]-]+", "_", cell.lower()).strip("_#")


def _find_header(path: Path, lines: list[str], required: Mapping[str, Sequence[str]]) -> tuple[int, str]:
    nearest, fewest_missing = 0, list(required)
    for number, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        for delimiter in DELIMITERS:
            names = {column_name(cell.strip().strip('"')) for cell in line.split(delimiter)}
            missing = [name for name, choices in required.items() if names.isdisjoint(choices)]
            if not missing:
                return number, delimiter
            if len(missing) < len(fewest_missing):
                nearest, fewest_missing = number, missing
    raise UserError(
        f'{path}, line {nearest + 1}: the header has no column "{fewest_missing[0]}"; '
        f"it must name {', '.join(required)}."
    )


def guarded(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(FORMULA_STARTS) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    plain = csv.writer(buffer, lineterminator="\n")
    # A spreadsheet set to semicolons would start a new cell, and so a formula, inside unquoted text.
    quoting = csv.writer(buffer, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        cells = [guarded(cell) if isinstance(cell, str) else cell for cell in row]
        risky = any(isinstance(cell, str) and re.search(r"[;\t]", cell) for cell in cells)
        (quoting if risky else plain).writerow(cells)
    return buffer.getvalue()
