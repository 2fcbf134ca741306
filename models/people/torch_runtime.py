"""Runs a frozen torch network on a GPU."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import torch
import torchvision  # noqa: F401  It registers the operator in cut().

from models.errors import UserError
from models.people.crops import Crops
from models.people.runtime import Outputs
from models.records import Size

BATCH_SIZE = 64


class TorchNetwork:
    """`module` takes (N, rows, columns, 3) and returns a tuple of tensors."""

    def __init__(self, module: torch.nn.Module, device: str, input_size: Size | None) -> None:
        self._module = module.eval().to(device)
        self._device = torch.device(device)
        self.input_size = input_size

    def __call__(self, crops: Crops) -> list[Outputs]:
        results: list[Outputs] = []
        half = self._device.type == "cuda"
        with torch.inference_mode(), torch.autocast(self._device.type, torch.float16, enabled=half):
            for alike in cut(crops, self._device):
                for batch in alike.split(BATCH_SIZE):
                    outputs = self._module(batch.to(self._device))
                    results += zip(*(output.float().cpu().numpy() for output in outputs), strict=True)
        if not all(np.isfinite(output).all() for outputs in results for output in outputs):
            # A score of NaN is under every threshold, and would be stored as a frame with nobody in it.
            raise UserError(
                f"{type(self._module).__name__} gave NaN or infinity in float16 on {self._device}; "
                "choose another model, or use --device cpu."
            )
        return results


def cut(crops: Crops, device: torch.device) -> Iterator[torch.Tensor]:
    """The crops in order, as (N, rows, columns, 3) floats for each run of like-sized pictures."""
    wanted = (
        each for each in zip(crops.pictures, crops.windows_xyxy, crops.sizes, strict=True) if len(each[1])
    )
    for (_, size), alike in groupby(wanted, key=lambda each: (each[0].shape, each[2])):
        pictures, windows, _ = zip(*alike, strict=True)
        pixels = torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2).float()
        corners = np.vstack(windows).astype(np.float32)
        if not crops.smooth:  # roi_align repeats the edge, and samples a cell's centre and not its corner
            pixels = torch.nn.functional.pad(pixels, (1, 1, 1, 1))
            corners += 1.5 - np.tile((corners[:, 2:] - corners[:, :2]) / size, 2) / 2
        owners = np.repeat(np.arange(len(windows)), [len(each) for each in windows])
        boxes = torch.tensor(np.column_stack([owners, corners]), dtype=torch.float32, device=device)
        # Once training has asked for determinism, torchvision's wrapper takes a Python path that would not
        # fit any GPU. The operator's forward pass is deterministic as it is.
        scale, samples, aligned = 1.0, -1 if crops.smooth else 1, True
        found = torch.ops.torchvision.roi_align(pixels, boxes, scale, size[1], size[0], samples, aligned)
        yield found.permute(0, 2, 3, 1) / (1 if crops.smooth else 255)
