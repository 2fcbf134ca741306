"""Opens a video and finds out what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from models.errors import UnreadableSource
from models.records import Size
from storage.video.timeline import Timeline

MAX_SIDE_PX = 16_384
SIMULATED_TAG = "egopass simulated game"
# Playlists in disguise would open other files or the network.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,mxf,ogg"
RECOPY = "copy it again from the camera, or remove it"


@dataclass(frozen=True)
class Header:
    size: Size  # upright, with square pixels
    quarter_turns: int  # anticlockwise, to get it upright
    first_stamp: int | None
    interlaced: bool
    duration_s: float | None
    simulated: bool


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """Any failure of FFmpeg within the block becomes UnreadableSource."""
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    try:
        with av.open(str(path.absolute()), container_options=options, metadata_errors="replace") as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise UnreadableSource("it holds no video that FFmpeg can decode; remove it")
            yield container
    except av.FFmpegError as error:
        raise UnreadableSource(f"it is incomplete or not a video ({error.strerror}); {RECOPY}") from error


def read_header(path: Path) -> Header:
    with open_video(path) as container:
        stream = container.streams.video[0]
        _check_complete(stream, path)
        check_size((stream.width, stream.height))
        frame = next(container.decode(stream), None)
        if frame is None:
            raise UnreadableSource(f"it holds no frames; {RECOPY}")
        size = (round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height)
        turns = round(frame.rotation / 90) % 4
        return Header(
            size=(size[1], size[0]) if turns % 2 else size,
            quarter_turns=turns,
            first_stamp=frame.pts,
            interlaced=frame.interlaced_frame,
            duration_s=float(stream.duration * (stream.time_base or 0)) if stream.duration else None,
            simulated=container.metadata.get("comment") == SIMULATED_TAG,
        )


def check_size(size: Size) -> None:
    if max(size) > MAX_SIDE_PX:
        raise UnreadableSource(
            f"its frames are {size[0]}x{size[1]}, over the limit of {MAX_SIDE_PX} a side; scale it down"
        )


def _check_complete(stream: av.VideoStream, path: Path) -> None:
    """An index that points past the file's end proves a cut-off copy; a short count alone would not."""
    index, size = stream.index_entries, path.stat().st_size
    if len(index) and index[-1].pos + index[-1].size > size:
        whole = sum(entry.pos + entry.size <= size for entry in index)
        raise UnreadableSource(f"it is incomplete: {whole} of its {len(index)} frames can be read; {RECOPY}")


def video_packets(container: InputContainer) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(video=0) if packet.size)


def read_timeline(path: Path, header: Header) -> Timeline:
    """Reads every packet and decodes none. A header's count of frames is often absent or wrong."""
    with open_video(path) as container:
        stream = container.streams.video[0]
        tick_s = float(stream.time_base or 0)
        promised_s, has_stamps = _promised_end_s(stream), container.format.name != "avi"
        order_unknown = not has_stamps and stream.codec_context.has_b_frames
        stamped = ((each.pts if has_stamps else each.dts, each) for each in video_packets(container))
        # A packet with no stamp is the second field of a frame.
        rows = np.fromiter(
            (
                (stamp or 0, each.is_keyframe, stamp is not None and not each.is_discard)
                for stamp, each in stamped
            ),
            [("stamp", np.int64), ("is_key", bool), ("shown", bool)],
        )
    ticks, shown = rows["stamp"], rows["shown"]
    if has_stamps and header.first_stamp is not None:
        shown &= ticks >= header.first_stamp
    if not shown.any():
        raise UnreadableSource("its frames have no time stamps; convert it to MP4")
    packets = np.flatnonzero(shown)[np.unique(ticks[shown], return_index=True)[1]]
    # Reordered frames without stamps can only be counted from the start.
    is_key = rows["is_key"] & (not order_unknown)
    timeline = Timeline(ticks, is_key, packets, tick_s, has_stamps)
    end_s = ticks[packets[-1]] * tick_s + timeline.step_s
    if promised_s - end_s > 1:
        raise UnreadableSource(
            f"it is incomplete: {len(packets)} frames can be read, "
            f"{end_s:.1f} s of {promised_s:.1f} s; {RECOPY}"
        )
    return timeline


def _promised_end_s(stream: av.VideoStream) -> float:
    """Where the header says that the video ends, for the formats that lose their index when cut off."""
    if stream.container.format.name == "avi":
        return float(stream.frames * (stream.time_base or 0))
    try:
        hours, minutes, seconds = stream.metadata.get("DURATION", "").split(":")
        return int(hours) * 3600 + int(minutes) * 60 + float(seconds)
    except ValueError:
        return 0.0


@lru_cache(maxsize=16)
def stored_size(path: Path) -> Size:
    """The upright size before the pixels are made square, as labelling tools show it."""
    turned = read_header(path).quarter_turns % 2
    with open_video(path) as container:
        stream = container.streams.video[0]
        return (stream.height, stream.width) if turned else (stream.width, stream.height)
