"""The table of pictures and their action, object, scene and motivation, and motivations.txt beside it."""

import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from models.errors import UnreadableSource, UserError
from storage.core.hashing import sampled_id
from storage.core.table import Row, read_table, read_text
from storage.video.pictures import picture_size, read_picture

WORD_COLUMNS = ("action", "object", "scene", "motivation")
MOTIVATIONS_FILE = "motivations.txt"
UNKNOWN_CELLS = ("unknown", "?", "-", "n/a", "na", "nan", "null", "none")
MAX_WORD_CHARACTERS = 60
TEST_ONE_IN = 4


@dataclass(frozen=True)
class WhyRow:
    words: tuple[str, ...]  # in the order of WORD_COLUMNS; "" where unknown
    picture: Path | None
    picture_id: str  # by content; "" without a picture
    is_test: bool
    row: Row

    def pixels(self) -> np.ndarray:
        assert self.picture
        try:
            return read_picture(self.picture)
        except UnreadableSource as error:
            raise self.row.error("image", f"{error}.") from error


@dataclass(frozen=True)
class WhyTable:
    train: list[WhyRow]
    test: list[WhyRow]  # each with a picture and a motivation
    motivations: list[str]  # empty without a motivations.txt
    split: str  # in words


def read_why_table(path: Path) -> WhyTable:
    lines = read_table(path, ["image", *WORD_COLUMNS], ["split"])
    motivations = _read_motivations(path.with_name(MOTIVATIONS_FILE))
    has_split = any(line.cells["split"] for line in lines)
    rows = [_why_row(line, path.parent, motivations, has_split) for line in lines]
    train = [row for row in rows if not row.is_test]
    test = [row for row in rows if row.is_test and row.picture and row.words[3]]
    if not any(row.words[3] for row in train):
        raise UserError(f"{path} has no training row with a motivation; add some, with split set to train.")
    trained_on = {row.picture_id: row.row.origin for row in train}
    for row in test:
        if row.picture_id in trained_on:
            problem = f"this test picture also trains ({trained_on[row.picture_id]}); keep it in one split."
            raise row.row.error("image", problem)
    rule = "the split column" if has_split else f"holding out about one picture in {TEST_ONE_IN}"
    split = (
        f"by {rule}, {len(train)} rows train ({sum(bool(row.picture) for row in train)} with a picture) "
        f"and {len(test)} test"
    )
    if left_out := len(rows) - len(train) - len(test):
        split += f"; {left_out} test rows without a picture or a motivation are left out"
    return WhyTable(train, test, motivations, split + ".")


def _word(cell: str) -> str:
    word = " ".join(unicodedata.normalize("NFKC", cell).lower().split())
    return "" if word in UNKNOWN_CELLS else word


def _read_motivations(path: Path) -> list[str]:
    if not path.exists():
        return []
    words = [_word(line) for line in read_text(path).splitlines() if not line.startswith("#")]
    if not any(words):
        raise UserError(f"{path} is empty; write one motivation on each line, or delete it.")
    return list(dict.fromkeys(filter(None, words)))


def _why_row(row: Row, folder: Path, motivations: list[str], has_split: bool) -> WhyRow:
    words = tuple(_word(row.cells[column]) for column in WORD_COLUMNS)
    for column, word in zip(WORD_COLUMNS, words, strict=True):
        if len(word) > MAX_WORD_CHARACTERS:
            raise row.error(column, f"too long; write a phrase of at most {MAX_WORD_CHARACTERS} characters.")
        if any(unicodedata.category(character) == "Cc" for character in word):
            raise row.error(column, f"{word!r} holds a control character; remove it.")
    if motivations and words[3] and words[3] not in motivations:
        close = get_close_matches(words[3], motivations, n=1)
        cure = f'write "{close[0]}"' if close else "empty the cell"
        raise row.error(
            "motivation", f'"{words[3]}" is not in {folder / MOTIVATIONS_FILE}; add it there, or {cure}.'
        )
    split = _word(row.cells["split"])
    if split not in ("train", "test", ""):
        raise row.error("split", f'cannot read "{row.cells["split"]}"; write train or test.')
    picture = _picture(row, folder)
    picture_id = sampled_id(picture) if picture else ""
    # Going by content keeps a picture on its side when the table grows, and its copies with it.
    is_test = split == "test" if has_split else bool(picture) and int(picture_id, 16) % TEST_ONE_IN == 0
    return WhyRow(words, picture, picture_id, is_test, row)


def _picture(row: Row, folder: Path) -> Path | None:
    if not _word(row.cells["image"]):
        return None
    path = folder / row.cells["image"].replace("\\", "/")
    if not path.is_file():
        raise row.error(
            "image", f"{path} is not a file; give its path from the table's folder, or empty the cell."
        )
    try:
        picture_size(path)
    except UnreadableSource as error:
        raise row.error("image", f"{error}.") from error
    return path
