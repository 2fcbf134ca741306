"""Decodes chosen frames of a video, upright and in RGB, and as little else as it can."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from fractions import Fraction
from functools import lru_cache
from heapq import heappop, heappush
from itertools import chain, islice
from math import inf
from pathlib import Path

import av
import numpy as np

from models.records import Damage, Frame, Size
from storage.video.damage import damage_line, merged, warn_once
from storage.video.header import Header, open_video, read_header, video_packets, video_stream
from storage.video.packets import read_timeline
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
        self._undecoded: list[Damage] = []

    @property
    def damage(self) -> list[Damage]:
        """What its packets show, and what the decoding has met so far."""
        return merged([*self.timeline.damage, *self._undecoded], 1.5 * self.timeline.step_s)

    def frames(self, numbers: np.ndarray, side_px: int, threads: int) -> Iterator[Frame]:
        """The frames with these rising numbers. Damaged ones are skipped, with a warning."""
        try:
            yield from self._frames(numbers, side_px, threads)
        finally:
            if damage := self.damage:
                warn_once(damage_line(str(self.path), damage))

    def _frames(self, numbers: np.ndarray, side_px: int, threads: int) -> Iterator[Frame]:
        """Runs between keyframes are decoded side by side."""
        local = threading.local()
        numbers = numbers[~self.timeline.is_damaged(self.timeline.times_s[numbers])]

        with open_video(self.path) as container, ExitStack() as decoders, ThreadPoolExecutor(threads) as pool:
            stream = video_stream(container)
            stream.thread_type, stream.thread_count = "AUTO", threads

            def decode_aside(run: Run, packets: list[av.Packet]) -> list[Frame]:
                if not hasattr(local, "decoder"):
                    local.decoder = video_stream(decoders.enter_context(open_video(self.path)))
                    local.decoder.thread_count = 1
                return list(self._run_frames(local.decoder, run, packets, side_px))

            runs = self.timeline.runs(numbers, self._needs_whole_groups)
            numbered = enumerate(video_packets(container))
            pending: deque[Future[list[Frame]]] = deque()
            for run in runs:
                packets = _packets_of(run, numbered)
                streamed = len(run.numbers) > MAX_HELD_FRAMES or len(runs) == 1
                while len(pending) > (0 if streamed else 2 * threads):
                    yield from pending.popleft().result()
                if streamed:
                    yield from self._run_frames(stream, run, packets, side_px)
                else:
                    pending.append(pool.submit(decode_aside, run, list(packets)))
            while pending:
                yield from pending.popleft().result()

    @property
    def _needs_whole_groups(self) -> bool:
        return self.header.interlaced or not self.timeline.has_stamps

    def _run_frames(
        self, stream: av.VideoStream, run: Run, packets: Iterable[av.Packet], side_px: int
    ) -> Iterator[Frame]:
        timeline, smeared_until_s = self.timeline, 0.0
        for number, frame, is_wanted in _decode_run(stream, packets, run, timeline, self._needs_whole_groups):
            time_s, pixels = float(timeline.times_s[number]), None
            if frame is not None and not frame.is_corrupt and is_wanted and time_s >= smeared_until_s:
                with suppress(av.FFmpegError, ValueError):  # damage can give a frame any size and format
                    pixels = _upright_rgb(frame, self.header, side_px)
            if pixels is not None:
                yield Frame(time_s, pixels, self.header.size, number=number)
            elif time_s >= smeared_until_s:
                is_last = number + 1 == len(timeline.times_s)
                smeared_until_s = timeline.duration_s if is_last else timeline.recovery_s(number + 1)
                self._undecoded.append(Damage.unreadable(time_s, smeared_until_s))


def _packets_of(run: Run, numbered: Iterator[tuple[int, av.Packet]]) -> Iterator[av.Packet]:
    for index, packet in numbered:
        if index >= run.start:
            yield packet
        if index >= run.stop - 1:
            return


def _decode_run(
    stream: av.VideoStream, packets: Iterable[av.Packet], run: Run, timeline: Timeline, whole_groups: bool
) -> Iterator[tuple[int, av.VideoFrame | None, bool]]:
    """Each wanted frame, or None where it cannot be had. Between them, damaged frames that are not wanted."""
    stamps = timeline.stamps[timeline.packets[run.numbers]].tolist()
    wanted = deque(zip(run.numbers, stamps, strict=True))
    # The two fields of a frame may be packets of their own, and then the frame stands for both.
    slack = round(timeline.step_s / timeline.tick_s) + 1 if whole_groups and timeline.has_stamps else 0
    decoded = _decode(stream, packets, run, timeline, None if whole_groups else set(stamps))
    held, held_stamp = None, 0.0
    for stamp, frame in chain(decoded, [(inf, None)]):
        while wanted and stamp > wanted[0][1]:
            number, wanted_stamp = wanted.popleft()
            yield number, held if 0 <= wanted_stamp - held_stamp <= slack else None, True
        if wanted and (frame is None or frame.is_corrupt) and stamp < wanted[0][1]:
            time_s = (stamp - timeline.stamps[timeline.packets[0]]) * timeline.tick_s
            if time_s >= 0:
                yield int(timeline.numbers_at(time_s)), None, False
        held, held_stamp = frame, stamp


def _decode(
    stream: av.VideoStream,
    packets: Iterable[av.Packet],
    run: Run,
    timeline: Timeline,
    wanted: set[int] | None,
) -> Iterator[tuple[int, av.VideoFrame | None]]:
    """Frames with their stamps, in the order shown. None stands for that of a packet which did not decode."""
    decoder, stamps = stream.codec_context, timeline.stamps[run.start : run.stop].tolist()
    # Only these codecs take the choice packet by packet.
    can_skip = wanted is not None and decoder.name in ("h264", "hevc")
    in_order, last = iter(stamps), -inf
    doubted: list[int] = []  # a heap of stamps that are lost unless their frames come
    for index, packet in enumerate(chain(packets, [None])):
        if packet is not None:
            if packet.pts is not None and timeline.has_stamps:
                packet.pts = stamps[index]
            if can_skip and wanted:
                decoder.skip_frame = "DEFAULT" if stamps[index] in wanted else "NONREF"
            if wanted and timeline.is_key[run.start + index] and not packet.is_discard:
                heappush(doubted, stamps[index])  # a decoder may drop one with no error
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            frames = []
            # Each thread delays the error by a packet.
            recent = stamps[max(index + 1 - decoder.thread_count, 0) : index + 1]
            for stamp in recent if timeline.has_stamps else islice(in_order, 1):
                heappush(doubted, stamp)
        for frame in frames:
            shown = frame.pts if timeline.has_stamps else next(in_order, None)
            if shown is not None and shown >= last:
                while doubted and doubted[0] <= shown:
                    if last < (lost := heappop(doubted)) < shown:
                        yield lost, None
                yield (last := shown), frame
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
    pixels = converted.to_ndarray()
    return np.ascontiguousarray(np.rot90(pixels[::-1] if header.mirrored else pixels, header.quarter_turns))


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
