"""Files of kind `poses`: one flat table of people, with an offset for each frame."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from models.records import People, PosedFrame, Provenance
from storage.core.h5 import create_h5, read_arrays, write_arrays

COLUMNS = ("boxes_xyxy", "scores", "keypoints", "facing")


def write_poses(path: Path, provenance: Provenance, posed: Iterable[PosedFrame]) -> None:
    frames = list(posed)
    everyone = [People.nobody(), *(frame.people for frame in frames)]
    columns = {
        name: np.concatenate([getattr(p, name) for p in everyone], dtype=np.float32) for name in COLUMNS
    }
    with create_h5(path, provenance) as file:
        write_arrays(file, columns)
        write_arrays(
            file,
            {
                "time_s": [frame.time_s for frame in frames],
                "offsets": np.cumsum([len(people) for people in everyone]),
                "source_size": [frame.source_size for frame in frames],
                "processed": np.array([frame.processed for frame in frames], np.uint8),
            },
        )
        if frames and frames[0].name:
            write_arrays(file, {"names": [frame.name for frame in frames]})
        if frames and frames[0].in_play is not None:
            write_arrays(file, {"in_play": np.array([frame.in_play for frame in frames], np.uint8)})
        balls = [frame.balls for frame in frames if frame.balls is not None]
        if balls and len(balls) == len(frames):
            write_arrays(
                file, {"balls": np.concatenate(balls), "ball_offsets": np.cumsum([0, *map(len, balls)])}
            )


def read_poses(path: Path) -> list[PosedFrame]:
    table = read_arrays(path, "poses")
    everyone, offsets = People(*(table[name] for name in COLUMNS)), table["offsets"].tolist()
    names = table.get("names", [""] * len(offsets))
    balls = np.split(table["balls"], table["ball_offsets"][1:]) if "balls" in table else [None] * len(offsets)
    in_play = table["in_play"].astype(bool).tolist() if "in_play" in table else [None] * len(offsets)
    return [
        PosedFrame(
            time_s,
            everyone[offsets[row] : offsets[row + 1]],
            (width, height),
            names[row],
            bool(processed),
            balls[row],
            in_play[row],
        )
        for row, (time_s, (width, height), processed) in enumerate(
            zip(table["time_s"].tolist(), table["source_size"].tolist(), table["processed"], strict=True)
        )
    ]
