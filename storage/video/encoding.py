"""Writes H.264 in MP4, as browsers play it."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from models.errors import UnreadableSource
from storage.core.atomic import atomic_path

TICK_S = Fraction(1, 90_000)
BT601 = 6  # the matrix that the conversion from RGB uses; players would guess another for HD


def write_video(
    path: Path,
    timed_pixels: Iterable[tuple[float, np.ndarray]],
    fps: float,
    comment: str = "",
    threads: int = 1,
    preset: str = "superfast",
) -> None:
    """Each RGB picture, with even sides, is shown at its time. There is a keyframe each second."""
    with (
        atomic_path(path) as partial,
        av.open(str(partial), "w", "mp4", {"movflags": "+faststart"}) as container,
    ):
        container.metadata["comment"] = comment
        options = {"preset": preset, "crf": "23", "g": str(max(round(fps), 1)), "sc_threshold": "0"}
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, options, time_base=TICK_S, thread_count=threads)
        stream.thread_type = (
            "FRAME" if threads > 1 else "SLICE"
        )  # frames are then encoded while more are made
        stream.pix_fmt, stream.codec_context.colorspace = "yuv420p", BT601
        index = -1
        for index, (time_s, pixels) in enumerate(timed_pixels):
            if index == 0:
                stream.height, stream.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(time_s / TICK_S), TICK_S
            container.mux(stream.encode(frame))
        if index < 0:
            raise UnreadableSource("none of its frames can be read")
        container.mux(stream.encode())
