"""A label as it stands in its file, and what every format's reader needs to make one."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from models.errors import UserError
from models.records import Size

RECEIVER = "receiver"
LABELLED_BY, BY_MODEL, CONFIRMED = "labelled_by", "model", "confirmed"

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class RawLabel:
    """A label before it is matched to the footage."""

    name: str  # of a video or a picture; "" where a CVAT export does not say
    box_xyxy: Box
    origin: str
    time_s: float | None = None
    time_text: str = ""
    frame_number: int | None = None  # beside a time, it only has to agree
    drawn_on: Size | None = None  # the frame's size in the tool
    split: str = ""
    release_s: float | None = None
    labelled_by: str = ""  # CONFIRMED, or empty
    extra: dict[str, str] = field(default_factory=dict)  # the fields that are not read, by their header
    video_unnamed: bool = False  # the export omits its video's file name, so the only video will do


def receiver_class(
    used: Collection[str], defined: Collection[str], origin: str, other_cure: str = ""
) -> str | None:
    """The class called receiver, even if no box has it. Without one, the only class that is used."""
    named = [name for name in (*used, *defined) if is_receiver(name)]
    if not named and len(used) > 1:
        raise UserError(
            f"{origin} has boxes of several classes ({', '.join(sorted(used)[:5])}); "
            f'call the class of the player who gets the pass "{RECEIVER}"{other_cure}.'
        )
    return RECEIVER if named else next(iter(used), None)


def is_receiver(name: str, chosen: str | None = RECEIVER) -> bool:
    return chosen in (name, name.strip().lower())


def subset_split(subset: str | None, origin: str) -> str:
    """Tools let a subset have any name. "Test 2" says something of the split, and "day 1" does not."""
    words = set(re.findall(r"[a-z]+", (subset or "").lower()))
    splits = [split for split in ("train", "test") if words & {split, f"{split}ing", f"{split}set"}]
    if len(splits) > 1 or words & {"val", "valid", "validation", "trainval", "dev", "eval", "holdout"}:
        raise UserError(
            f'{origin}: the subset "{subset}" is neither train nor test; rename it to one of them.'
        )
    return splits[0] if splits else ""


def video_frame_number(name: str) -> int | None:
    """CVAT calls a video's frames frame_000123, by their number in the video."""
    found = re.fullmatch(r"frame_([0-9]{6,})(?:\.\w+)?", name)
    return int(found[1]) if found else None


def upright_box(box_xyxy: Box, rotation_degrees: float) -> Box:
    """Around a box that is turned about its centre."""
    if not rotation_degrees:
        return box_xyxy
    x1, y1, x2, y2 = box_xyxy
    cos, sin = (abs(each(math.radians(rotation_degrees))) for each in (math.cos, math.sin))
    x, y, w, h = (x1 + x2) / 2, (y1 + y2) / 2, (x2 - x1) / 2, (y2 - y1) / 2
    w, h = w * cos + h * sin, w * sin + h * cos
    return x - w, y - h, x + w, y + h
