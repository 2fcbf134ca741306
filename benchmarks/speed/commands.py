"""Whole commands, start-up included."""

import sys
from pathlib import Path

from benchmarks.speed.clips import clip, ffmpeg
from benchmarks.speed.timing import BIN, alone, compare, luigi, run


def main_job(scratch: Path) -> None:
    video = clip(600)
    ours = luigi("RenderPseudoGT", "--videos", video, "--workdir", scratch)
    peer_s, _ = run(sys.executable, "-m", "benchmarks.speed.plain", video)
    compare("up to the pseudo ground truth, 10 min of 1080p60", ours[0], "a plain script", peer_s, 10)
    stored_mb = sum(path.stat().st_size for path in scratch.glob("*/*.h5")) / 1e6
    alone(f"the same, which stores {stored_mb:.0f} MB", ours)


def many_videos(scratch: Path) -> None:
    (scratch / "videos").mkdir()
    ffmpeg(
        "-i",
        clip(5),
        "-t",
        0.9,
        "-r",
        10,
        "-s",
        "640x360",
        "-metadata",
        "title=number 0000",
        scratch / "one.mp4",
    )
    content = (scratch / "one.mp4").read_bytes()
    for number in range(1000):
        (scratch / "videos" / f"{number}.mp4").write_bytes(
            content.replace(b"number 0000", b"number %04d" % number)
        )
    flags = ["--videos", scratch / "videos", "--workdir", scratch / "run", "--steps", 20]
    alone("RunAll on 1,000 clips of 1 s, 20 steps", luigi("RunAll", *flags))
    alone("the same again, finished", luigi("RunAll", *flags))
    alone("`egopass status` on them", run(BIN / "egopass", "status", scratch / "run"))
