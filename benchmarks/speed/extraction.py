"""Frames from 1080p60 video, to JPEG at 960x540."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed.clips import clip, ffmpeg
from benchmarks.speed.timing import compare, seconds
from models.records import Provenance
from storage.results.frames import write_frames
from storage.video.sources import exact_frames, find_sources, sampled_frames
from tasks.core.devices import cores

SIZE = (960, 540)


def ours(video: Path, scratch: Path, times_s: list[float] | None = None) -> float:
    def extract() -> None:
        (source,) = find_sources(video)
        frames = (
            exact_frames(source, times_s, 540, cores())
            if times_s
            else sampled_frames(source, 1, 540, cores())
        )
        write_frames(scratch / "frames.h5", Provenance("frames", "", "", {}, []), frames)

    return seconds(extract)


def with_ffmpeg(video: Path, scratch: Path, before: list[str], filters: str) -> float:
    after = ["-vf", f"{filters}scale=960:540:flags=bilinear", "-fps_mode", "passthrough", "-q:v", 3]
    return seconds(lambda: ffmpeg(*before, "-i", video, *after, scratch / "%d.jpg"))


def with_opencv(video: Path, numbers: list[int]) -> float:
    """Reads on to a near frame, and seeks to a far one."""

    def extract() -> None:
        capture, position = cv2.VideoCapture(str(video)), 0
        for number in numbers:
            if number - position > 60:
                capture.set(cv2.CAP_PROP_POS_FRAMES, position := number)
            for _ in range(number + 1 - position):
                capture.grab()
            position = number + 1
            cv2.imencode(".jpg", cv2.resize(capture.retrieve()[1], SIZE))

    return seconds(extract)


def main(scratch: Path) -> None:
    video = clip(60)
    ours_s = ours(video, scratch)
    work = "one frame a second, 1 min"
    compare(work, ours_s, "`ffmpeg -vf fps,scale`", with_ffmpeg(video, scratch, [], "fps=1,"), 10)
    compare(
        work,
        ours_s,
        "`ffmpeg -skip_frame nokey`",
        with_ffmpeg(video, scratch, ["-skip_frame", "nokey"], ""),
        1,
    )

    video = clip(30, keyframe_s=5)
    peers = {
        "ffmpeg": with_ffmpeg(video, scratch, [], "fps=1,"),
        "OpenCV": with_opencv(video, list(range(0, 1800, 60))),
    }
    best = min(peers, key=peers.__getitem__)
    compare(
        "the same, 30 s with a keyframe every 5 s",
        ours(video, scratch),
        f"{best}, the faster",
        peers[best],
        1,
    )

    video = clip(600)
    numbers = sorted(np.random.default_rng(0).choice(36_000, 200, replace=False).tolist())
    one = ["-i", video, "-frames:v", 1, "-s", "960x540", scratch / "1.jpg"]
    peers = {
        "ffmpeg": seconds(lambda: [ffmpeg("-ss", number / 60, *one) for number in numbers]),
        "OpenCV": with_opencv(video, numbers),
    }
    best = min(peers, key=peers.__getitem__)
    ours_s = ours(video, scratch, [number / 60 for number in numbers])
    compare("200 exact frames from 10 min", ours_s, f"{best}, the faster", peers[best], 2)
