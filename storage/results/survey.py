"""Files of kind `signatures`, one for each source, and of kind `survey`, which sums them up for the split."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.records import Provenance, Signatures, Spans, Survey
from storage.core.h5 import create_h5, read_arrays, write_arrays


def write_signatures(path: Path, provenance: Provenance, signatures: Signatures, people: Spans) -> None:
    with create_h5(path, provenance) as file:
        write_arrays(file, {**vars(signatures), "people_s": np.reshape(people, (-1, 2))})


def read_signatures(
    paths: Mapping[str, Path], scratch: Path
) -> tuple[dict[str, Signatures], dict[str, Spans]]:
    """Each source's signatures, and when it shows people.

    Thumbnails are most of the bytes and few are looked at, so they are mapped from a temporary file.
    """
    signatures, people, places = {}, {}, {}
    with tempfile.TemporaryFile(dir=scratch) as file:
        for name, path in paths.items():
            arrays = read_arrays(path, "signatures")
            people[name] = _spans(arrays.pop("people_s"))
            thumbnails = arrays.pop("thumbnails")
            places[name] = slice(file.tell(), file.tell() + thumbnails.size), thumbnails.shape
            file.write(thumbnails.tobytes())
            signatures[name] = Signatures(thumbnails=np.empty(0), **arrays)
        file.flush()
        mapped = np.memmap(file, np.uint8, "r") if paths else np.empty(0)
    for name, (place, shape) in places.items():
        signatures[name] = replace(signatures[name], thumbnails=np.asarray(mapped[place]).reshape(shape))
    return signatures, people


def write_survey(path: Path, provenance: Provenance, survey: Survey) -> None:
    index = {name: row for row, name in enumerate(survey.people)}
    arrays = {
        "sources": np.array(list(survey.people), str),
        "offsets": np.cumsum([0, *map(len, survey.people.values())]),
        "people_s": np.reshape([span for spans in survey.people.values() for span in spans], (-1, 2)),
        "copies": np.array([[index[name] for name in pair] for pair in survey.copies], int).reshape(-1, 2),
    }
    with create_h5(path, provenance) as file:
        write_arrays(file, arrays)


def read_survey(path: Path) -> Survey:
    table = read_arrays(path, "survey")
    names, offsets, spans = table["sources"].tolist(), table["offsets"].tolist(), _spans(table["people_s"])
    return Survey(
        copies=tuple((names[first], names[second]) for first, second in table["copies"].tolist()),
        people={name: spans[offsets[row] : offsets[row + 1]] for row, name in enumerate(names)},
    )


def _spans(rows: np.ndarray) -> Spans:
    return tuple((start, end) for start, end in rows.tolist())
