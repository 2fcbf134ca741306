"""Decodes chosen frames of a video, upright and in RGB, and as little else as it can."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from pathlib import Path

import av
import numpy as np

from models.errors import UnreadableSource
from models.records import Frame, Size
from storage.video.header import RECOPY, Header, open_video, read_header, read_timeline, video_packets
from storage.video.timeline import Run, Timeline

HDR_TRANSFERS = (16, 18)  # PQ and HLG
MAX_HELD_FRAMES = 16  # a run that yields more is streamed, so that memory stays flat


def fitted_size(size: Size, side_px: int) -> Size:
    """`size`, shrunk if need be so that its shorter side is side_px."""
    scale = min(1.0, side_px / min(size))
    return round(size[0] * scale), round(size[1] * scale)


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header = read_header(path)
        self.timeline = read_timeline(path, self.header)

    def frames(self, numbers: np.ndarray, side_px: int, threads: int) -> Iterator[Frame]:
        """The frames with these rising numbers. Runs between keyframes are decoded side by side."""
        whole_groups = self.header.interlaced or not self.timeline.has_stamps
        local = threading.local()

        with open_video(self.path) as container, ExitStack() as decoders, ThreadPoolExecutor(threads) as pool:
            stream = container.streams.video[0]
            stream.thread_type, stream.thread_count = "AUTO", threads

            def decode(decoder: av.VideoStream, run: Run, packets: Iterable[av.Packet]) -> Iterator[Frame]:
                for number, frame in _decode_run(decoder, packets, run, self.timeline, whole_groups):
                    pixels = _upright_rgb(frame, self.header, side_px)
                    yield Frame(float(self.timeline.times_s[number]), pixels, self.header.size, number=number)

            def decode_aside(run: Run, packets: list[av.Packet]) -> list[Frame]:
                if not hasattr(local, "decoder"):
                    local.decoder = decoders.enter_context(open_video(self.path)).streams.video[0]
                    local.decoder.thread_count = 1
                return list(decode(local.decoder, run, packets))

            runs = self.timeline.runs(numbers, whole_groups)
            all_packets, position = video_packets(container), 0
            pending: deque[Future[list[Frame]]] = deque()
            for run in runs:
                packets = islice(all_packets, run.start - position, run.stop - position)
                position = run.stop
                streamed = len(run.numbers) > MAX_HELD_FRAMES or len(runs) == 1
                while len(pending) > (0 if streamed else 2 * threads):
                    yield from pending.popleft().result()
                if streamed:
                    yield from decode(stream, run, packets)
                else:
                    pending.append(pool.submit(decode_aside, run, list(packets)))
            while pending:
                yield from pending.popleft().result()


def _decode_run(
    stream: av.VideoStream, packets: Iterable[av.Packet], run: Run, timeline: Timeline, whole_groups: bool
) -> Iterator[tuple[int, av.VideoFrame]]:
    stamps = timeline.stamps[timeline.packets[run.numbers]].tolist()
    wanted = deque(zip(run.numbers, stamps, strict=True))
    frames = _decode(stream, packets, None if whole_groups else set(stamps))
    in_order = iter(timeline.stamps[run.start : run.stop].tolist())
    # The two fields of a frame may be packets of their own, and then the frame stands for both.
    slack = round(timeline.step_s / timeline.tick_s) + 1 if whole_groups and timeline.has_stamps else 0
    held, held_stamp = None, 0
    for frame in _then_none(frames):
        stamp = None if frame is None else frame.pts if timeline.has_stamps else next(in_order, None)
        while wanted and held is not None and (stamp is None or stamp > wanted[0][1]):
            if not 0 <= wanted[0][1] - held_stamp <= slack:
                break
            yield wanted.popleft()[0], held
        if stamp is not None:
            held, held_stamp = frame, stamp
    if wanted:
        raise UnreadableSource(f"it is damaged near {timeline.times_s[wanted[0][0]]:.1f} s; {RECOPY}")


def _then_none(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame | None]:
    yield from frames
    yield None


def _decode(
    stream: av.VideoStream, packets: Iterable[av.Packet], wanted_stamps: set[int] | None
) -> Iterator[av.VideoFrame]:
    decoder = stream.codec_context
    # Only these codecs take the choice packet by packet.
    can_skip = wanted_stamps is not None and decoder.name in ("h264", "hevc")
    for packet in packets:
        if can_skip and wanted_stamps:
            decoder.skip_frame = "DEFAULT" if packet.pts in wanted_stamps else "NONREF"
        yield from decoder.decode(packet)
    yield from decoder.decode(None)
    decoder.flush_buffers()


def _upright_rgb(frame: av.VideoFrame, header: Header, side_px: int) -> np.ndarray:
    width, height = fitted_size(header.size, side_px)
    size = (height, width) if header.quarter_turns % 2 else (width, height)
    is_hdr = frame.color_trc in HDR_TRANSFERS
    layout = (frame.width, frame.height, frame.format.name)
    # An HDR converter takes seconds to build, so the threads share one.
    graph, lock = _converter(layout, size, is_hdr, frame.interlaced_frame, is_hdr or threading.get_ident())
    with lock:
        graph.push(frame)
        converted = graph.pull()
    return np.ascontiguousarray(np.rot90(converted.to_ndarray(), header.quarter_turns))


@lru_cache(maxsize=64)
def _converter(
    layout: tuple[int, int, str], size: Size, is_hdr: bool, interlaced: bool, owner: int
) -> tuple[av.filter.Graph, threading.Lock]:
    graph = av.filter.Graph()
    graph.threads = 1
    colour = ":out_transfer=bt709:out_primaries=bt709" if is_hdr else ""
    width, height, pixel_format = layout
    graph.link_nodes(
        graph.add_buffer(
            width=width, height=height, format=av.VideoFormat(pixel_format), time_base=Fraction(1)
        ),
        *([graph.add("field", "top")] if interlaced else []),  # one field has no combing
        graph.add("scale", f"w={size[0]}:h={size[1]}:flags=bilinear{colour}"),
        graph.add("format", "rgb24"),
        graph.add("buffersink"),
    ).configure()
    return graph, threading.Lock()
