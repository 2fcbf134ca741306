"""Photos whose people are labelled in COCO's keypoint format."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from models.errors import UserError


@dataclass(frozen=True, eq=False)
class LabelledPhoto:
    path: Path
    boxes_xyxy: np.ndarray  # (N, 4)
    keypoints: np.ndarray  # (N, 17, 3): x, y, and above 0 where labelled

    def pixels(self) -> np.ndarray:
        # COCO's coordinates are those of the stored pixels, whatever the EXIF says.
        picture = cv2.imread(str(self.path), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        if picture is None:
            raise UserError(f"{self.path}: cannot read it as a picture; mend or remove it.")
        return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def read_labelled_photos(annotation_files: Sequence[Path], folder: Path) -> list[LabelledPhoto]:
    """The photos at any depth under `folder` that have labelled people. One in several files counts once."""
    people: dict[str, dict[tuple[float, ...], np.ndarray]] = defaultdict(dict)
    for file in annotation_files:
        for name, box_xyxy, keypoints in _people(file):
            people[name][box_xyxy] = keypoints
    files = {path.name: path for path in sorted(folder.rglob("*"))}
    photos = []
    for name, found in sorted(people.items()):
        path = folder / name if (folder / name).is_file() else files.get(Path(name).name)
        if path:
            photos.append(LabelledPhoto(path, np.array(list(found), np.float32), np.stack([*found.values()])))
    if not photos:
        raise UserError(f"{folder} holds no photo with people in {annotation_files[0]}; check both paths.")
    return photos


def _people(file: Path) -> list[tuple[str, tuple[float, ...], np.ndarray]]:
    try:
        content = json.loads(file.read_bytes())
        names = {image["id"]: image["file_name"] for image in content["images"]}
        people: list[tuple[str, tuple[float, ...], np.ndarray]] = []
        for person in content["annotations"]:
            if person.get("keypoints") and not person.get("iscrowd"):
                x, y, width, height = person["bbox"]
                keypoints = np.array(person["keypoints"], np.float32).reshape(17, 3)
                people.append((names[person["image_id"]], (x, y, x + width, y + height), keypoints))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{file}: cannot read it ({type(error).__name__}: {error}); give COCO JSON with images, "
            "and annotations that have a bbox and 17 keypoints."
        ) from error
    return people
