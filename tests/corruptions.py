"""Reads seeded corruptions of videos under a cap on time and memory: python corruptions.py FOLDER COUNT."""

import logging
import random
import resource
import signal
import sys
from pathlib import Path

import numpy as np
from footage import pattern_video

from models.errors import UnreadableSource
from storage.video.sources import find_sources, sampled_frames

MAX_CPU_S, MAX_WALL_S, MAX_BYTES = 10, 120, 3 * 2**30  # for each file
FPS = 5
KINDS = {
    "a.mp4": [],
    "b.mov": ["-movflags", "+faststart"],
    "c.mkv": [],
    "d.ts": ["-c:v", "libx264"],
}


def corrupted(content, rng):
    data, how = bytearray(content), rng.choice(["bytes", "ends", "noise", "zeros", "cut", "drop", "repeat"])
    at, length = rng.randrange(len(data)), rng.choice([4, 64, 512, 4096])
    if how in ("bytes", "ends"):  # headers and indexes lie at the ends
        for _ in range(rng.choice([1, 4, 16])):
            data[rng.randrange(len(data)) if how == "bytes" else rng.randrange(-2000, 2000)] = rng.randrange(
                256
            )
    elif how in ("noise", "zeros"):
        length = min(length, len(data) - at)
        data[at : at + length] = rng.randbytes(length) if how == "noise" else bytes(length)
    elif how == "repeat":
        data[at:at] = data[max(at - length, 0) : at]
    else:
        del data[at : at + length if how == "drop" else None]
    return bytes(data), how


def read(path):
    """The frames, and what the user is told."""
    (source,) = find_sources(path)
    damage = []
    try:
        frames = [] if source.failure else list(sampled_frames(source, FPS, 48, 2, damage))
    except UnreadableSource as error:
        return [], [str(error)]
    return frames, [source.failure] if source.failure else [each.text for each in damage]


def is_shifted(frame, whole):
    """Whether it is exactly the picture of another time."""
    return any(
        abs(each.time_s - frame.time_s) > 0.05 and np.array_equal(each.pixels, frame.pixels) for each in whole
    )


def main(folder, count):
    logging.disable()
    audio = ["-f", "lavfi", "-i", "sine=d=6", "-r", "10", "-g", "10", "-c:a", "aac", "-b:a", "16k"]
    paths = [
        pattern_video(folder / name, *audio, *options, size="96x64", seconds=6)
        for name, options in KINDS.items()
    ]
    wholes = [read(path) for path in paths]
    assert all(len(frames) >= 6 * FPS and not told for frames, told in wholes), [told for _, told in wholes]
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    silent, outcomes = [], {"whole": 0, "in part, with a message": 0, "refused": 0}
    for seed in range(count):
        original, (whole, _) = paths[seed % len(paths)], wholes[seed % len(paths)]
        content, how = corrupted(original.read_bytes(), random.Random(seed))
        path = folder / f"corrupted{original.suffix}"
        path.write_bytes(content)
        print(f"seed {seed}, {original.name}, {how}:", end=" ", flush=True)
        # Either signal ends the process, even inside FFmpeg.
        signal.setitimer(signal.ITIMER_PROF, MAX_CPU_S)
        signal.alarm(MAX_WALL_S)
        frames, told = read(path)
        print(len(frames), "frames", *told)
        if not told and (len(frames) < len(whole) or any(is_shifted(each, whole) for each in frames)):
            silent.append(seed)
        outcomes["refused" if not frames else "in part, with a message" if told else "whole"] += 1
    print(outcomes, "silent:", silent)
    return bool(silent)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
