"""Opens a video and finds out what it holds."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from models.errors import UnreadableSource
from models.records import Size

MAX_SIDE_PX = 16_384
SIMULATED_TAG = "egopass simulated game"
# Playlists in disguise would open other files or the network.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,mxf,ogg,dv,gif,yuv4mpegpipe,nut,ivf"
MAX_READ_ERRORS = 1000  # in a row, before the rest of the file is given up
RECOPY = "copy it again from the camera, or remove it"


@dataclass(frozen=True)
class Header:
    size: Size  # upright, with square pixels
    quarter_turns: int  # anticlockwise, to get it upright
    mirrored: bool  # top to bottom, before it is turned
    first_stamp: int | None
    interlaced: bool
    duration_s: float | None  # None where only its packets can tell
    simulated: bool
    container: str  # FFmpeg's first name for its format

    @property
    def is_broadcast(self) -> bool:
        """Such files have no index, keep a steady rate, and may be joined end to end."""
        return self.container in ("mpegts", "mpeg")


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """Any failure of FFmpeg within the block becomes UnreadableSource."""
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    try:
        with av.open(str(path.absolute()), container_options=options, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise UnreadableSource(f"it is incomplete or not a video ({error.strerror}); {RECOPY}") from error


def video_stream(container: InputContainer) -> av.VideoStream:
    """The one that a player shows: no cover picture, and the default among several."""
    streams = [
        each
        for each in container.streams.video
        if each.codec_context is not None and Disposition.attached_pic not in each.disposition
    ]
    if not streams:
        raise UnreadableSource("it holds no video that FFmpeg can decode; remove it")
    return max(streams, key=lambda each: Disposition.default in each.disposition)


def all_packets(container: InputContainer) -> Iterator[av.Packet | None]:
    """Reads on past damage, and gives None for each failed read."""
    errors = 0
    while errors < MAX_READ_ERRORS:
        try:
            for packet in container.demux():
                errors = 0
                yield packet
            return
        except IndexError:  # PyAV's, at the end of a file in which damage or a join made a new stream appear
            return
        except av.FFmpegError:
            errors += 1
            yield None


def video_packets(container: InputContainer) -> Iterator[av.Packet]:
    index = video_stream(container).index
    return (
        each
        for each in all_packets(container)
        if each is not None and each.size and each.stream_index == index
    )


def read_header(path: Path) -> Header:
    with open_video(path) as container:
        stream, kind = video_stream(container), container.format.name.partition(",")[0]
        check_size((stream.width, stream.height))
        frame = _first_frame(container, stream)
        size = (round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height)
        check_size(size)
        if min(size) < 1:
            raise UnreadableSource(f"its header gives its frames no width; {RECOPY}")
        turns = round(frame.rotation / 90) % 4 if abs(frame.rotation) <= 360 else 0
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist() if matrix else [0] * 9
        header = Header(
            size=(size[1], size[0]) if turns % 2 else size,
            quarter_turns=turns,
            mirrored=a * d < b * c,
            first_stamp=frame.pts,
            interlaced=frame.interlaced_frame,
            duration_s=float(stream.duration * (stream.time_base or 0)) if stream.duration else None,
            simulated=container.metadata.get("comment") == SIMULATED_TAG,
            container=kind,
        )
        # A broadcast's length is a guess from its first and last stamps.
        return (
            replace(header, duration_s=None) if header.is_broadcast or (stream.duration or 0) < 0 else header
        )


def _first_frame(container: InputContainer, stream: av.VideoStream) -> av.VideoFrame:
    for packet in chain(video_packets(container), [None]):
        with suppress(av.FFmpegError):
            for frame in stream.codec_context.decode(packet):
                return frame
    raise UnreadableSource(f"it is incomplete or damaged, and none of its frames can be read; {RECOPY}")


def check_size(size: Size) -> None:
    if max(size) > MAX_SIDE_PX:
        raise UnreadableSource(
            f"its frames are {size[0]}x{size[1]}, over the limit of {MAX_SIDE_PX} a side; scale it down"
        )


@lru_cache(maxsize=16)
def stored_size(path: Path) -> Size:
    """The upright size before the pixels are made square, as labelling tools show it."""
    turned = read_header(path).quarter_turns % 2
    with open_video(path) as container:
        stream = video_stream(container)
        return (stream.height, stream.width) if turned else (stream.width, stream.height)
