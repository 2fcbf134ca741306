"""Measures the ranges of the default student's backbone on some photos and simulated frames, for int8."""

import argparse
from pathlib import Path

import numpy as np
import torch

from models.game import film
from models.people.int8 import watch_ranges
from models.settings import Settings
from models.student.config import RANGES_FILE
from models.student.shapes import BLOCKS
from storage.video.pictures import read_picture
from tasks.student.starting import starting_student

# The first block stays in floating point, since it alone would cause half of the error.
LAYERS = [f"blocks.{index}.{name}" for index in range(1, BLOCKS) for name in ("qkv", "out", "fc1", "fc2")]
GAME_SEED, GAME_FRAMES = 500, 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="About 16, and none that you test on.")
    pictures = [read_picture(path) for path in parser.parse_args().photos]
    pictures += [shot.pixels for shot in film(GAME_SEED, GAME_FRAMES, fps=1)]

    student = starting_student(Settings()).requires_grad_(False)
    seen = watch_ranges(student.backbone, LAYERS)
    for picture in pictures:
        student.features(torch.tensor(picture[None]))
    np.savez_compressed(RANGES_FILE, **{layer: np.mean(each, axis=0) for layer, each in seen.items()})
    print(f"{RANGES_FILE}: {len(seen)} layers")


if __name__ == "__main__":
    main()
