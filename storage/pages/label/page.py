"""What the labelling page is given: each video or folder of pictures, and the labels to start from."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from models.errors import UnreadableSource, UserError
from models.records import Pass, PosedFrame, Size, Source
from storage.core.hashing import digest
from storage.labels.formats import read_raw_labels
from storage.labels.lookup import Lookup
from storage.labels.matching import matched
from storage.labels.raw import RawLabel
from storage.pages import write_page
from storage.pages.label.media import copy_path, read_playback, showable_picture
from storage.video.pictures import picture_size
from storage.video.sources import picture_path

PAGE = "label.html"
CACHE = "cache"

Reel = dict[str, Any]  # one source, as the page's scripts take it
Row = dict[str, Any]  # one line of labels.csv


@dataclass(frozen=True)
class Hints:
    """What the work folder's models have found in one source."""

    posed: Sequence[PosedFrame] = ()
    tracked: Sequence[tuple[float, np.ndarray, np.ndarray]] = ()  # time_s, (N,) tracks, (N, 4) boxes
    passes: Sequence[Pass] = ()
    near_misses: Sequence[Pass] = ()


def reel(source: Source, hints: Hints, out: Path) -> Reel:
    """A video has no `url` while its copy is still to be made."""
    if source.failure:
        raise UnreadableSource(source.failure)
    shared = {
        "name": source.name,
        "detections": [
            [frame.time_s, _boxes(frame.people.boxes_xyxy, frame.source_size)]
            for frame in hints.posed
            if len(frame.people)
        ],
        # In whole pixels: there are many of these.
        "tracks": [
            [time_s, np.column_stack([tracks, np.round(_boxes(boxes, source.size))]).astype(int).tolist()]
            for time_s, tracks, boxes in hints.tracked
            if len(tracks)
        ],
        "passes": [
            {
                "release_s": each.release_s,
                "time_s": each.times_s[0] if each.times_s else None,
                "boxes": _boxes(each.players_xyxy[0], source.size) if each.times_s else [],
                "near_miss": near_miss,
            }
            for near_miss, passes in ((False, hints.passes), (True, hints.near_misses))
            for each in passes
        ],
    }
    if source.pictures:
        return shared | {"pictures": [_picture(source, index, out) for index in range(len(source.pictures))]}
    playback = read_playback(source, out / CACHE)
    played = source.path if playback.route == "original" else copy_path(source, out / CACHE)
    return shared | {
        "size": source.size,
        "url": _url(played, out) if played.exists() else None,
        "gaps": playback.gaps,
        "tick_s": playback.tick_s,
        "offset_s": playback.offset_s,
    }


def _picture(source: Source, index: int, out: Path) -> dict[str, Any]:
    """One that cannot be read keeps its place, where the page says so."""
    path = picture_path(source, index)
    try:
        size, url = picture_size(path), _url(showable_picture(path, out / CACHE), out)
    except UnreadableSource:
        size, url = (16, 9), ""
    return {"name": source.pictures[index], "size": size, "url": url}


def _boxes(boxes_xyxy: np.ndarray, size: Size) -> list[list[float]]:
    """Inside the frame, as a label is when it is read back."""
    return boxes_xyxy.astype(float).clip(0, np.tile(size, 2)).round(1).tolist()


def _url(path: Path, out: Path) -> str:
    """Relative, so that the page moves with the footage."""
    try:
        return "./" + quote(os.fsencode(Path(os.path.relpath(path.resolve(), out)).as_posix()))
    except ValueError:  # another drive of Windows
        return path.resolve().as_uri()


def starting_rows(path: Path, sources: Sequence[Source]) -> list[Row]:
    """Every label in the file. One whose footage is absent or unreadable is kept as it was written."""
    lookup = Lookup(sources)
    return [_starting_row(raw, lookup) for raw in read_raw_labels(path, may_be_empty=True)]


def _starting_row(raw: RawLabel, lookup: Lookup) -> Row:
    needs_video = raw.frame_number is not None and raw.time_s is None  # to turn its number into a time
    if lookup.lacks(raw) and not needs_video:
        return _row(raw.name, raw.time_s, raw.box_xyxy, raw)
    source, picture = lookup.find_label(raw)
    try:
        if source.failure:
            raise UnreadableSource(source.failure)
        label = matched(raw, source, picture)
    except UnreadableSource as error:
        if needs_video and picture is None:
            raise UserError(f"{raw.origin}: {source.name}: {error}.") from error
        return _row(raw.name, raw.time_s, raw.box_xyxy, raw)
    if picture is None:
        return _row(source.name, label.time_s, label.box_xyxy, raw)
    return _row(source.pictures[picture], None, label.box_xyxy, raw)


def _row(name: str, time_s: float | None, box_xyxy: Sequence[float], raw: RawLabel) -> Row:
    return {
        "video": name,
        "time_s": time_s,
        "box": list(box_xyxy),
        "split": raw.split,
        "release_s": raw.release_s,
        "labelled_by": raw.labelled_by,
        "extra": list(raw.extra.items()),  # as pairs, which keep their order
    }


def write_label_page(
    out: Path, videos: Path, reels: Sequence[Reel], labels: Path | None, rows: Sequence[Row], lead_s: float
) -> None:
    """`rows` are those of the file `labels`."""
    if not reels:
        raise UserError(f"Nothing in {videos} can be read; mend the files named above.")
    data = {
        # Chromium gives all local files one storage, so each page needs a key of its own.
        "key": "egopass-label-" + digest([str(videos.resolve()), str(out)]),
        "file": labels.name if labels else None,
        "rows": rows,
        "reels": reels,
        "lead_s": lead_s,
    }
    write_page(out / PAGE, "label/label.html", data=data)
