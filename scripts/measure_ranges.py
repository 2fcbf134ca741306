"""Measures the ranges of the default networks' values on some photos of people, for int8."""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from torch import nn

from models.people.appearance import Appearance
from models.people.appearance_network import AppearanceNetwork
from models.people.detector import QueryDetector
from models.people.hf_network import PersonNetwork
from models.people.int8 import watch_ranges
from models.people.shipped import ranges_file
from models.people.torch_runtime import TorchNetwork
from models.settings import DINO, Settings
from storage.core.downloads import hub_folder
from storage.video.pictures import read_picture

# Rounding DETR's first convolution, or its whole attention, loses people. Queries and keys are left out.
DETR_LAYERS = r"backbone\.model\..*act\d|input_projection|coder\.layers.*(fc\d|[vo]_proj)"
APPEARANCE_LAYERS = r"encoder\.layer"


def layers(network: nn.Module, pattern: str) -> Iterable[str]:
    kinds = nn.Conv2d | nn.Linear | nn.ReLU
    return [
        name
        for name, layer in network.named_modules()
        if isinstance(layer, kinds) and re.search(pattern, name)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+", help="About 24, and none that you test on.")
    pictures = [read_picture(path) for path in parser.parse_args().photos]

    detr, dino = PersonNetwork(hub_folder(Settings.detector)), AppearanceNetwork(hub_folder(DINO))
    seen = {
        Settings.detector: watch_ranges(detr, layers(detr, DETR_LAYERS)),
        DINO: watch_ranges(dino, layers(dino, APPEARANCE_LAYERS)),
    }
    detector, appearance = (
        QueryDetector(TorchNetwork(detr, "cpu", None)),
        Appearance(TorchNetwork(dino, "cpu", None)),
    )
    for picture in pictures:
        appearance([picture], [detector([picture])[0].boxes_xyxy])
    for name, ranges in seen.items():
        np.savez_compressed(
            ranges_file(name), **{layer: np.mean(each, axis=0) for layer, each in ranges.items()}
        )
        print(f"{ranges_file(name)}: {len(ranges)} layers")


if __name__ == "__main__":
    main()
