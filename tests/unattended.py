"""What the tests of unattended runs share: the least footage that trains, and ways to wait and compare."""

import os
import socket
import time

from models.records import Label
from pipeline.cli import main
from storage.core.hashing import sha256
from storage.labels.matching import labels_csv
from tasks.builtin import film_game

AWKWARD_NAME = """Spiel Köln 'a' "b" $(touch pwned) `id` 100%j;"""
STEPS = 8
TRAINING = ["--steps", STEPS, "--batch-size", 2, "--pose-prior", "false"]
# Sums of floats, and so the model, can depend on the number of threads.
THREADS = 2
PATIENCE_S = 600  # only a hang should fail a test, however busy the machine


def film_tiny_game(folder):
    """The flags that name it."""
    splits = {"a $(touch pwned).mp4": "train", "b ö.mp4": "train", "c.mp4": "test"}
    for seed, (name, split) in enumerate(splits.items(), 101):
        film_game(folder / "videos" / name, seed, split, 2)
    labels = [Label("c.mp4", time_s, (200, 100, 400, 340), "test") for time_s in (0.4, 1.2)]
    (folder / "labels.csv").write_text(labels_csv(labels))
    return ["--videos", folder / "videos", "--labels", folder / "labels.csv", *TRAINING]


def environment():
    return {**os.environ, "SLURM_CPUS_PER_TASK": str(THREADS)}


def results(workdir):
    return {"model": sha256(workdir / "model.safetensors"), "scores": (workdir / "scores.json").read_text()}


def wait_for(condition, explain=str):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline_s, explain()
        time.sleep(0.2)
    return found


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def egopass(*arguments):
    """In this process, so that a test can patch it."""
    main([str(each) for each in arguments])
