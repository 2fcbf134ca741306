"""Read the frames that are asked for from OpenPose's or MMPose's JSON files."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from models.errors import UserError
from models.records import People, Size
from storage.pose_import.files import OPENPOSE_FRAME_NAME
from storage.pose_import.people import (
    UnusablePoses,
    mmpose_people,
    openpose_keypoints,
    openpose_people,
    openpose_scale,
)


def read_pose_json(files: Sequence[Path], frame_numbers: Sequence[int], size: Size) -> list[People | None]:
    """The people in each frame of one source, or None where the tool did not process the frame.

    `files` come from find_pose_files. Frames count from 0, and a picture is frame 0. `size` is the upright
    frame's. Ask for all of a source's frames in one call: MMPose's file is parsed whole each time.
    """
    wanted = set(frame_numbers)
    numbered = {
        int(match["frame"]): path for path in files if (match := OPENPOSE_FRAME_NAME.fullmatch(path.name))
    }
    # A lone file asked for frame 0 is a picture's, even where its name ends in 12 digits, as COCO's do.
    if numbered and (len(files) > 1 or wanted != {0}):
        frames = _openpose_frames({number: numbered[number] for number in wanted & numbered.keys()}, size)
    else:
        (path,) = files
        frames = _frames_of_one_file(path, wanted, size)
    return [frames.get(number) for number in frame_numbers]


def _frames_of_one_file(path: Path, wanted: set[int], size: Size) -> dict[int, People]:
    with _reading(path):
        content = _load(path)
        if isinstance(content, dict) and "people" in content:
            return _openpose_frames({0: path}, size)
        if isinstance(content, list):  # from MMPoseInferencer
            entries, first_id, rows = content, 0, None
        else:  # from the demo scripts
            entries, first_id = content["instance_info"], 1
            rows = content.get("meta_info", {}).get("keypoint_name2id")
        if entries and "frame_id" in entries[0]:
            instances = {int(entry["frame_id"]) - first_id: entry["instances"] for entry in entries}
        else:
            instances = {0: entries}
        if min(instances) < 0:
            raise UnusablePoses(
                f"has frame_id {min(instances) + first_id}, but this layout counts from {first_id}. "
                "Number the frames as MMPose does."
            )
        return {number: mmpose_people(instances[number], rows, size) for number in wanted & instances.keys()}


def _openpose_frames(paths: dict[int, Path], size: Size) -> dict[int, People]:
    if not paths:
        return {}
    keypoints = {}
    for number, path in paths.items():
        with _reading(path):
            keypoints[number] = openpose_keypoints(_load(path)["people"])
    # Judged on all frames together: one alone may have nobody left of or above the centre.
    with _reading(next(iter(paths.values()))):
        scale = openpose_scale(list(keypoints.values()), size)
    frames = {}
    for number, path in paths.items():
        with _reading(path):
            frames[number] = openpose_people(keypoints[number], scale, size)
    return frames


def _load(path: Path) -> Any:
    # MMPose's demo scripts wrap NumPy values as {"__ndarray__": value, ...}.
    return json.loads(path.read_bytes(), object_hook=lambda fields: fields.get("__ndarray__", fields))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Report any fault in the file's content under its name."""
    try:
        yield
    except UnusablePoses as error:
        raise UserError(f"{path} {error}") from error
    except OSError as error:
        raise UserError(
            f"{path} cannot be read ({error.strerror}). Restore it or its permissions."
        ) from error
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not valid JSON ({error}). Run the pose tool on this again.") from error
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{path} is not laid out as OpenPose or MMPose write it ({reason}). Give the tool's own output."
        ) from error
