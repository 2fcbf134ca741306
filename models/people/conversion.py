"""Converts a frozen torch network for OpenVINO."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import torch
from openvino.frontend import ConversionExtension, NodeContext

from models.people import int8, int8_graph
from models.people.crops import Crops
from models.people.runtime import OpenVinoNetwork
from models.records import Size

TRIAL_SIZE = (431, 243)  # not the size at which a network is traced
MAX_DIFFERENCE = 0.01  # in scores, and in shares of the picture
AS_TENSOR = torch.as_tensor


def save_for_openvino(
    module: torch.nn.Module, input_size: Size | None, path: Path, ranges: int8_graph.Ranges
) -> None:
    """Write `path` (.xml) and its .bin. Without an input size, the result takes any that the network can.

    The layers named in `ranges` compute in int8.
    """
    int8.mark(module, ranges)
    columns, rows = input_size or (640, 360)
    example = torch.zeros(1, rows, columns, 3, dtype=torch.uint8)
    free_axes = None if input_size else ({1: torch.export.Dim.AUTO, 2: torch.export.Dim.AUTO},)
    # These two would keep the example's sizes, which Deformable DETR gives them, for every picture.
    with torch.no_grad(), patch("torch.linspace", _linspace), patch("torch.as_tensor", _as_tensor):
        program = torch.export.export(module.eval(), (example,), dynamic_shapes=free_axes)
    shape = [1, -1, -1, 3] if free_axes and program.range_constraints else list(example.shape)
    model = ov.convert_model(program, input=[shape], extension=_operators())
    if ranges:
        int8_graph.quantise(model)
    ov.save_model(model, path, compress_to_fp16=False)


def _linspace(start: float, end: float, steps: int, **options: Any) -> torch.Tensor:
    index = torch.arange(0.0, steps, **options)
    return start + index * (end - start) / index[-1].clamp(min=1)


def _as_tensor(values: Any, *arguments: Any, **options: Any) -> torch.Tensor:
    return (torch.tensor if isinstance(values, list) else AS_TENSOR)(values, *arguments, **options)


def _operators() -> list[ConversionExtension]:
    """Those that OpenVINO lacks, or gets wrong."""

    def to_float(node: NodeContext) -> list[ov.Output]:
        return ops.convert(node.get_input(0), np.float32).outputs()

    def smooth_bicubic(node: NodeContext) -> list[ov.Output]:
        """RF-DETR resizes its position embeddings so. OpenVINO takes -0.75 for the kernel's -0.5."""
        values, size, axes = node.get_input(0), node.get_input(1), np.array([2, 3])
        return ops.interpolate(values, size, "bicubic_pillow", "sizes", cube_coeff=-0.5, axes=axes).outputs()

    return [
        ConversionExtension(str(torch.sym_float), to_float),  # in Deformable DETR
        ConversionExtension("aten._upsample_bicubic2d_aa.vec", smooth_bicubic),
    ]


def check_detector_conversion(module: torch.nn.Module, path: Path) -> None:
    """Raises unless the converted detector runs, and gives what torch gives, on a picture of noise."""
    network = OpenVinoNetwork(path, 1, exact=True)
    columns, rows = size = network.input_size or TRIAL_SIZE
    picture = np.random.default_rng(0).integers(0, 256, (rows, columns, 3), np.uint8)
    found = np.column_stack(network(Crops([picture], [np.array([[0, 0, *size]])], [size], smooth=True))[0])
    with torch.no_grad():
        expected = np.column_stack([each[0] for each in module(torch.from_numpy(picture[None]))])
    # Rounding may change which queries are chosen, and their order.
    difference = np.median(np.abs(expected[:, None] - found).max(axis=2).min(axis=1))
    if not difference <= MAX_DIFFERENCE:
        raise ValueError(f"its output differs from torch's by {difference:.2g}")
