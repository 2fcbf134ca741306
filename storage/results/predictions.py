"""The folder that `egopass predict` fills. A run adds to it, and replaces only what is its own."""

import csv
import logging
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from pathlib import Path, PurePosixPath

from models.errors import UserError
from models.records import Prediction, Source
from storage.core.atomic import atomic_path
from storage.core.provenance import read_provenance
from storage.core.table import csv_text, unguarded
from storage.video.sources import find_sources

log = logging.getLogger("egopass")

TABLE = "predictions.csv"
FIRST_COLUMNS = ["video", "time_s", "x", "y", "w", "h", "probability", "chosen"]  # all of the first release's
COLUMNS = [*FIRST_COLUMNS, "track", "in_play"]
WHY = "why"
NOT_JUDGED = {"track": "-1", "in_play": "1"}  # for the rows of the first release
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?(e-?[0-9]+)?")


def gather(paths: Sequence[Path]) -> list[Source]:
    """Each is named by its path under the folder that was given, or by more where that is not enough."""
    notes: list[str] = []
    found = [(path, source) for path in dict.fromkeys(paths) for source in find_sources(path, notes=notes)]
    for note in notes:
        log.warning("%s", note)
    names = Counter(name for _, source in found for name in source.pictures or [source.name])
    if max(names.values()) == 1:
        return [source for _, source in found]
    bases = [(path if path.is_dir() else path.parent).resolve() for path, _ in found]
    prefixes = [base.relative_to(os.path.commonpath(bases)) for base in bases]
    renamed = [
        replace(
            source,
            name=(prefix / source.name).as_posix(),
            pictures=tuple((prefix / each).as_posix() for each in source.pictures),
        )
        for prefix, (_, source) in zip(prefixes, found, strict=True)
    ]
    return list({(source.name, source.pictures): source for source in renamed}.values())


def stems(sources: Sequence[Source]) -> list[str]:
    """Each source's files are named after it, with their suffixes only where two would collide."""
    names = [source.pictures[0] if len(source.pictures) == 1 else source.name for source in sources]
    names = ["pictures" if name == "." else name for name in names]
    short = [str(PurePosixPath(name).with_suffix("")) for name in names]
    return short if len(set(short)) == len(short) else names


def check_room(maps: Path, overlay: Path, source: Source) -> None:
    """A source's files may be replaced only by a new prediction of the same source."""
    earlier = read_provenance(maps) if maps.exists() else None
    is_same = earlier and (earlier.source, earlier.settings.get("video")) == (source.name, source.content_id)
    if not is_same and (taken := [path for path in (maps, overlay) if path.exists()]):
        raise UserError(
            f"{taken[0]} is not from this {source.name}, and would be lost; choose another --out."
        )


def prediction_rows(name: str, prediction: Prediction) -> list[list[object]]:
    """One for each candidate, in the order of COLUMNS."""
    frame = prediction.frame
    return [
        [
            frame.name or name,
            frame.time_s,
            *(round(value, 1) for value in (x1, y1, x2 - x1, y2 - y1)),
            round(float(prediction.probabilities[index]), 6),
            int(index == prediction.chosen),
            -1 if prediction.track is None else int(prediction.track[index]),
            int(prediction.in_play),
        ]
        for index, (x1, y1, x2, y2) in enumerate(frame.people.boxes_xyxy.tolist())
    ]


class Table:
    """predictions.csv. A source's new rows take the place of its earlier ones."""

    def __init__(self, out: Path, with_why: bool) -> None:
        self._path = out / TABLE
        header = next(self._stored(), COLUMNS)
        if header[: len(FIRST_COLUMNS)] != FIRST_COLUMNS or not set(header) <= {*COLUMNS, WHY}:
            raise UserError(
                f"{self._path} is not a table that egopass wrote, and would be lost; choose another --out."
            )
        self._columns = [*COLUMNS, WHY] if with_why or WHY in header else COLUMNS
        self._new, self._done = tempfile.TemporaryFile("w+", encoding="utf-8", newline=""), set[str]()  # noqa: SIM115

    def _stored(self) -> Iterator[list[str]]:
        if self._path.exists():
            with self._path.open(encoding="utf-8", errors="replace", newline="") as file:
                yield from csv.reader(file)

    @contextmanager
    def adding(self, source: Source) -> Iterator[Callable[[Sequence[object]], None]]:
        """Gives a function that takes a row. The rows are kept if the block ends without an error."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as new:

            def add(row: Sequence[object]) -> None:
                new.write(csv_text([[*row, ""][: len(self._columns)]]))

            yield add
            new.seek(0)
            shutil.copyfileobj(new, self._new)
            self._done.update(source.pictures or [source.name])

    def save(self) -> None:
        """The earlier rows of other sources stay in front."""
        stored = self._stored()
        header = next(stored, [])
        with atomic_path(self._path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            file.write(csv_text([self._columns]))
            for row in stored:
                cells = NOT_JUDGED | dict(zip(header, row, strict=False))
                if row and unguarded(cells["video"]) not in self._done:
                    file.write(csv_text([[_value(name, cells.get(name, "")) for name in self._columns]]))
            self._new.seek(0)
            shutil.copyfileobj(self._new, file)


def _value(column: str, text: str) -> object:
    return Decimal(text) if column not in ("video", WHY) and NUMBER.fullmatch(text) else unguarded(text)
