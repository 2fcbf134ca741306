"""Which rows of the stages' files train the student."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.boxes import normalised
from models.errors import UserError
from models.split import Part, within
from storage.core.h5 import read_arrays
from storage.results.examples import Examples
from tasks.core.stage import Stage
from tasks.student.teacher import training_rows

KNOWN_WITHIN_S = 0.25  # of a frame with a known receiver, the teacher's guess is not wanted
MAX_REPEATS = 8


def training_examples(guessed: Sequence[Stage], known: Sequence[Stage], train: Part) -> Examples:
    """The teacher's maps, and those of known receivers, repeated until they are about half of all."""
    known_s = {maps.source_name: _table(maps)["time_s"] for maps in known if not maps.failure()}
    teaches = training_rows((maps.requires()["poses"] for maps in guessed), train)
    files: list[tuple[Path, Path]] = []
    examples: dict[bool, list[tuple[tuple[int, int], np.ndarray]]] = {False: [], True: []}
    for is_known, maps in [(False, each) for each in guessed] + [(True, each) for each in known]:
        if maps.failure():
            continue
        table, name = _table(maps), maps.source_name
        wanted = (table["peaks"] > 0) & within(train[name], table["time_s"])
        if not is_known:
            spans = tuple((at - KNOWN_WITHIN_S, at + KNOWN_WITHIN_S) for at in sorted(known_s.get(name, ())))
            wanted &= teaches[name] & ~within(spans, table["time_s"])
        boxes = _unit_boxes(maps if is_known else maps.requires()["poses"])
        examples[is_known] += [((len(files), row), boxes[row]) for row in np.flatnonzero(wanted).tolist()]
        frames = maps.requires()["frames"] if is_known else maps.requires()["poses"].requires()
        files.append((frames.path, maps.path))
    repeats = min(max(round(len(examples[False]) / max(len(examples[True]), 1)), 1), MAX_REPEATS)
    if not (chosen := examples[False] + examples[True] * repeats):
        raise UserError(
            "Nobody faces the camera in any training frame; add footage, or pass --pose-prior false."
        )
    return Examples(
        files, np.array([place for place, _ in chosen]), [boxes for _, boxes in chosen], len(examples[True])
    )


def _table(maps: Stage) -> dict[str, np.ndarray]:
    return read_arrays(maps.path, "pseudo_gt", "time_s", "peaks")


def _unit_boxes(stage: Stage) -> list[np.ndarray]:
    table = read_arrays(stage.path, "", "boxes_xyxy", "offsets", "source_size")
    frames = np.split(table["boxes_xyxy"], table["offsets"][1:])
    return [normalised(boxes, size) for boxes, size in zip(frames, table["source_size"], strict=False)]
