"""Files of kind `scores`: the summary that becomes scores.json, and a row for each held-out frame."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from models.records import Provenance
from storage.core.h5 import create_h5, open_h5, write_arrays


def write_scores(
    path: Path, provenance: Provenance, summary: dict[str, Any], rows: Mapping[str, ArrayLike]
) -> None:
    with create_h5(path, provenance) as file:
        file.attrs["summary"] = json.dumps(summary)
        write_arrays(file, rows)


def read_summary(path: Path) -> dict[str, Any]:
    with open_h5(path) as file:
        return json.loads(file.attrs["summary"])


def scores_json(path: Path) -> bytes:
    return (json.dumps(read_summary(path), indent=2, ensure_ascii=False) + "\n").encode()
