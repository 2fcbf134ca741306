"""Footage for the benchmarks: the built-in game, with noise that brings it to a camera's bit rate."""

import subprocess
from pathlib import Path

import numpy as np

from models.game import film
from storage.video.encoding import write_video

FOLDER = Path("runs/bench")
SEED, PIECE_S = 500, 10


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def clip(length_s: int, keyframe_s: int = 1) -> Path:
    """One piece of 1080p60, repeated, alone in a folder."""
    master, piece = FOLDER / "master.mp4", FOLDER / f"piece-{keyframe_s}.mp4"
    path = FOLDER / f"{piece.stem}-{length_s}s" / "clip.mp4"
    if not master.exists():
        write_video(master, ((n / 60, shot.pixels) for n, shot in enumerate(film(SEED, PIECE_S, 60))), 60)
    if not piece.exists():
        grain = "fps=60,noise=alls=9:allf=t,scale=1920x1080"
        keyframes = ["-g", 60 * keyframe_s, "-sc_threshold", 0]
        ffmpeg("-i", master, "-vf", grain, "-preset", "superfast", "-b:v", "30M", *keyframes, piece)
    if not path.exists():
        path.parent.mkdir()
        ffmpeg("-stream_loop", -1, "-i", piece, "-t", length_s, "-c", "copy", path)
    return path


def pictures(count: int) -> list[np.ndarray]:
    return [shot.pixels for shot in film(SEED, count, fps=1, size=(768, 432))]
