"""What the labelling page is given: each video or folder of pictures, and the labels to start from."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from models.errors import UnreadableSource, UserError
from models.records import Pass, PosedFrame, Source
from storage.core.hashing import digest
from storage.labels.formats import RawLabel, read_raw_labels
from storage.labels.matching import Lookup, matched
from storage.pages import write_page
from storage.pages.label.media import copy_path, read_playback, showable_picture
from storage.video.pictures import picture_size
from storage.video.sources import picture_path

PAGE = "label.html"
CACHE = "cache"

Reel = dict[str, Any]  # one source, as the page's scripts take it
Row = dict[str, Any]  # one line of labels.csv


def reel(source: Source, posed: Sequence[PosedFrame], passes: Sequence[Pass], out: Path) -> Reel:
    """A video has no `url` while its copy is still to be made."""
    if source.failure:
        raise UnreadableSource(source.failure)
    detections = [
        [frame.time_s, frame.people.boxes_xyxy.astype(float).round(1).tolist()]
        for frame in posed
        if len(frame.people)
    ]
    found = [
        {
            "release_s": each.release_s,
            "time_s": each.times_s[0] if each.times_s else None,
            "boxes": each.players_xyxy[0].astype(float).round(1).tolist() if each.times_s else [],
        }
        for each in passes
    ]
    shared = {"name": source.name, "detections": detections, "passes": found}
    if source.pictures:
        paths = [picture_path(source, index) for index in range(len(source.pictures))]
        pictures = [
            {"name": name, "size": picture_size(path), "url": _url(showable_picture(path, out / CACHE), out)}
            for name, path in zip(source.pictures, paths, strict=True)
        ]
        return shared | {"pictures": pictures}
    playback = read_playback(source, out / CACHE)
    played = source.path if playback.route == "original" else copy_path(source, out / CACHE)
    return shared | {
        "size": source.size,
        "url": _url(played, out) if played.exists() else None,
        "gaps": playback.gaps,
        "tick_s": playback.tick_s,
        "lead_s": playback.lead_s,
    }


def _url(path: Path, out: Path) -> str:
    """Relative, so that the page moves with the footage."""
    try:
        return "./" + quote(os.fsencode(Path(os.path.relpath(path.resolve(), out)).as_posix()))
    except ValueError:  # another drive of Windows
        return path.resolve().as_uri()


def starting_rows(path: Path, sources: Sequence[Source]) -> list[Row]:
    """Every label in the file. One whose footage is absent or unreadable is kept as it was written."""
    lookup, rows = Lookup(sources), []
    for raw in read_raw_labels(path):
        try:
            source, picture = lookup.find(raw.name, raw.origin)
        except UserError:
            if raw.frame_number is not None:
                raise
            rows.append(_row(raw.name, raw.time_s, raw.box_xyxy, raw))
            continue
        if source.failure and raw.frame_number is not None:
            raise UserError(f"{raw.origin}: {source.name}: {source.failure}.")
        if source.failure:
            rows.append(_row(raw.name, raw.time_s, raw.box_xyxy, raw))
        elif picture is None:
            label = matched(raw, source, None)
            rows.append(_row(source.name, label.time_s, label.box_xyxy, raw))
        else:
            rows.append(_row(source.pictures[picture], None, matched(raw, source, picture).box_xyxy, raw))
    return rows


def _row(name: str, time_s: float | None, box_xyxy: Sequence[float], raw: RawLabel) -> Row:
    return {"video": name, "time_s": time_s, "box": list(box_xyxy), "split": raw.split}


def write_label_page(out: Path, videos: Path, reels: Sequence[Reel], rows: Sequence[Row]) -> None:
    if not reels:
        raise UserError(f"Nothing in {videos} can be read; mend the files named above.")
    data = {
        # Browsers give all local files one storage, so each page needs a key of its own.
        "key": "egopass-label-" + digest([str(videos.resolve()), str(out)]),
        "start_id": digest(rows),
        "rows": rows,
        "reels": reels,
    }
    write_page(out / PAGE, "label/label.html", data=data)
