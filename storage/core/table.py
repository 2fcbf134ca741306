"""CSV as people and spreadsheets save it, and CSV that stays text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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

    def error(self, column: str, problem: str) -> UserError:
        return UserError(f'{self.origin}, column "{column}": {problem}')


def read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path} is not a file; check the path.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES // 10**6} MB; is it the right file?")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f'{path} is not UTF-8 text; save it as UTF-8 (in Excel, "CSV UTF-8").') from error


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the first line that names the required columns."""
    lines = io.StringIO(read_text(path)).readlines()
    start, delimiter = _find_header(path, lines, required)
    records = _records(path, lines, start, delimiter)
    written = next(records)[1]
    header = [_column_name(cell) for cell in written]
    columns = [*required, *optional]
    if repeated := [name for name in columns if header.count(name) > 1]:
        raise UserError(f'{path}, line {start + 1}: two columns are called "{repeated[0]}"; keep one.')
    rows = []
    for line, cells in records:
        is_note = cells and cells[0].startswith("#") and not any(cells[1:])
        if not any(cells) or is_note or [_column_name(cell) for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise UserError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} columns; "
                f'put quotes around any cell that holds "{delimiter}".'
            )
        named = dict(zip(header, cells, strict=False))
        extra = {
            title: _unguarded(named.get(name, ""))
            for title, name in zip(written, header, strict=True)
            if title and name not in columns
        }
        read = {name: _unguarded(named.get(name, "")) for name in columns}
        rows.append(Row(read, f"{path}, line {line}", extra))
    return rows


def _records(path: Path, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield start + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise UserError(f"{path}, line {start + reader.line_num}: {error}; check its quotes.") from error


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_()\[\]-]+", "_", cell.lower()).strip("_#")


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str]:
    fewest_missing = list(required)
    for number, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        for delimiter in DELIMITERS:
            names = {_column_name(cell.strip().strip('"')) for cell in line.split(delimiter)}
            missing = [name for name in required if name not in names]
            if not missing:
                return number, delimiter
            fewest_missing = min(fewest_missing, missing, key=len)
    raise UserError(
        f'{path}, line 1: the header has no column "{fewest_missing[0]}"; it must name {", ".join(required)}.'
    )


def guarded(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(FORMULA_STARTS) else text


def _unguarded(text: str) -> str:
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
