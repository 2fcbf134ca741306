"""Finds the videos and pictures under a folder, and reads frames from either."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from models.errors import UnreadableSource, UserError
from models.records import Frame, Source
from storage.core.hashing import digest, sampled_id, sha256
from storage.video.decoding import Video, fitted_size
from storage.video.header import check_size, read_header, read_timeline
from storage.video.pictures import picture_size, read_picture

VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts"),
    *(".mpg", ".mpeg", ".wmv", ".flv", ".3gp", ".mxf", ".ogv"),
)
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
# Thumbnails and deleted files, as cameras, Windows and NAS boxes keep them.
SKIPPED_FOLDERS = ("__macosx", "$recycle.bin", "system volume information", "@eadir", "thmbnl")
OVERLAYS = (".overlay.mp4", ".overlay.jpg")  # our own, from `egopass predict`
# A folder that holds this file is egopass's own output, and no footage.
OUTPUT_MARKER = ".egopass"

Probes = dict[str, dict[str, Any]]  # what each video's header said, by content id


def natural_key(name: str) -> list[str | int]:
    """Sorts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def find_sources(root: Path, probes: Probes | None = None) -> list[Source]:
    """Each video, and each folder of pictures. `probes` saves opening known videos, and gains new ones."""
    probes = {} if probes is None else probes
    if not root.exists():
        raise UserError(f"{root} does not exist; name the folder that holds your footage.")
    base = root if root.is_dir() else root.parent
    sources = []
    for folder, files in _walk(root, set()) if root.is_dir() else [(base, [root.name])]:
        names = sorted((_name(folder / file, base) for file in files), key=natural_key)
        sources += [_video(name, base, probes) for name in names if name.lower().endswith(VIDEO_SUFFIXES)]
        if pictures := tuple(name for name in names if name.lower().endswith(PICTURE_SUFFIXES)):
            sources.append(_pictures(_name(folder, base), base, pictures))
    if not sources:
        raise UserError(f"{root} holds no videos or pictures; name a folder of .mp4, .mov or .jpg files.")
    return sorted(sources, key=lambda source: natural_key(source.name))


def _walk(folder: Path, parents: set[Path]) -> Iterator[tuple[Path, list[str]]]:
    real = folder.resolve()
    if real in parents:  # a link back up the tree
        return
    with os.scandir(folder) as found:
        entries = [
            entry for entry in found if not entry.name.startswith(".") and not entry.name.endswith(OVERLAYS)
        ]
    yield folder, [entry.name for entry in entries if not entry.is_dir()]
    for entry in entries:
        child = folder / entry.name
        if (
            entry.is_dir()
            and entry.name.lower() not in SKIPPED_FOLDERS
            and not (child / OUTPUT_MARKER).exists()
        ):
            yield from _walk(child, parents | {real})


def _name(path: Path, base: Path) -> str:
    name = path.relative_to(base).as_posix()
    readable = name.encode(errors="replace").decode()
    if name != readable and (path.is_dir() or name.lower().endswith(VIDEO_SUFFIXES + PICTURE_SUFFIXES)):
        raise UserError(f"The name of {readable} under {base} is not valid UTF-8; rename it.")
    return name


def _video(name: str, base: Path, probes: Probes) -> Source:
    source = Source(name, base / name, content_id="unreadable")
    try:
        source = replace(source, content_id=sampled_id(source.path))
        if source.content_id not in probes:
            header = read_header(source.path)
            probes[source.content_id] = {
                "duration_s": header.duration_s or read_timeline(source.path, header).duration_s,
                "size": header.size,
                "simulated": header.simulated,
            }
    except UnreadableSource as error:
        return replace(source, failure=str(error))
    except OSError as error:
        return replace(source, failure=f"it cannot be opened ({error.strerror}); mend or remove it")
    probe = probes[source.content_id]
    return replace(source, **{**probe, "size": tuple(probe["size"])})


def _pictures(name: str, base: Path, pictures: tuple[str, ...]) -> Source:
    source = Source(name, base / name, "unreadable", float(len(pictures)), pictures=pictures)
    try:
        return replace(source, content_id=digest([(each, sampled_id(base / each)) for each in pictures]))
    except OSError as error:
        return replace(
            source, failure=f"{error.filename} cannot be opened ({error.strerror}); mend or remove it"
        )


def has_changed(source: Source) -> bool:
    """Since it was found. Pictures that have been added to its folder are no part of it."""
    if source.pictures:
        ids = [(name, sampled_id(picture_path(source, n))) for n, name in enumerate(source.pictures)]
        return digest(ids) != source.content_id
    return sampled_id(source.path) != source.content_id


def whole_id(source: Source) -> str:
    """Of every byte, where content_id samples."""
    files = [picture_path(source, index) for index in range(len(source.pictures))] or [source.path]
    return digest([sha256(file) for file in files])


def picture_path(source: Source, index: int) -> Path:
    return source.path / PurePosixPath(source.pictures[index]).name


def sampled_frames(source: Source, fps: float, side_px: int, threads: int) -> Iterator[Frame]:
    """`fps` frames from each second of a video, or every picture."""
    if source.pictures:
        return (_picture_frame(source, index, side_px) for index in range(len(source.pictures)))
    video = Video(source.path)
    return video.frames(video.timeline.sampled_numbers(fps), side_px, threads)


def exact_frames(source: Source, times_s: Sequence[float], side_px: int, threads: int) -> Iterator[Frame]:
    """One frame for each of these rising times: the one that a player shows then."""
    if source.pictures:
        yield from (_picture_frame(source, int(time_s), side_px) for time_s in times_s)
        return
    video = Video(source.path)
    numbers, repeats = np.unique(video.timeline.numbers_at(np.array(times_s)), return_counts=True)
    for frame, count in zip(video.frames(numbers, side_px, threads), repeats, strict=True):
        yield from [frame] * count


def _picture_frame(source: Source, index: int, side_px: int) -> Frame:
    path = picture_path(source, index)
    size = picture_size(path)
    check_size(size)
    return Frame(float(index), read_picture(path, fitted_size(size, side_px)), size, source.pictures[index])
