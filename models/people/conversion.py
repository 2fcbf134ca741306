"""Converts a frozen torch network for OpenVINO."""

from pathlib import Path

import openvino as ov
import torch

from models.people import int8
from models.records import Size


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
