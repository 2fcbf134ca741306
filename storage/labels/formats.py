"""Reads receivers' boxes from CSV, CVAT XML, COCO JSON or a ZIP of those, as they stand in the file."""

import zipfile
import zlib
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import ParseError

from models.errors import UserError
from storage.core.table import MAX_FILE_BYTES, read_text
from storage.labels.coco import coco_labels
from storage.labels.cvat import cvat_labels
from storage.labels.fields import with_fields
from storage.labels.raw import RawLabel
from storage.labels.spreadsheet import csv_labels

EXPORTS = {".xml": cvat_labels, ".json": coco_labels}


def read_raw_labels(path: Path, may_be_empty: bool = False) -> list[RawLabel]:
    suffix = path.suffix.lower()
    if suffix == ".zip" and path.is_file():
        labels = [each for name, text in _unzipped(path) for each in _export_labels(text, f"{path}/{name}")]
    else:
        labels = _export_labels(read_text(path), str(path)) if suffix in EXPORTS else csv_labels(path)
    labels = with_fields(labels, str(path))
    if not labels and not may_be_empty:
        raise UserError(f"{path} holds no labels of a receiver; add some, or pass --labels none.")
    return labels


def _export_labels(text: str, origin: str) -> list[RawLabel]:
    try:
        return EXPORTS[PurePosixPath(origin).suffix.lower()](text, origin)
    except (
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
        ParseError,
    ) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{origin} is not CVAT XML or COCO JSON ({problem}); export it as one of them."
        ) from error


def _unzipped(path: Path) -> list[tuple[str, str]]:
    """The name and text of each file of annotations. Pictures beside them are not unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = {each: PurePosixPath(each.filename) for each in archive.infolist()}
            members = [
                each for each, name in names.items() if name.suffix.lower() in EXPORTS and name.name[0] != "."
            ]
            if not members:
                raise UserError(f"{path} holds no .xml or .json file; export CVAT XML or COCO JSON.")
            if sum(each.file_size for each in members) > MAX_FILE_BYTES:
                raise UserError(
                    f"{path} unpacks to over the limit of {MAX_FILE_BYTES // 10**6} MB of labels."
                )
            texts = []
            for each in members:
                with archive.open(each) as file:
                    texts.append((each.filename, file.read(each.file_size).decode("utf-8-sig")))
            return texts
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise UserError(f"{path} cannot be unpacked ({error}); export it again.") from error
