"""Reads CVAT's XML, for images and for video, as a job, a task or a project exports it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element, fromstring

from models.errors import UserError
from models.records import Size
from storage.labels.raw import (
    RawLabel,
    is_receiver,
    receiver_class,
    subset_split,
    upright_box,
    video_frame_number,
)


@dataclass(frozen=True)
class Task:
    video: str  # its file name, or else the task's own name
    video_unnamed: bool
    mode: str  # "interpolation" for a video, "annotation" for pictures, "" where it is not said
    subset: str
    size: Size | None
    offset: int = 0  # a project numbers the frames of a subset's tasks end to end
    frames: range | None = None  # of the video, where an offset could be wrong


def cvat_labels(text: str, origin: str) -> list[RawLabel]:
    root = fromstring(text.lstrip())
    if root.tag != "annotations":
        raise ValueError(f"its root is <{root.tag}>")
    used = {each.attrib["label"] for each in root.findall("image/box") + root.findall("track[box]")}
    defined = [each.text or "" for each in root.findall("meta/*/labels/label/name")]
    defined += [each.get("label", "") for each in root.findall("image/*") + root.findall("track")]
    receiver, tasks = receiver_class(used, defined, origin), _tasks(root)
    labels: list[RawLabel] = []
    for parent in root.findall("image") + root.findall("track"):
        read = _image_labels if parent.tag == "image" else _track_labels
        task = next(iter(tasks.values())) if len(tasks) == 1 else tasks[parent.attrib["task_id"]]
        labels += read(parent, task, receiver, origin)
    return labels


def _tasks(root: Element) -> dict[str | None, Task]:
    in_project = root.findall("meta/project/tasks/task")
    if not in_project:
        described = [*root.findall("meta/task"), *root.findall("meta/job"), root][0]
        return {None: _task(described, root, is_alone=True)}
    tasks: dict[str | None, Task] = {}
    offsets: Counter[str] = Counter()
    for each in in_project:
        task = _task(each, root, is_alone=len(in_project) == 1)
        step = re.search(r"step\s*=\s*([0-9]+)", each.findtext("frame_filter") or "")
        start = int(each.findtext("start_frame") or 0)
        stop = start + (int(step[1]) if step else 1) * int(each.findtext("size") or "")
        tasks[each.findtext("id")] = replace(task, offset=offsets[task.subset], frames=range(start, stop))
        offsets[task.subset] += stop
    return tasks


def _task(described: Element, root: Element, is_alone: bool) -> Task:
    def text(name: str) -> str:
        return (described.findtext(name) or root.findtext(f"meta/{name}") or "").strip()

    width, height = text("original_size/width"), text("original_size/height")
    return Task(
        video=text("source") or text("name"),
        video_unnamed=is_alone and not text("source"),
        mode=text("mode") or ("interpolation" if text("source") else ""),
        subset=text("subset"),
        size=(int(width), int(height)) if width and height else None,
    )


def _image_labels(image: Element, task: Task, receiver: str | None, file: str) -> Iterator[RawLabel]:
    name = image.attrib["name"]
    number = None if task.mode == "annotation" else video_frame_number(name)
    tags = {tag.attrib["label"]: "true" for tag in image.findall("tag")}
    for shape in image:
        if shape.tag != "tag" and is_receiver(shape.get("label", ""), receiver):
            label = _label(shape, image, task, f"{file}, image {name}")
            size = int(image.attrib["width"]), int(image.attrib["height"])
            label = replace(label, name=name, drawn_on=size, extra=tags | label.extra)
            yield label if number is None else _in_video(label, task, number)


def _track_labels(track: Element, task: Task, receiver: str | None, file: str) -> Iterator[RawLabel]:
    if not is_receiver(track.attrib["label"], receiver):
        return
    if task.mode == "annotation":
        raise UserError(f'{file} does not name the pictures that it labels; export it as "CVAT for images".')
    for shape in track.findall("*[@frame]"):
        # Only what a person drew: CVAT fills in the frames between keyframes by itself.
        if shape.get("outside") != "1" and shape.get("keyframe", "1") == "1":
            label = _label(shape, track, task, f"{file}, track {track.get('id')}, frame {shape.get('frame')}")
            yield _in_video(label, task, int(shape.attrib["frame"]))


def _label(shape: Element, parent: Element, task: Task, origin: str) -> RawLabel:
    if shape.tag != "box":
        raise UserError(f"{origin}: the receiver is drawn as <{shape.tag}>; draw a rectangle.")
    x1, y1, x2, y2 = (float(shape.attrib[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
    fields = {each.attrib["name"]: (each.text or "").strip() for each in shape.findall("attribute")}
    if (source := shape.get("source") or parent.get("source")) in ("auto", "semi-auto"):
        fields["source"] = source
    return RawLabel(
        name="",
        box_xyxy=upright_box((x1, y1, x2, y2), float(shape.get("rotation", 0))),
        origin=origin,
        drawn_on=task.size,
        split=subset_split(parent.get("subset") or task.subset, origin),
        extra=fields,
    )


def _in_video(label: RawLabel, task: Task, number: int) -> RawLabel:
    number -= task.offset
    if task.frames is not None and number not in task.frames:
        raise UserError(f"{label.origin}: its task has no such frame; export that task by itself.")
    return replace(
        label, name=task.video or label.name, frame_number=number, video_unnamed=task.video_unnamed
    )
