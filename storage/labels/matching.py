"""Matches labels to the footage, and finds their mistakes before any slow work starts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from models.errors import UnreadableSource, UserError
from models.records import Label, Size, Source
from storage.core.table import csv_text
from storage.labels.formats import read_raw_labels
from storage.labels.lookup import Lookup
from storage.labels.raw import RawLabel
from storage.video.decoding import Video
from storage.video.header import stored_size
from storage.video.pictures import picture_size
from storage.video.sources import picture_path
from storage.video.timeline import Timeline

MIN_SHARE_INSIDE = 0.5  # tools let a box hang over the edge; more than this is a mistake


def read_labels(path: Path, sources: Sequence[Source], notes: list[str] | None = None) -> list[Label]:
    """The labels, by source and time. Those of an unreadable source keep only its name and their split.

    `notes` gains a line that counts them.
    """
    lookup = Lookup(sources)
    labels = []
    unread: dict[str, Label] = {}
    for raw in (written := read_raw_labels(path)):
        source, picture = lookup.find_label(raw)
        if source.failure:
            unread.setdefault(source.name, Label(source.name, 0.0, (0, 0, 0, 0), raw.split, raw.origin))
            continue
        try:
            label = matched(raw, source, picture)
        except UnreadableSource as error:
            if picture is None:
                raise UserError(f"{raw.origin}: {source.name}: {error}.") from error
            # ExtractFrames names the picture, and leaves its label out.
            label = Label(source.name, float(picture), raw.box_xyxy, raw.split, raw.origin)
        labels.append(label)
    order = {source.name: (index, source) for index, source in enumerate(sources)}
    kept: list[Label] = []
    for label in sorted(
        [*labels, *unread.values()], key=lambda label: (order[label.source][0], label.time_s)
    ):
        if kept and _same_frame(kept[-1], label, order[label.source][1]):
            kept[-1] = _merged(kept[-1], label)
        else:
            kept.append(label)
    if notes is not None:
        parts = {
            "repeated": len(labels) + len(unread) - len(kept),
            "of unreadable videos": len(written) - len(labels),
        }
        left_out = "".join(f"; {count} {what}" for what, count in parts.items() if count)
        notes.append(f"Labels: {len(written)} read from {path.name}{left_out}.")
    return kept


def _merged(first: Label, again: Label) -> Label:
    """A label that is given twice keeps all that either row says."""
    if first.box_xyxy != again.box_xyxy:
        raise UserError(f"{again.origin} labels the same frame as {first.origin}; keep one receiver a frame.")
    if len({first.split, again.split} - {""}) > 1 or len({first.release_s, again.release_s} - {None}) > 1:
        raise UserError(f"{again.origin} repeats {first.origin} with another split or release_s; keep one.")
    return replace(
        first,
        split=first.split or again.split,
        release_s=again.release_s if first.release_s is None else first.release_s,
        labelled_by=first.labelled_by or again.labelled_by,
    )


def _same_frame(earlier: Label, later: Label, source: Source) -> bool:
    """Only labels under a second apart are worth reading the video for."""
    if earlier.source != later.source or later.time_s - earlier.time_s >= 1:
        return False
    if earlier.time_s == later.time_s:
        return True
    try:
        return len(set(_timeline(source).numbers_at(np.array([earlier.time_s, later.time_s])))) == 1
    except UnreadableSource:
        return False  # ExtractFrames will name it


def matched(raw: RawLabel, source: Source, picture: int | None) -> Label:
    if picture is None:
        time_s, size = _time_in_video(raw, source), source.size
    else:
        time_s, size = float(picture), picture_size(picture_path(source, picture))
    box = np.array(raw.box_xyxy) * np.tile(_scale(raw, source, size), 2)
    if not (np.isfinite(box).all() and (box[2:] > box[:2]).all()):
        raise UserError(f"{raw.origin}: the box has no area; its width and height must be above 0.")
    if (box[2:] - box[:2] <= 1).all():
        raise UserError(f"{raw.origin}: the box is no more than a pixel; give pixels, not fractions.")
    inside = box.clip(0, np.tile(size, 2))
    if np.prod(inside[2:] - inside[:2]) < MIN_SHARE_INSIDE * np.prod(box[2:] - box[:2]):
        raise UserError(
            f"{raw.origin}: the box from ({box[0]:g}, {box[1]:g}) to ({box[2]:g}, {box[3]:g}) lies "
            f"outside the {size[0]}x{size[1]} frame of {raw.name}; give x, y, w, h in its pixels, upright."
        )
    return Label(
        source.name,
        round(time_s, 6),
        tuple(inside.tolist()),
        raw.split,
        raw.origin,
        raw.release_s,
        raw.labelled_by,
    )


def _time_in_video(raw: RawLabel, source: Source) -> float:
    if raw.frame_number is not None and raw.time_s is None:
        return _time_of_frame(raw, raw.frame_number, source)
    if raw.time_s is None:
        raise UserError(f'{raw.origin}: {source.name} is a video, so its label needs a "time_s" in seconds.')
    if _is_past_the_end(raw.time_s, source):
        by_excel = re.fullmatch(r"([0-9]+:[0-9]+):00", raw.time_text)
        cure = (
            f"Excel turns {by_excel[1]} into hours and minutes, so write seconds"
            if by_excel
            else "correct the time"
        )
        raise UserError(
            f"{raw.origin}: {raw.time_text} is past the end of {source.name}, "
            f"which lasts {source.duration_s:.1f} s; {cure}."
        )
    if raw.frame_number is not None:
        shown = int(_timeline(source).numbers_at(np.array(raw.time_s)))
        if abs(raw.frame_number - shown) > 1:  # tools count from 0 or from 1
            raise UserError(
                f"{raw.origin}: {raw.time_text} is frame {shown} of {source.name}, not {raw.frame_number}; "
                "correct one, or remove the column of frames."
            )
    return raw.time_s


def _time_of_frame(raw: RawLabel, number: int, source: Source) -> float:
    timeline = _timeline(source)
    times_s = timeline.times_s
    beyond = max(number - len(times_s) + 1, 0)
    time_s = float(times_s[max(number, 0) - beyond]) + beyond * timeline.step_s
    for each in timeline.damage:
        if each.start_s < each.end_s and each.start_s <= min(time_s, times_s[-1]):
            raise UserError(
                f"{raw.origin}: frames of {source.name} cannot be counted this far, since {each.text}; "
                "copy it again from the camera, or give times in a CSV."
            )
    if number < 0 or (beyond and not timeline.is_damaged(np.array([time_s]))[0]):
        raise UserError(f"{raw.origin}: {source.name} has only {len(times_s)} frames; is it the right video?")
    return time_s


def _is_past_the_end(time_s: float, source: Source) -> bool:
    """With a variable rate, the header's duration can end a few frames early. A lost end is only damage."""
    if time_s - source.duration_s <= 1e-3:
        return False
    try:
        timeline = _timeline(source)
    except UnreadableSource:
        return True
    return time_s > timeline.times_s[-1] + 1e-3 and not timeline.is_damaged(np.array([time_s]))[0]


@lru_cache(maxsize=16)
def _timeline(source: Source) -> Timeline:
    return Video(source.path).timeline


def _scale(raw: RawLabel, source: Source, size: Size) -> np.ndarray:
    """From the tool's pixels to ours: it may have shown a smaller copy, or pixels that are not square."""
    if raw.drawn_on is None or raw.drawn_on == size:
        return np.ones(2)
    scale = np.divide(size, np.maximum(raw.drawn_on, 1))
    if abs(scale[0] / scale[1] - 1) < 0.02 or (
        not source.pictures and raw.drawn_on == stored_size(source.path)
    ):
        return scale
    swapped = raw.drawn_on == size[::-1]
    cause = (
        "the tool ignored its EXIF orientation or rotation, so label it upright"
        if swapped
        else "label that file"
    )
    raise UserError(
        f"{raw.origin}: the box was drawn on a {raw.drawn_on[0]}x{raw.drawn_on[1]} frame, "
        f"but {raw.name or source.name} is {size[0]}x{size[1]} when upright; {cause}."
    )


def box_cells(box_xyxy: Iterable[float]) -> list[float]:
    x1, y1, x2, y2 = box_xyxy
    return [round(float(value), 1) for value in (x1, y1, x2 - x1, y2 - y1)]


def labels_csv(labels: Sequence[Label]) -> str:
    """For labels of videos."""
    header = ["video", "time_s", "x", "y", "w", "h", "split"]
    header += ["release_s"] * any(label.release_s is not None for label in labels)
    rows = [
        (each.source, each.time_s, *box_cells(each.box_xyxy), each.split, each.release_s) for each in labels
    ]
    return csv_text([header, *(row[: len(header)] for row in rows)])
