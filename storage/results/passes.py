"""Files of kind `passes`, and passes.csv."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from models.records import Pass, Provenance
from storage.core.h5 import create_h5, read_arrays, write_arrays
from storage.core.table import csv_text
from storage.labels.matching import box_cells
from storage.labels.raw import BY_MODEL, LABELLED_BY


def write_passes(path: Path, provenance: Provenance, passes: Sequence[Pass], looked_share: float) -> None:
    frames = [boxes for each in passes for boxes in each.players_xyxy]
    with create_h5(path, provenance) as file:
        file.attrs[LABELLED_BY] = BY_MODEL
        write_arrays(
            file,
            {
                "release_s": [each.release_s for each in passes],
                "confidence": [each.confidence for each in passes],
                "frame_offsets": np.cumsum([0, *(len(each.times_s) for each in passes)]),
                "time_s": [time_s for each in passes for time_s in each.times_s],
                "offsets": np.cumsum([0, *map(len, frames)]),
                "boxes_xyxy": np.concatenate([np.zeros((0, 4)), *frames], dtype=np.float32),
                "looked_share": looked_share,
            },
        )


def read_passes(path: Path) -> list[Pass]:
    table = read_arrays(path, "passes")
    frames = [table["boxes_xyxy"][start:stop] for start, stop in pairwise(table["offsets"])]
    rows = zip(
        table["release_s"].tolist(),
        table["confidence"].tolist(),
        pairwise(table["frame_offsets"]),
        strict=True,
    )
    return [
        Pass(release_s, confidence, table["time_s"][start:stop].tolist(), frames[start:stop])
        for release_s, confidence, (start, stop) in rows
    ]


def passes_csv(by_video: Mapping[str, Sequence[Pass]]) -> str:
    """Only the passes whose catcher was followed back have a label to give."""
    rows = [
        (
            video,
            each.times_s[0],
            *box_cells(each.players_xyxy[0][0]),
            each.release_s,
            round(each.confidence, 3),
            BY_MODEL,
        )
        for video, passes in by_video.items()
        for each in passes
        if each.times_s
    ]
    return csv_text([("video", "time_s", "x", "y", "w", "h", "release_s", "confidence", LABELLED_BY), *rows])
