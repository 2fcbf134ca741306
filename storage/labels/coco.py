"""Reads COCO JSON, with what CVAT, Label Studio and detectron2 add to it."""

import json
import re
from typing import Any

from models.errors import UserError
from storage.labels.raw import (
    RawLabel,
    is_receiver,
    receiver_class,
    subset_split,
    upright_box,
    video_frame_number,
)

# The other keys of an image or an annotation are looked at as a table's other columns are.
KNOWN_KEYS = {
    *("id", "file_name", "width", "height", "license", "flickr_url", "coco_url", "date_captured"),
    *("image_id", "category_id", "bbox", "bbox_mode", "area", "iscrowd", "ignore", "num_keypoints", "score"),
    *("occluded", "outside", "rotation", "keyframe", "track_id"),
}


def coco_labels(text: str, origin: str) -> list[RawLabel]:
    coco = json.loads(text)
    if isinstance(coco, list):
        raise UserError(f'{origin} is a list, not COCO JSON; in Label Studio, export the project as "COCO".')
    images, categories = (_by_id(coco[key], key, origin) for key in ("images", "categories"))
    boxes = []
    for annotation in coco["annotations"]:
        attributes = annotation.get("attributes")
        box = (attributes if isinstance(attributes, dict) else {}) | annotation
        # CVAT fills in the frames between keyframes by itself.
        if box.get("keyframe", True) and not any(box.get(key) for key in ("iscrowd", "ignore", "outside")):
            boxes.append((categories[box["category_id"]]["name"], box))
    defined = [category["name"] for category in categories.values()]
    receiver = receiver_class({name for name, _ in boxes}, defined, origin)
    # CVAT names the file after its subset, and Roboflow the folder in its ZIP.
    subset = re.search(r"instances_([^/\\]+)\.json$|(\w+)/_annotations\.coco\.json$", origin)
    split = subset_split(subset[1] or subset[2], origin) if subset else ""
    return [
        _label(box, images[box["image_id"]], split, f"{origin}, annotation {box.get('id')}")
        for name, box in boxes
        if is_receiver(name, receiver)
    ]


def _by_id(entries: list[dict[str, Any]], kind: str, origin: str) -> dict[Any, dict[str, Any]]:
    found: dict[Any, dict[str, Any]] = {}
    for entry in entries:
        if found.setdefault(entry["id"], entry) != entry:
            raise UserError(f"{origin}: two {kind} have the id {entry['id']}; give each its own.")
    return found


def _label(box: dict[str, Any], image: dict[str, Any], split: str, origin: str) -> RawLabel:
    if box.get("bbox_mode", 1) != 1:  # detectron2's number for COCO's own way
        raise UserError(f"{origin}: its bbox_mode is {box['bbox_mode']}; give x, y, width, height in pixels.")
    x, y, w, h = map(float, box["bbox"])
    fields = {
        key: str(value)
        for key, value in (*image.items(), *box.items())
        if key not in KNOWN_KEYS and isinstance(value, str | int | float)
    }
    if box.get("score") not in (None, 1):  # as detectors write their results
        fields["source"] = "auto"
    number = video_frame_number(name := str(image["file_name"]))
    return RawLabel(
        name=name,
        box_xyxy=upright_box((x, y, x + w, y + h), float(box.get("rotation", 0))),
        origin=origin,
        frame_number=number,
        drawn_on=(int(image["width"]), int(image["height"])) if image.get("width") else None,
        split=split,
        extra=fields,
        video_unnamed=number is not None,
    )
