"""The stages' files as flat records. Boxes are x, y, w, h in the source's pixels, as in the CSV files."""

from pathlib import Path
from typing import Any

import numpy as np

from models.evaluation.records import NO_BOX
from storage.core.h5 import read_arrays
from storage.results.frames import read_frames
from storage.results.maps import read_maps
from storage.results.passes import read_passes
from storage.results.poses import read_poses
from storage.results.scores import xywh

Record = dict[str, Any]


def _box(box_xyxy: np.ndarray) -> Record:
    return dict(zip("xywh", xywh(box_xyxy), strict=True))


def _place(video: str, time_s: float) -> Record:
    """Rounded alike everywhere, so that tables join on it."""
    return {"video": video, "time_s": round(float(time_s), 6)}


def frame_record(video: str, path: Path, row: int) -> Record:
    (frame,) = read_frames(path, [row])
    width, height = frame.source_size
    about = {"picture": frame.name, "width": width, "height": height, "pixels": frame.pixels}
    return _place(video, frame.time_s) | about


def pose_records(video: str, path: Path) -> list[Record]:
    return [
        _place(video, frame.time_s)
        | _box(frame.people.boxes_xyxy[person])
        | {
            "score": float(frame.people.scores[person]),
            "facing": float(frame.people.facing[person]),
            "keypoints": frame.people.keypoints[person],
        }
        for frame in read_poses(path)
        for person in range(len(frame.people))
    ]


def track_records(video: str, path: Path) -> list[Record]:
    from storage.results.tracks import stream_tracks

    return [
        _place(video, frame.time_s)
        | _box(box)
        | {"score": float(score), "track": int(track), "kit": int(kit)}
        for frame in stream_tracks(path)
        for box, score, track, kit in zip(frame.boxes_xyxy, frame.scores, frame.track, frame.kit, strict=True)
    ]


def map_times(path: Path) -> np.ndarray:
    return read_arrays(path, "", "time_s")["time_s"]


def map_record(video: str, path: Path, row: int) -> Record:
    return _place(video, map_times(path)[row]) | {"map": read_maps(path, [row])[0]}


def pass_records(video: str, path: Path) -> list[Record]:
    """The time and the box are NaN where the receiver could not be followed back."""
    return [
        _place(video, each.times_s[0] if each.times_s else np.nan)
        | _box(each.players_xyxy[0][0] if each.times_s else NO_BOX)
        | {"release_s": each.release_s, "confidence": each.confidence}
        for each in read_passes(path)
    ]
