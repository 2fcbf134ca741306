"""The default student on the CPU, against the same weights in torch."""

from pathlib import Path

import numpy as np

from benchmarks.speed.clips import SEED
from benchmarks.speed.timing import compare, seconds
from models.game import film
from models.settings import Settings
from models.student.config import RANGES_FILE
from models.student.openvino_runtime import OpenVinoStudent
from models.student.torch_runtime import backbone_features, score
from tasks.core.devices import cores
from tasks.student.starting import starting_student

FRAMES, STORED_SIZE = 16, (960, 540)


def main(scratch: Path) -> None:
    frames = [shot.pixels for shot in film(SEED, FRAMES, fps=1, size=STORED_SIZE)]
    network = starting_student(Settings()).eval()
    weights = {name: each.numpy() for name, each in network.state_dict().items()}
    student = OpenVinoStudent(network.config, weights, dict(np.load(RANGES_FILE)), cores())
    for work, ours, peer, in_torch, target in (
        ("the student's features", student.features, "torch in mixed precision", backbone_features, 2.5),
        ("scoring", student, "torch in float32", score, 4),
    ):
        ours_s = seconds(lambda ours=ours: ours(frames), warm=True)
        peer_s = seconds(lambda in_torch=in_torch: in_torch(network, frames), warm=True)
        compare(f"{work}, a frame", ours_s / FRAMES, peer, peer_s / FRAMES, target)
