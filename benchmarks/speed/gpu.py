"""python -m benchmarks.speed.gpu prints the table of docs/gpu.md. Every peer runs on the same GPU."""

import sys
import tempfile
from pathlib import Path

import torch

from benchmarks.speed import networks, plain
from benchmarks.speed.clips import SEED, pictures
from benchmarks.speed.timing import HEADER, compare, seconds
from models.errors import UserError
from models.settings import Settings
from models.student.torch_runtime import backbone_features, score
from tasks.builtin import film_game
from tasks.core.devices import cores, devices
from tasks.networks import people_finder
from tasks.student.poses import in_batches
from tasks.student.starting import starting_student

FRAMES = 64


def people(device: str) -> None:
    frames, finder = pictures(FRAMES), people_finder(Settings(), device, cores())
    for work, ours, peer, stock, target in (
        ("detector", finder.detector, "stock transformers", plain.stock_detector(device), None),
        ("boxes, keypoints and facing", finder, "a plain script", plain.stock_people(device), 25),
    ):
        ours_s = seconds(lambda ours=ours: list(map(ours, in_batches(frames))), warm=True)
        peer_s = seconds(lambda stock=stock: list(map(stock, frames)), warm=True)
        compare(f"{work}, a frame", ours_s / FRAMES, peer, peer_s / FRAMES, target)


def student(device: str) -> None:
    frames, network = pictures(FRAMES), starting_student(Settings()).eval().to(device)
    for work, ours, one in (
        ("the student's features", backbone_features, lambda picture: network.features(picture)[0]),
        ("scoring", score, network),
    ):
        ours_s = seconds(lambda ours=ours: ours(network, frames), warm=True)
        with torch.inference_mode():
            peer_s = seconds(
                lambda one=one: [one(torch.tensor(each[None], device=device)).cpu() for each in frames], True
            )
        compare(f"{work}, a frame", ours_s / FRAMES, "frame by frame in float32", peer_s / FRAMES, None)


def main(scratch: Path, device: str) -> None:
    print(f"{torch.cuda.get_device_name(device)}, {cores()} cores, torch {torch.__version__}\n\n{HEADER}")
    people(device)
    student(device)
    film_game(scratch / "game.mp4", SEED, "train", FRAMES)
    networks.training(scratch / "run", scratch / "game.mp4", device)
    networks.openmmlab(scratch, device)


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder), devices("cuda")[0])
    except UserError as error:
        sys.exit(str(error))
