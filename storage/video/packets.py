"""Reads every packet of a video and decodes none, to learn its timeline and what is missing from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import av
import numpy as np

from models.errors import UnreadableSource
from models.records import Damage
from storage.video.header import RECOPY, Header, all_packets, open_video, video_stream
from storage.video.stamps import MAX_REORDERED, repaired
from storage.video.timeline import Timeline

MAX_STAMP = 2**52  # larger ones are garbage, and sums of them would overflow
AVI_HEADER_BYTES = 8
MKV_HEADER_BYTES = 64  # of a cluster and a block; FFmpeg has skipped whatever else lies between two packets
TS_PACKET_BYTES = ((188, 188), (188, 192), (204, 204))  # from its start to its end, and to the next one
STEADY_GAP_S = 0.25  # in a stream made for broadcast, a longer gap is no dropped frame
LAST_SOUND_S = 0.25  # a packet of sound may not say how long it lasts
ANY_GAP_S = 10  # a variable rate may hold a picture this long

ROW = [("stamp", np.int64), ("is_key", bool), ("shown", bool), ("suspect", bool)]


@dataclass
class Extent:
    """Of the packets of all streams."""

    start_s: float = np.inf
    end_s: float = 0.0
    video_end_s: float = 0.0
    first_byte: int = -1
    last_byte: int = 0


def read_timeline(path: Path, header: Header) -> Timeline:
    """A header's count of frames is often absent or wrong."""
    with open_video(path) as container:
        stream, extent = video_stream(container), Extent()
        tick_s, has_stamps = float(stream.time_base or 0), header.container != "avi"
        order_unknown = not has_stamps and stream.codec_context.has_b_frames
        rows = np.fromiter(_rows(stream, header.container, extent), ROW)
        ticks, shown, suspect = rows["stamp"].copy(), rows["shown"], rows["suspect"]
        stamped = np.flatnonzero(shown)
        if not len(stamped) or not tick_s:
            raise UnreadableSource("its frames have no time stamps; convert it to MP4")
        ticks[stamped], shown[stamped], restarts = repaired(ticks[stamped], rows["is_key"][stamped], tick_s)
        suspect[stamped] |= ~shown[stamped]
        # A player starts at the first frame that decodes. A damaged keyframe before it keeps its time.
        starts_whole = rows["is_key"][stamped[0]] or header.container in ("mov", "matroska")
        if has_stamps and header.first_stamp in rows["stamp"][stamped]:
            first = ticks[stamped][rows["stamp"][stamped] == header.first_stamp][0]
            shown &= ticks >= (min(first, ticks[stamped[0]]) if starts_whole else first)
        if not shown.any():
            raise UnreadableSource(f"its time stamps are damaged; {RECOPY}")
        packets = np.flatnonzero(shown)[np.unique(ticks[shown], return_index=True)[1]]
        # Reordered frames without stamps can only be counted from the start.
        timeline = Timeline(ticks, rows["is_key"] & (not order_unknown), packets, tick_s, has_stamps)
        damage = [
            *_lost_start(stream, header.container, extent, path, shown[stamped[0]]),
            *_gaps(timeline, suspect, header.is_broadcast),
            *(_restart(timeline, stamped[each]) for each in restarts),
            *_lost_end(timeline, stream, header.container, extent, path),
        ]
    return replace(timeline, damage=tuple(damage))


def _rows(stream: av.VideoStream, kind: str, extent: Extent) -> Iterator[tuple[int, bool, bool, bool]]:
    """A packet is suspect if something was lost just before it."""
    suspect = False
    # AVI only counts its frames, so after a lost one its index must say which comes next.
    indexed = (
        {each.pos + AVI_HEADER_BYTES: each.timestamp for each in stream.index_entries}
        if kind == "avi"
        else {}
    )
    lost = 0
    for packet in all_packets(stream.container):  # type: ignore[arg-type]
        if packet is None:
            suspect = True
            continue
        is_video = packet.stream_index == stream.index
        if not packet.size:
            suspect |= is_video and kind == "mov"  # elsewhere it stands for a repeated frame
            continue
        # A file that was joined on may bring a video stream of its own, which is not read.
        if packet.pos is not None and (is_video or kind != "mpegts" or packet.stream.type != "video"):
            suspect |= kind == "matroska" and 0 < extent.last_byte < packet.pos - MKV_HEADER_BYTES
            extent.first_byte = packet.pos if extent.first_byte < 0 else extent.first_byte
            extent.last_byte = max(extent.last_byte, packet.pos + packet.size)
        stamp = packet.dts if kind == "avi" else packet.pts
        if is_video and indexed and stamp is not None:
            if (skipped := indexed.get(packet.pos or 0, 0) - stamp) > lost:
                lost, suspect = skipped, True
            stamp += lost
        stamp = stamp if abs(stamp or 0) < MAX_STAMP else None
        if stamp is not None and not packet.is_discard:
            tick_s = float(packet.time_base)
            end_s = (stamp + (packet.duration or 0)) * tick_s
            extent.start_s, extent.end_s = min(extent.start_s, stamp * tick_s), max(extent.end_s, end_s)
            extent.video_end_s = max(extent.video_end_s, end_s) if is_video else extent.video_end_s
        if is_video:
            # A packet with no stamp is the second field of a frame.
            is_shown = stamp is not None and not packet.is_discard
            yield stamp or 0, packet.is_keyframe, is_shown, suspect or packet.is_corrupt
            suspect = False


def _gaps(timeline: Timeline, suspect: np.ndarray, is_broadcast: bool) -> Iterator[Damage]:
    """A gap between two frames is damage if the file shows some there. Otherwise it is a variable rate."""
    times_s, step_s = timeline.times_s, timeline.step_s
    usual_s = max(STEADY_GAP_S, 1.5 * step_s) if is_broadcast else max(ANY_GAP_S, 10 * step_s)
    gaps_s, near = np.diff(times_s), MAX_REORDERED // 4
    for before in np.flatnonzero(gaps_s > 1.5 * step_s).tolist():
        first, last = sorted(timeline.packets[before : before + 2].tolist())
        is_suspect = suspect[max(first - near, 0) : last + near].any()
        if not is_suspect and gaps_s[before] <= usual_s:
            continue
        sides = (gaps_s[max(before - near, 0) : before], gaps_s[before + 1 : before + 1 + near])
        if any(len(side) == near and gaps_s[before] <= 1.5 * np.median(side) for side in sides):
            continue  # the rate is lower here
        start_s, end_s = float(times_s[before] + step_s), float(times_s[before + 1])
        if is_suspect:
            yield Damage.unreadable(start_s, timeline.recovery_s(before + 1))
        else:
            yield Damage(start_s, end_s, f"it has no frames from {start_s:.2f} to {end_s:.2f} s")


def _restart(timeline: Timeline, packet: int) -> Damage:
    at_s = max(float((timeline.stamps[packet] - timeline.stamps[timeline.packets[0]]) * timeline.tick_s), 0)
    return Damage(at_s, at_s, f"its time stamps jump at {at_s:.2f} s, and times count on from there")


def _is_much(unread_bytes: int, size: int) -> bool:
    return unread_bytes > 4096 + size / 50


def _ends_in_ts_packets(path: Path) -> bool:
    """Each starts with a G."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4096, 0))
        tail = file.read()
    return any(set(tail[-start::-length]) == {ord("G")} for start, length in TS_PACKET_BYTES)


def _lost_start(
    stream: av.VideoStream, kind: str, extent: Extent, path: Path, first_is_shown: bool
) -> Iterator[Damage]:
    size = path.stat().st_size
    if kind == "mov" and stream.frames and not stream.duration:
        yield Damage(0, 0, "its header is damaged, so its times may be wrong")
    is_late = kind == "matroska" and extent.start_s > 0.2
    if is_late or not first_is_shown or (kind == "mpegts" and _is_much(extent.first_byte, size)):
        yield Damage(
            0, 0, "its start seems to be missing, so times count from the first frame that can be read"
        )


def _lost_end(
    timeline: Timeline, stream: av.VideoStream, kind: str, extent: Extent, path: Path
) -> Iterator[Damage]:
    end_s, read, size = timeline.duration_s, len(timeline.packets), path.stat().st_size
    # An index that points past the file's end proves a cut-off copy; a short count alone fits an edit list.
    index = stream.index_entries
    is_cut = len(index) > 0 and index[-1].pos + index[-1].size > size
    # Not every packet says how long it is shown.
    extent.video_end_s = max(
        extent.video_end_s, timeline.stamps[timeline.packets[-1]] * timeline.tick_s + timeline.step_s
    )
    short_s = _missing_s(stream, kind, extent)
    slack_s = 0.01 + timeline.step_s * (0.5 if kind == "matroska" else 1.5)  # a trim can fall inside a frame
    if is_cut or short_s > slack_s:
        whole_s = end_s + max(short_s, 0)
        expected = max(round(read * whole_s / end_s) if end_s else 0, read + 1)
        expected = stream.frames if stream.frames > read else expected
        text = f"it is incomplete: {read} of its {expected} frames can be read"
        yield Damage(end_s, whole_s, f"{text}, and none from {end_s:.2f} to {whole_s:.2f} s")
    elif (kind == "mpegts" and not _ends_in_ts_packets(path)) or (
        kind in ("mpegts", "flv") and _is_much(size - extent.last_byte, size)
    ):
        yield Damage(end_s, end_s, f"it is incomplete or damaged after {end_s:.2f} s")


def _missing_s(stream: av.VideoStream, kind: str, extent: Extent) -> float:
    """By how much the packets fall short of the length that the header gives."""
    tick_s = float(stream.time_base or 0)
    whole_s = (stream.container.duration or 0) / av.time_base  # type: ignore[attr-defined]
    if kind == "avi":
        return stream.frames * tick_s - extent.video_end_s
    if kind == "mov":
        # An edit list that ends the picture long before the sound is damaged, and no trim.
        if stream.frames > len(stream.index_entries) and whole_s - extent.video_end_s > 1:
            return whole_s - extent.video_end_s
        return ((stream.start_time or 0) + (stream.duration or 0)) * tick_s - extent.video_end_s
    try:
        hours, minutes, seconds = stream.metadata.get("DURATION", "").split(":")
        return int(hours) * 3600 + int(minutes) * 60 + min(60, float(seconds)) - extent.video_end_s
    except ValueError:
        is_stated = kind in ("matroska", "flv")  # other formats only estimate it
        return whole_s - max(extent.end_s, extent.video_end_s) - LAST_SOUND_S if is_stated else 0.0
