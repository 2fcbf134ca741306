"""Files of kind `scores`: the summary that becomes scores.json, and a row for each held-out frame."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from models.evaluation.records import (
    BASELINES,
    NO_BOX,
    NOT_DETECTED,
    OTHER_PLAYER,
    STUDENT,
    TEACHER,
    FrameScore,
    Pick,
    in_order,
)
from models.records import Provenance
from storage.core.h5 import create_h5, open_h5, read_arrays, write_arrays
from storage.core.table import csv_text

FRAME_COLUMNS = ("video", "row", "time_s", "picture", "answer_xyxy", "players", "chance", "detected")
# The dataset, of a row for each frame and a column for each method, that holds each field of a Pick.
PICK_COLUMNS = {
    "player": "picks",
    "box_xyxy": "picks_xyxy",
    "probability": "probability",
    "right": "right",
    "top2": "top2",
    "cause": "cause",
}
CSV_COLUMNS = (
    *("video", "time_s", "method", "x", "y", "w", "h", "probability", "right", "top2", "cause", "players"),
    *("answer_x", "answer_y", "answer_w", "answer_h", "answer_by", "picture"),
)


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


def write_frame_scores(
    path: Path, provenance: Provenance, summary: dict[str, Any], frames: Sequence[FrameScore]
) -> None:
    columns = {name: [getattr(each, name) for each in frames] for name in FRAME_COLUMNS}
    for field, name in PICK_COLUMNS.items():
        columns[name] = [[getattr(pick, field) for pick in each.picks.values()] for each in frames]
    columns["methods"] = list(frames[0].picks) if frames else []
    columns["peak_inside"] = [list(each.peak_inside.values()) for each in frames]
    columns["confidence"] = [each.picks[STUDENT].probability for each in frames]
    write_scores(path, provenance, summary, columns)


def read_frame_scores(path: Path) -> list[FrameScore]:
    table = read_arrays(path, "")
    if not len(table["video"]):
        return []
    if "cause" not in table:
        table = _not_in_first_release(table) | table
    columns = {name: list(each) if name.endswith("xyxy") else each.tolist() for name, each in table.items()}
    return [
        FrameScore(
            **{name: columns[name][row] for name in FRAME_COLUMNS},
            picks={
                method: Pick(**{field: columns[name][row][column] for field, name in PICK_COLUMNS.items()})
                for column, method in enumerate(columns["methods"])
            },
            peak_inside=dict(zip(columns["methods"], peaks, strict=False)),
        )
        for row, peaks in enumerate(columns["peak_inside"])
    ]


def _not_in_first_release(table: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What such a file does not say is NaN."""
    unknown = np.full(table["picks"].shape, np.nan)
    return {
        "methods": np.array([STUDENT, TEACHER, *BASELINES]),
        "picture": np.full(len(unknown), ""),
        "players": unknown[:, 0],
        "chance": unknown[:, 0],
        "picks_xyxy": np.tile(NO_BOX, (*unknown.shape, 1)),
        "probability": np.column_stack([table["confidence"], unknown[:, 1:]]),
        "top2": unknown,
        "cause": np.where(
            table["right"], "", np.where(table["detected"], OTHER_PLAYER, NOT_DETECTED)[:, None]
        ),
    }


def score_records(path: Path) -> Iterator[dict[str, Any]]:
    """The rows of scores.csv: one for each scored frame and method. True is 1, and an unknown number NaN."""
    summary = read_summary(path)
    answer_by = "label" if summary["measure"] == "accuracy" else "teacher"
    for frame in read_frame_scores(path):
        for method in in_order(summary["methods"]):
            pick = frame.picks[method]
            cells = (
                *(frame.video, round(frame.time_s, 6), method, *xywh(pick.box_xyxy)),
                *(round(pick.probability, 6), +pick.right, +pick.top2, pick.cause, frame.players),
                *(*xywh(frame.answer_xyxy), answer_by, frame.picture),
            )
            yield dict(zip(CSV_COLUMNS, cells, strict=True))


def xywh(box_xyxy: np.ndarray) -> list[float]:
    x1, y1, x2, y2 = box_xyxy.tolist()
    return [round(each, 1) for each in (x1, y1, x2 - x1, y2 - y1)]


def scores_csv(path: Path) -> bytes:
    rows = (
        ["" if isinstance(cell, float) and math.isnan(cell) else cell for cell in record.values()]
        for record in score_records(path)
    )
    return csv_text([CSV_COLUMNS, *rows]).encode()
