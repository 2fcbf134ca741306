"""Films the built-in game into ordinary MP4 files and a labels.csv. The stages see only those."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from models.records import Label
from models.settings import Settings
from storage.core.atomic import write_if_changed
from storage.labels.matching import labels_csv
from storage.video.encoding import write_video
from storage.video.header import SIMULATED_TAG
from tasks.core.devices import cores
from tasks.core.progress import progress

FOLDER, LABELS = "builtin", "labels.csv"
FPS = 5
GAMES = [("train", 60)] * 6 + [("test", 80)] * 6  # each with its seconds


def _jobs(folder: Path) -> list[tuple[Path, int, str, int]]:
    return [(folder / f"game{seed:02}.mp4", seed, *game) for seed, game in enumerate(GAMES, 1)]


def is_filmed(folder: Path) -> bool:
    """The labels come last, so the footage is whole once they are there."""
    return (folder / LABELS).exists() and all(path.exists() for path, *_ in _jobs(folder))


def film_builtin(folder: Path) -> None:
    if is_filmed(folder):
        return
    jobs = _jobs(folder)
    labels = []
    # Spawned, so that the workers inherit none of this process's threads.
    pool = ProcessPoolExecutor(min(cores(), len(jobs)), multiprocessing.get_context("spawn"))
    with pool, progress("Filming the built-in game", len(jobs), "videos") as tracker:
        for some in pool.map(film_game, *zip(*jobs, strict=True)):
            labels += [replace(each, release_s=round(each.time_s + Settings.lead_s, 3)) for each in some]
            tracker.advance()
    write_if_changed(folder / LABELS, labels_csv(labels).encode())


def film_game(path: Path, seed: int, split: str, duration_s: float) -> list[Label]:
    import cv2

    from models.game import film

    cv2.setNumThreads(1)
    labels = []

    def timed_pixels() -> Iterator[tuple[float, np.ndarray]]:
        for index, shot in enumerate(film(seed, duration_s, FPS)):
            if shot.receiver_xyxy:
                labels.append(Label(path.name, index / FPS, shot.receiver_xyxy, split))
            yield index / FPS, shot.pixels

    write_video(path, timed_pixels(), FPS, SIMULATED_TAG)
    return labels
