"""Reads a CSV of labels, under the headers that people and their tools give it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from models.errors import UserError
from models.records import Size
from storage.core.table import Row, column_name, read_table
from storage.labels.cells import number, seconds
from storage.labels.raw import RawLabel

AGREEMENT_PX = 1.01  # tools differ on whether the far corner's own pixel counts

FRAMES = ("image", "img", "frame", "video")
SYNONYMS = {
    "video": (
        *("filename", "file_name", "file", "video_name", "video_file", "video_path", "path", "file_path"),
        *("clip", "image", "image_name", "picture"),
    ),
    "time_s": (
        "time",
        "timestamp",
        "time_stamp",
        "timestamp_s",
        "time_sec",
        "time_seconds",
        "seconds",
        "sec",
        "t",
    ),
    "time_ms": ("timestamp_ms", "ms", "milliseconds"),
    "frame": ("frame_number", "frame_no", "frame_id", "frame_index", "frame_idx"),
    "x": ("x_px", "x1", "xmin", "x_min", "left", "xtl", "bbox_x"),
    "y": ("y_px", "y1", "ymin", "y_min", "top", "ytl", "bbox_y"),
    "w": ("w_px", "width_px", "box_width", "bbox_width", "bbox_w"),
    "h": ("h_px", "height_px", "box_height", "bbox_height", "bbox_h"),
    "x2": ("xmax", "x_max", "right", "xbr"),
    "y2": ("ymax", "y_max", "bottom", "ybr"),
    "width": (),  # of the box, or beside its corners of the frame
    "height": (),
    "frame_width": tuple(f"{frame}_{side}" for frame in FRAMES for side in ("width", "w")),
    "frame_height": tuple(f"{frame}_{side}" for frame in FRAMES for side in ("height", "h")),
    "resolution": tuple(f"{frame}_size" for frame in FRAMES),
    "release_s": (),
}
MEANINGS = {synonym: name for name, synonyms in SYNONYMS.items() for synonym in synonyms}
REQUIRED = ("video", "x", "y", "w|x2|width", "h|y2|height")


def csv_labels(path: Path) -> list[RawLabel]:
    return [_label(_without_repeats(row)) for row in read_table(path, REQUIRED, list(SYNONYMS), SYNONYMS)]


def _label(row: Row) -> RawLabel:
    if not row.cells["video"]:
        raise row.error("video", "it is empty; name the video or the picture.")
    x, y = number(row, "x"), number(row, "y")
    (w, frame_w), (h, frame_h) = _sides(row, x, "w", "x2", "width"), _sides(row, y, "h", "y2", "height")
    time_s, release_s = _time_s(row), seconds(row, "release_s")
    if time_s is not None and release_s is not None and release_s < time_s:
        raise row.error(
            "release_s", f"the pass at {release_s:g} s comes before its label at {time_s:g} s; correct one."
        )
    frame = re.fullmatch(r"([0-9]{1,9})(?:[.,]0+)?", row.cells["frame"])
    return RawLabel(
        name=row.cells["video"],
        box_xyxy=(x, y, x + w, y + h),
        origin=row.origin,
        time_s=time_s,
        time_text=row.cells["time_s"] or row.cells["time_ms"],
        # Alone it is not enough, since tools count frames from 0 or from 1.
        frame_number=int(frame[1]) if frame and time_s is not None else None,
        drawn_on=_drawn_on(row, frame_w, frame_h),
        release_s=release_s,
        extra=row.extra,
    )


def _sides(row: Row, start: float, size: str, corner: str, either: str) -> tuple[float, float | None]:
    """The box's width or height, and the frame's where the row gives it."""
    found = {name: number(row, name) for name in (size, corner, either, f"frame_{either}") if row.cells[name]}
    sides = [
        found[name] - (start if name == corner else 0) for name in (size, corner, either) if name in found
    ]
    if not sides:
        raise row.error(
            next(name for name in (size, corner, either) if name in row.titles), "it is empty; write pixels."
        )
    if size in found and corner in found and abs(sides[0] - sides[1]) > AGREEMENT_PX:
        raise row.error(corner, f'it contradicts "{row.titles[size]}"; correct one, or remove its column.')
    is_the_frames = either in found and abs(found[either] - sides[0]) > AGREEMENT_PX
    return sides[0], found.get(f"frame_{either}", found[either] if is_the_frames else None)


def _drawn_on(row: Row, width: float | None, height: float | None) -> Size | None:
    if text := row.cells["resolution"]:
        if not (
            sides := re.fullmatch(r"([0-9]{1,5}) ?[x\N{MULTIPLICATION SIGN}] ?([0-9]{1,5})", text.lower())
        ):
            raise row.error(
                "resolution", f'cannot read "{text}" as the frame\'s size; write one such as 1920x1080.'
            )
        return int(sides[1]), int(sides[2])
    if (width is None) != (height is None):
        raise UserError(
            f"{row.origin}: it gives a second width or height, but not both of the frame's; remove it."
        )
    return None if width is None or height is None else (round(width), round(height))


def _time_s(row: Row) -> float | None:
    time_s = seconds(row)
    if not row.cells["time_ms"]:
        return time_s
    from_ms = number(row, "time_ms") / 1000
    if from_ms < 0 or (time_s is not None and not _same_time(from_ms, time_s)):
        raise row.error("time_ms", "it is below 0 or contradicts the time in seconds; correct it.")
    return from_ms if time_s is None else time_s


def _without_repeats(row: Row) -> Row:
    """A second column for the same thing must agree with the first. Unless it is no such thing at all."""
    notes = dict(row.extra)
    for title, text in row.extra.items():
        column = MEANINGS.get(column_name(title))
        if (
            column
            and text
            and (agrees := _agrees(row, replace(row, cells={column: text}), column)) is not None
        ):
            if not agrees:
                raise row.error(
                    column, f'it contradicts "{text}" under "{title}"; correct one, or rename its column.'
                )
            del notes[title]
    return replace(row, extra=notes)


def _agrees(first: Row, second: Row, column: str) -> bool | None:
    """None where the second holds something else, such as the date under "timestamp"."""
    if column == "video":
        names = [PureWindowsPath(row.cells[column].lower()) for row in (first, second)]
        return names[0].name == names[1].name if names[0].suffix == names[1].suffix != "" else None
    read: Callable[[Row, str], float | None] = seconds if column == "time_s" else number
    try:
        other = read(second, column)
    except UserError:
        return None
    one = read(first, column) if first.cells[column] else None
    if one is None or other is None:
        return False
    return _same_time(one, other) if column == "time_s" else abs(one - other) < AGREEMENT_PX


def _same_time(one_s: float, other_s: float) -> bool:
    """Either may be cut to a whole second, or rounded to a tenth."""
    return abs(one_s - other_s) < (1 if one_s % 1 == 0 or other_s % 1 == 0 else 0.051)
