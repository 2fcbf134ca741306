"""Find the JSON files that OpenPose or MMPose wrote for each video or picture."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from models.errors import UserError

OPENPOSE_FRAME_NAME = re.compile(r"(?:(?P<stem>.+)_)?(?P<frame>\d{12})_keypoints\.json")

Folders = tuple[str, ...]


@dataclass(frozen=True)
class _Output:
    """What one run of a tool wrote for one source."""

    folders: Folders  # under the poses folder
    naming: str  # tells two tools' files in one folder apart


def find_pose_files(poses_dir: Path, source_names: Sequence[str]) -> dict[str, list[Path]]:
    """Each source's files, sorted. Give all sources at once, so that two cannot take the same file."""
    if not poses_dir.is_dir():
        raise UserError(f"{poses_dir} is not a folder. Give --poses the folder with the JSON files.")
    outputs_by_stem = _index(poses_dir)
    found: dict[str, list[Path]] = {}
    owners: dict[Path, str] = {}
    for name in source_names:
        source = PurePosixPath(name)
        files = found[name] = _files_of(source, outputs_by_stem.get(source.stem, {}), poses_dir)
        owner = owners.setdefault(files[0], name)
        if owner != name:
            raise UserError(
                f"{files[0]} fits both {owner} and {name}. Give each its own poses, in sub-folders named "
                "like the videos' own, or rename one of them."
            )
    return found


def _index(poses_dir: Path) -> dict[str, dict[_Output, list[Path]]]:
    outputs: dict[str, dict[_Output, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for top, subfolders, names in os.walk(poses_dir, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        folder = Path(top)
        folders = folder.relative_to(poses_dir).parts
        for name in sorted(names):
            if name.endswith(".json") and not name.startswith("."):
                for stem, naming in _readings(name, folder.name):
                    outputs[stem][_Output(folders, naming)].append(folder / name)
    return outputs


def _readings(file_name: str, folder_name: str) -> Iterator[tuple[str, str]]:
    """Every source stem for which a tool would write this name, and how. A picture's may end in digits."""
    if match := OPENPOSE_FRAME_NAME.fullmatch(file_name):
        yield match["stem"] or folder_name, "openpose video"
    stem = file_name.removesuffix(".json")
    if stem.endswith("_keypoints"):
        yield stem.removesuffix("_keypoints"), "openpose picture"
        return
    yield stem, "mmpose inferencer"
    if stem.startswith("results_"):
        yield stem.removeprefix("results_"), "mmpose demo"


def _files_of(source: PurePosixPath, outputs: dict[_Output, list[Path]], poses_dir: Path) -> list[Path]:
    wanted = source.parent.parts
    mirrored, near = [], []
    for output, files in outputs.items():
        folders = output.folders
        in_own_folder = folders[-1:] in ((source.stem,), (source.name,))
        above = folders[:-1] if in_own_folder else folders
        if wanted in (folders, above):
            mirrored.append(files)
        elif _contains(folders, wanted) or _contains(wanted, above):
            near.append(files)
    fitting = mirrored or near
    if not fitting:
        raise UserError(
            f"{poses_dir} has no poses for {source}. Expected OpenPose's {source.stem}_*keypoints.json, or "
            f"MMPose's {source.stem}.json or results_{source.stem}.json, in {poses_dir / source.parent}."
        )
    if len(fitting) > 1:
        first, second = sorted(files[0] for files in fitting)[:2]
        raise UserError(f"Both {first} and {second} could be the poses of {source}. Move one set away.")
    return fitting[0]


def _contains(path: Folders, part: Folders) -> bool:
    return any(path[start : start + len(part)] == part for start in range(len(path) + 1))
