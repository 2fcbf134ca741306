"""RunAll with the ranker, and predict, on footage of play. Where it passes decides how much is tracked."""

import os
import subprocess
from pathlib import Path

from benchmarks.speed.clips import FOLDER, ffmpeg
from benchmarks.speed.timing import BIN, alone, compare, luigi, run, share
from storage.core.tensors import read_about, with_about
from storage.video.sources import find_sources
from tasks.builtin import film_game

FIRST_RELEASE = "67792b1"
PIECE_S = 60


def footage() -> Path:
    """The folder that the variable PLAY names, or else four minutes of the built-in game."""
    if given := os.environ.get("PLAY"):
        return Path(given).resolve()
    for seed in range(500, 504):
        if not (path := FOLDER / f"play/{seed}.mp4").exists():
            film_game(path, seed, "", PIECE_S)
    return path.parent.resolve()


def as_a_camera_writes(scratch: Path, length_s: int, size: str, fps: int, mbit_s: int) -> Path:
    """The footage's first minute, with noise and a keyframe each second, repeated, alone in a folder."""
    source = find_sources(footage())[0]
    piece, path = FOLDER / f"{source.content_id}-{size}-{fps}.mp4", scratch / f"{size}-{length_s}/clip.mp4"
    if not piece.exists():
        piece.parent.mkdir(parents=True, exist_ok=True)
        shape = size.replace("x", ":")
        grain = (
            f"scale={shape}:force_original_aspect_ratio=increase,crop={shape},fps={fps},noise=alls=9:allf=t"
        )
        coding = ["-preset", "superfast", "-b:v", f"{mbit_s}M", "-g", fps, "-sc_threshold", 0, "-an"]
        ffmpeg("-i", source.path, "-t", PIECE_S, "-vf", grain, *coding, piece)
    path.parent.mkdir()
    ffmpeg("-stream_loop", -1, "-i", piece, "-t", length_s, "-c", "copy", path)
    return path


def first_release(scratch: Path) -> None:
    old, flags = scratch / "code", ["--videos", footage(), "--workdir"]
    old.mkdir()
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
    command = ["env", f"PYTHONPATH={old}", BIN / "luigi", "--module", "pipeline"]
    # Either version converts its networks once, which is not timed.
    warm_up = ["--videos", as_a_camera_writes(scratch, 5, "1280x720", 30, 8), "--workdir"]
    for goal in ("RunAll", "FindPasses"):
        run(*command, goal, *warm_up, scratch / "warm-old")
    luigi("RunAll", *warm_up, scratch / "warm-new")
    ours_s, _ = luigi("RunAll", *flags, scratch / "new")
    old_s = sum(run(*command, goal, *flags, scratch / "old")[0] for goal in ("RunAll", "FindPasses"))
    length_s = sum(each.duration_s for each in find_sources(footage()))
    compare(f"RunAll on {length_s:.0f} s of play", ours_s, "0.1.0's RunAll and FindPasses", old_s, 2.5)


def growth(scratch: Path) -> None:
    for length_s in (60, 600):
        video, workdir = as_a_camera_writes(scratch, length_s, "1920x1080", 60, 30), scratch / str(length_s)
        result = luigi("RunAll", "--videos", video, "--workdir", workdir)
        stored_mb = sum(path.stat().st_size for path in workdir.rglob("*")) / 1e6
        work = f"RunAll on {length_s} s of 1080p60, which stores {stored_mb:.0f} MB"
        share(work, result, length_s, 0.33 if length_s == 600 else None)
    alone("BuildReport alone", luigi("BuildReport", "--workdir", workdir, "--force"))


def predict(scratch: Path) -> None:
    short, long = (as_a_camera_writes(scratch, length_s, "1280x720", 30, 8) for length_s in (10, 60))
    luigi("RunAll", "--videos", short, "--workdir", scratch / "run")
    # So short a training finds too few passes, and a ranker that picks as the student does tracks nothing.
    ranker, model = read_about(scratch / "run/model.safetensors")["ranker"], scratch / "model.safetensors"
    ranker["weights"] = dict.fromkeys(ranker["weights"], 1.0)
    model.write_bytes(with_about(scratch / "run/model.safetensors", ranker=ranker))
    command = [BIN / "egopass", "predict", model, "--out"]
    share("`egopass predict` on 10 s of 720p30", run(*command, scratch / "short", short), 10, 0.8)
    share("the same on 60 s", run(*command, scratch / "long", long), 60, 0.7)
    share("the same with `--no-overlay`", run(*command, scratch / "plain", long, "--no-overlay"), 60, 0.3)
