"""Footage in a form that any browser shows on our clock: the user's own file, or else a cached copy."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from PIL import ExifTags, Image

from models.records import Source
from storage.core.atomic import atomic_path, write_if_changed
from storage.core.hashing import sampled_id
from storage.video.decoding import Video, fitted_size
from storage.video.encoding import write_video
from storage.video.header import open_video, video_packets, video_stream
from storage.video.pictures import encode_jpeg, picture_size, read_picture

VERSION = 2  # raise it when the meaning of a cached file changes
COPY_SIDE_PX = 720


@dataclass(frozen=True)
class Playback:
    route: str  # "original", "rewrap" for the same packets in a plain MP4, or "proxy"
    gaps: list[list[int]]  # between frames, as runs of [ticks, count]
    tick_s: float
    offset_s: float  # where our first frame lies on the clock of the file that is played

    @property
    def frames(self) -> int:
        return 1 + sum(count for _, count in self.gaps)


def copy_path(source: Source, cache: Path) -> Path:
    return cache / f"{source.content_id}-{VERSION}.mp4"


def read_playback(source: Source, cache: Path) -> Playback:
    """Cached, since it takes a read of the whole file."""
    path = copy_path(source, cache).with_suffix(".json")
    try:
        return Playback(**json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        playback = _playback(Video(source.path))
        write_if_changed(path, json.dumps(asdict(playback)).encode())
        return playback


def _playback(video: Video) -> Playback:
    timeline, route = video.timeline, _route(video)
    shown = timeline.stamps[timeline.packets]
    gaps = [[ticks, len(list(run))] for ticks, run in groupby(np.diff(shown).tolist())]
    offset_ticks = int(shown[0] - timeline.stamps.min()) if route == "rewrap" else 0
    return Playback(route, gaps, timeline.tick_s, offset_ticks * timeline.tick_s)


def _route(video: Video) -> str:
    with open_video(video.path) as container:
        codec, is_mp4 = video_stream(container).codec_context, "mp4" in container.format.name
        decodable = codec.name == "h264" and codec.pix_fmt in ("yuv420p", "yuvj420p")
    if not decodable or video.header.interlaced or not video.timeline.has_stamps:
        return "proxy"
    if video.header.mirrored or video.timeline.damage:  # browsers cannot be trusted with either
        return "proxy"
    # Browsers differ on where a trimmed or late-starting file begins.
    starts_plainly = video.header.first_stamp == video.timeline.stamps.min() == 0
    return "original" if is_mp4 and starts_plainly else "rewrap"


def write_copy(
    source: Source, playback: Playback, path: Path, threads: int, advance: Callable[[], None]
) -> None:
    """`advance` is called for each frame."""
    video = Video(source.path)
    if playback.route == "rewrap":
        _rewrap(video, path, advance)
    else:
        fps = 1 / (video.timeline.step_s or 1)
        write_video(path, _even_frames(video, threads, advance), fps, threads=threads)


def _rewrap(video: Video, path: Path, advance: Callable[[], None]) -> None:
    """Decodes nothing. Frames that a trim hides come before the offset, and are never shown."""
    stamps = video.timeline.stamps - video.timeline.stamps.min()
    # Matroska stores no decoding times, so make ones that rise and never pass their frame's own.
    rising = np.sort(stamps)
    decoding_stamps = rising - (rising - stamps).max()
    with (
        open_video(video.path) as original,
        atomic_path(path) as partial,
        av.open(str(partial), "w", "mp4") as copy,
    ):
        stream = copy.add_stream_from_template(video_stream(original))
        for packet, pts, dts in zip(video_packets(original), stamps, decoding_stamps, strict=True):
            packet.stream, packet.pts, packet.dts = stream, int(pts), int(dts)
            copy.mux(packet)
            advance()


def _even_frames(
    video: Video, threads: int, advance: Callable[[], None]
) -> Iterator[tuple[float, np.ndarray]]:
    for frame in video.frames(np.arange(len(video.timeline.packets)), COPY_SIDE_PX, threads):
        width, height = frame.size
        even = (width + width % 2, height + height % 2)
        pixels = frame.pixels if even == frame.size else np.array(Image.fromarray(frame.pixels).resize(even))
        advance()
        yield frame.time_s, pixels


def showable_picture(path: Path, cache: Path) -> Path:
    """Browsers show no TIFF, and agree on EXIF orientation only in JPEG."""
    size = picture_size(path)
    with Image.open(path) as picture:
        upright = picture.getexif().get(ExifTags.Base.Orientation, 1) == 1
        if picture.format in ("JPEG", "MPO") or (upright and picture.format != "TIFF"):
            return path
    copy = cache / f"{sampled_id(path)}-{VERSION}.jpg"
    if not copy.exists():
        write_if_changed(copy, encode_jpeg(read_picture(path, fitted_size(size, COPY_SIDE_PX))))
    return copy
