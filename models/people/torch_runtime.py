"""Runs a frozen torch network on a GPU, or converts it for OpenVINO."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

import numpy as np
import openvino as ov
import torch

from models.people import int8
from models.people.runtime import Outputs
from models.records import Size

BATCH_SIZE = 64


class TorchNetwork:
    """`module` takes (N, rows, columns, 3) and returns a tuple of tensors."""

    def __init__(self, module: torch.nn.Module, device: str, input_size: Size | None) -> None:
        self._module = module.eval().to(device)
        self._device = torch.device(device)
        self.input_size = input_size

    def __call__(self, pictures: Iterable[np.ndarray]) -> list[Outputs]:
        results: list[Outputs] = []
        half = self._device.type == "cuda"
        with torch.inference_mode(), torch.autocast(self._device.type, torch.float16, enabled=half):
            for _, alike in groupby(pictures, key=np.shape):
                for batch in torch.from_numpy(np.stack(list(alike))).split(BATCH_SIZE):
                    outputs = self._module(batch.to(self._device))
                    results += zip(*(output.float().cpu().numpy() for output in outputs), strict=True)
        return results


def save_for_openvino(
    module: torch.nn.Module, input_size: Size | None, path: Path, ranges: int8.Ranges
) -> None:
    """Write `path` (.xml) and its .bin. Without an input size, the result takes any that the network can.

    The layers named in `ranges` compute in int8.
    """
    int8.mark(module, ranges)
    columns, rows = input_size or (640, 360)
    example = torch.zeros(1, rows, columns, 3, dtype=torch.uint8)
    free_axes = None if input_size else ({1: torch.export.Dim.AUTO, 2: torch.export.Dim.AUTO},)
    with torch.no_grad():
        program = torch.export.export(module.eval(), (example,), dynamic_shapes=free_axes)
    shape = [1, -1, -1, 3] if program.range_constraints else list(example.shape)
    model = ov.convert_model(program, input=[shape])
    if ranges:
        int8.quantise(model)
    ov.save_model(model, path, compress_to_fp16=False)
