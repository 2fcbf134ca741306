"""Reads receivers' boxes from CSV, CVAT XML and COCO JSON, as they stand in the file."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from models.errors import UserError
from models.records import Size
from storage.core.table import Row, read_table, read_text

RECEIVER = "receiver"
LABELLED_BY, BY_MODEL, CONFIRMED = "labelled_by", "model", "confirmed"
SPLITS = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"}
DECIMAL = r"(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"


@dataclass(frozen=True)
class RawLabel:
    """A label before it is matched to the footage."""

    name: str  # of a video or a picture; "" where a CVAT export does not say
    box_xyxy: tuple[float, float, float, float]
    origin: str
    time_s: float | None = None
    time_text: str = ""
    frame_number: int | None = None
    drawn_on: Size | None = None  # the frame's size in the tool
    split: str = ""
    release_s: float | None = None
    labelled_by: str = ""  # CONFIRMED, or empty
    extra: dict[str, str] = field(default_factory=dict)  # the columns that are not read, by their header


def read_raw_labels(path: Path) -> list[RawLabel]:
    read = {".xml": _cvat_labels, ".json": _coco_labels}.get(path.suffix.lower(), _csv_labels)
    try:
        labels = read(path)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError, ElementTree.ParseError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(f"{path} is not CVAT XML or COCO JSON ({problem}); export it again.") from error
    if not labels:
        raise UserError(f"{path} holds no labels; add some, or pass --labels none.")
    return labels


def _csv_labels(path: Path) -> list[RawLabel]:
    labels = []
    for row in read_table(path, ["video", "x", "y", "w", "h"], ["time_s", "split", "release_s", LABELLED_BY]):
        if row.cells[LABELLED_BY].lower() == BY_MODEL:
            raise row.error(
                LABELLED_BY,
                "a model found this pass, so it is no ground truth; confirm it with `egopass label WORKDIR`, "
                "and give the labels.csv which that page saves.",
            )
        if not row.cells["video"]:
            raise row.error("video", "it is empty; name the video or the picture.")
        x, y, w, h = (number(row, column) for column in "xywh")
        split = row.cells["split"].lower()
        if split not in SPLITS:
            raise row.error("split", f'found "{row.cells["split"]}"; write train or test.')
        name, time_text = row.cells["video"], row.cells["time_s"]
        labels.append(
            RawLabel(
                name,
                (x, y, x + w, y + h),
                row.origin,
                seconds(row),
                time_text,
                split=SPLITS[split],
                release_s=seconds(row, "release_s"),
                labelled_by=CONFIRMED if row.cells[LABELLED_BY].lower() == CONFIRMED else "",
                extra=row.extra,
            )
        )
    return labels


def number(row: Row, column: str) -> float:
    """A number of pixels."""
    text = row.cells[column].replace("\N{MINUS SIGN}", "-")
    if not re.fullmatch(rf"[+-]?{DECIMAL}", text):
        raise row.error(column, f'cannot read "{text}" as a number; write pixels, such as 120 or 120.5.')
    if re.fullmatch(r"[1-9],[0-9]{3}", text):
        raise row.error(
            column, f'"{text}" could be thousands or a decimal; write {text.replace(",", "")} or use a point.'
        )
    return float(text.replace(",", "."))


def seconds(row: Row, column: str = "time_s") -> float | None:
    text = row.cells[column]
    if not text:
        return None
    *larger, last = text.split(":")
    if re.fullmatch(rf"\+?(?:[0-9]{{1,6}}:){{0,2}}{DECIMAL}", text):
        parts = [*map(float, larger), float(last.replace(",", "."))]
        if all(part < 60 for part in parts[1:]):
            return sum(part * 60**power for power, part in enumerate(reversed(parts)))
    raise row.error(
        column,
        f'cannot read "{text}" as a time; write seconds (65.0), mm:ss (01:05) or hh:mm:ss (00:01:05).',
    )


def _receiver_class(names: Collection[str], path: Path) -> str | None:
    """The class called receiver, or the only one that is used."""
    named = [name for name in names if name.strip().lower() == RECEIVER]
    if not named and len(names) > 1:
        raise UserError(
            f"{path} has boxes of several classes ({', '.join(sorted(names)[:5])}); "
            f'call the class of the player who gets the pass "{RECEIVER}".'
        )
    return next(iter(named or names), None)


def _subset(name: str | None) -> str:
    return SPLITS.get((name or "").lower(), "")


def _cvat_labels(path: Path) -> list[RawLabel]:
    root = ElementTree.fromstring(read_text(path).lstrip())
    if root.tag != "annotations":
        raise ValueError(f"its root is <{root.tag}>")
    boxes, tracks = root.findall("image/box"), root.findall("track[box]")
    receiver = _receiver_class({shape.attrib["label"] for shape in boxes + tracks}, path)
    labels = []
    for image in root.findall("image"):
        name, size = image.attrib["name"], (int(image.attrib["width"]), int(image.attrib["height"]))
        # CVAT calls a video's frames frame_000123, by their number in the video.
        video, _ = _cvat_task(root, image.get("task_id"))
        frame = re.fullmatch(r"frame_([0-9]+)(?:\.\w+)?", name) if video else None
        labels += [
            RawLabel(
                name=video if frame else name,
                box_xyxy=_corners(box),
                origin=f"{path}, image {name}",
                frame_number=int(frame[1]) if frame else None,
                drawn_on=size,
                split=_subset(image.get("subset")),
            )
            for box in image.findall("box")
            if box.get("label") == receiver
        ]
    for track in (track for track in tracks if track.get("label") == receiver):
        video, task = _cvat_task(root, track.get("task_id"))
        width, height = task.findtext("original_size/width"), task.findtext("original_size/height")
        labels += [
            RawLabel(
                name=video,
                box_xyxy=_corners(box),
                origin=f"{path}, track {track.get('id')}, frame {box.get('frame')}",
                frame_number=int(box.attrib["frame"]) - _frames_before(root, task),
                drawn_on=(int(width), int(height)) if width and height else None,
                split=_subset(track.get("subset")),
            )
            # Only what a person drew: CVAT fills in the frames between keyframes by itself.
            for box in track.findall("box")
            if box.get("outside") != "1" and box.get("keyframe", "1") == "1"
        ]
    return labels


def _cvat_task(root: ElementTree.Element, task_id: str | None) -> tuple[str, ElementTree.Element]:
    """The video's name, if any, and the element that describes it."""
    for task in root.findall("meta/project/tasks/task"):
        if task.findtext("id") == task_id:
            return task.findtext("source") or "", task
    for place in ("meta/task", "meta/job"):
        if (task_or_job := root.find(place)) is not None:
            if (size := root.find("meta/original_size")) is not None:
                task_or_job.append(size)
            return task_or_job.findtext("source") or root.findtext("meta/source") or "", task_or_job
    return "", root


def _frames_before(root: ElementTree.Element, task: ElementTree.Element) -> int:
    """A project's export numbers the frames of its tasks end to end."""
    tasks = root.findall("meta/project/tasks/task")
    earlier = tasks[: tasks.index(task)] if task in tasks else []
    return sum(
        int(each.findtext("size") or 0)
        for each in earlier
        if each.findtext("subset") == task.findtext("subset")
    )


def _corners(box: ElementTree.Element) -> tuple[float, float, float, float]:
    x1, y1, x2, y2 = (float(box.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    return x1, y1, x2, y2


def _coco_labels(path: Path) -> list[RawLabel]:
    coco = json.loads(read_text(path))
    images = {image["id"]: image for image in coco["images"]}
    classes = {category["id"]: category["name"] for category in coco["categories"]}
    boxes = [each for each in coco["annotations"] if not each.get("iscrowd")]
    receiver = _receiver_class({classes[each["category_id"]] for each in boxes}, path)
    labels = []
    for each in (each for each in boxes if classes[each["category_id"]] == receiver):
        image, (x, y, w, h) = images[each["image_id"]], map(float, each["bbox"])
        size = (int(image["width"]), int(image["height"])) if image.get("width") else None
        origin = f"{path}, annotation {each.get('id')}"
        labels.append(RawLabel(str(image["file_name"]), (x, y, x + w, y + h), origin, drawn_on=size))
    return labels
