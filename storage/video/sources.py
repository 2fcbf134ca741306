"""Finds the videos and pictures under a folder, and reads frames from either."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from models.errors import UnreadableSource, UserError
from models.records import Damage, Frame, Source
from storage.core.hashing import digest, sampled_id, sha256
from storage.video.damage import damage_line, warn_once
from storage.video.decoding import Video, fitted_size
from storage.video.header import RECOPY, check_size, read_header
from storage.video.packets import read_timeline
from storage.video.pictures import picture_size, read_picture
from storage.video.search import PICTURE_SUFFIXES, VIDEO_SUFFIXES, PassedOver, footage_files, passed_over_line

PROBE_VERSION = 2  # raise it when a probe could come out differently
UNREADABLE = "unreadable"  # in place of a content id

Probes = dict[str, dict[str, Any]]  # what each video's header said, by content id


def natural_key(name: str) -> list[str | int]:
    """Sorts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name))]


def find_sources(root: Path, probes: Probes | None = None, notes: list[str] | None = None) -> list[Source]:
    """Each video, and each folder of pictures. `probes` saves opening known videos, and gains new ones.

    `notes` gains a line that counts the files which are not read, if there are any.
    """
    probes = {} if probes is None else probes
    if not root.exists():
        raise UserError(f"{root} does not exist; name the folder that holds your footage.")
    base = root if root.is_dir() else root.parent
    sources: list[Source] = []
    passed_over: PassedOver = []
    for folder, files in footage_files(root, passed_over) if root.is_dir() else [(base, [root.name])]:
        names = sorted((_name(folder / file, base) for file in files), key=natural_key)
        sources += [_video(name, base, probes) for name in names if name.lower().endswith(VIDEO_SUFFIXES)]
        if pictures := tuple(name for name in names if name.lower().endswith(PICTURE_SUFFIXES)):
            sources.append(_pictures(_name(folder, base), base, pictures))
    line = passed_over_line(passed_over, base)
    if not sources:
        cure = f"name a folder of .mp4, .mov or .jpg files. {line}"
        raise UserError(f"{root} holds no videos or pictures; {cure.strip()}")
    if line and notes is not None:
        notes.append(line)
    return sorted(sources, key=lambda source: natural_key(source.name))


def _name(path: Path, base: Path) -> str:
    name = path.relative_to(base).as_posix()
    readable = name.encode(errors="replace").decode()
    if name != readable:
        raise UserError(f"The name of {readable} under {base} is not valid UTF-8; rename it.")
    return name


def _video(name: str, base: Path, probes: Probes) -> Source:
    source = Source(name, base / name, UNREADABLE)
    try:
        if source.path.exists() and not source.path.is_file():
            raise UnreadableSource("it is no ordinary file; remove it")
        source = replace(source, content_id=sampled_id(source.path))
        key = f"{source.content_id}-{PROBE_VERSION}"
        if key not in probes:
            header = read_header(source.path)
            probes[key] = {
                "duration_s": header.duration_s or read_timeline(source.path, header).duration_s,
                "size": header.size,
                "simulated": header.simulated,
            }
    except UnreadableSource as error:
        return replace(source, failure=str(error))
    except OSError as error:
        return replace(source, failure=f"it cannot be opened ({error.strerror}); mend or remove it")
    probe = probes[key]
    return replace(source, **{**probe, "size": tuple(probe["size"])})


def _pictures(name: str, base: Path, pictures: tuple[str, ...]) -> Source:
    source = Source(name, base / name, "", float(len(pictures)), pictures=pictures)
    return replace(source, content_id=_content_id(source))


def _content_id(source: Source) -> str:
    if not source.pictures:
        return sampled_id(source.path)
    return digest(
        [(name, _id(picture_path(source, n), sampled_id)) for n, name in enumerate(source.pictures)]
    )


def _id(path: Path, hashed: Callable[[Path], str]) -> str:
    try:
        return hashed(path) if path.is_file() else UNREADABLE
    except OSError:
        return UNREADABLE


def has_changed(source: Source) -> bool:
    """Since it was found. Pictures that have been added to its folder are no part of it."""
    return _content_id(source) != source.content_id


def whole_id(source: Source) -> str:
    """Of every byte, where content_id samples."""
    files = [picture_path(source, index) for index in range(len(source.pictures))] or [source.path]
    return digest([_id(file, sha256) for file in files])


def picture_path(source: Source, index: int) -> Path:
    return source.path / PurePosixPath(source.pictures[index]).name


def sampled_frames(
    source: Source, fps: float, side_px: int, threads: int, damage: list[Damage] | None = None
) -> Iterator[Frame]:
    """`fps` frames from each second of a video, or every picture. At the end, `damage` gains the gaps."""
    damage = [] if damage is None else damage
    if source.pictures:
        frames = _picture_frames(source, range(len(source.pictures)), side_px, damage)
    else:
        video = Video(source.path)
        frames = _video_frames(video, video.timeline.sampled_numbers(fps), side_px, threads, damage)
    is_empty = True
    for frame in frames:
        is_empty = False
        yield frame
    if is_empty:
        raise UnreadableSource(f"nothing in it can be read: {damage[0].text}")


def exact_frames(source: Source, times_s: Sequence[float], side_px: int, threads: int) -> Iterator[Frame]:
    """One frame for each of these rising times: the one that a player shows then. Damage is an error."""
    for time_s, frame in zip(times_s, frames_at(source, times_s, side_px, threads, []), strict=True):
        if frame is None and source.pictures:
            frame = _picture_frame(source, int(time_s), side_px)  # which says what is wrong with it
        if frame is None:
            raise UnreadableSource(f"it is damaged at {time_s:.2f} s; {RECOPY}")
        yield frame


def frames_at(
    source: Source, times_s: Sequence[float], side_px: int, threads: int, damage: list[Damage]
) -> Iterator[Frame | None]:
    """Like exact_frames(), with None for a damaged frame. At the end, `damage` gains the reasons."""
    if source.pictures:
        yield from (next(_picture_frames(source, [int(each)], side_px, damage), None) for each in times_s)
        return
    video, times = Video(source.path), np.array(times_s, float)
    numbers = np.where(video.timeline.is_damaged(times), -1, video.timeline.numbers_at(times))
    frames = video.frames(np.unique(numbers[numbers >= 0]), side_px, threads)
    frame = next(frames, None)
    for number in numbers.tolist():
        while frame and frame.number < number:
            frame = next(frames, None)
        yield frame if frame and frame.number == number else None
    damage += video.damage


def _video_frames(
    video: Video, numbers: np.ndarray, side_px: int, threads: int, damage: list[Damage]
) -> Iterator[Frame]:
    yield from video.frames(numbers, side_px, threads)
    damage += video.damage


def _picture_frames(
    source: Source, places: Iterable[int], side_px: int, damage: list[Damage]
) -> Iterator[Frame]:
    for index in places:
        try:
            yield _picture_frame(source, index, side_px)
        except UnreadableSource as error:
            name, text = source.pictures[index], str(error)
            text = (
                name + text.removeprefix(Path(name).name)
                if text.startswith(Path(name).name)
                else f"{name}: {text}"
            )
            damage.append(Damage(index, index + 1, text.partition("; ")[0]))
            warn_once(damage_line("", damage[-1:]))


def _picture_frame(source: Source, index: int, side_px: int) -> Frame:
    path = picture_path(source, index)
    size = picture_size(path)
    check_size(size)
    return Frame(float(index), read_picture(path, fitted_size(size, side_px)), size, source.pictures[index])
