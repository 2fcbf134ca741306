"""Marks a torch network's layers for 8-bit arithmetic, which OpenVINO then uses on a CPU that has it.

The ranges of the layers' values ship with egopass. Measuring them on the user's videos would make one
video's poses depend on the others.
"""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
import openvino as ov
import openvino.opset13 as ops
import torch
from torch import nn

from models.people.runtime import weight_bits

Ranges = Mapping[str, np.ndarray]  # a low and a high value, by the name of a layer


def _is_weighted(layer: nn.Module) -> bool:
    return isinstance(layer, nn.Conv2d | nn.Linear)


def _watch(layer: nn.Module, see: partial[torch.Tensor]) -> None:
    """A ReLU's output feeds a convolution and a shortcut alike. Other layers are seen at their input."""
    if _is_weighted(layer):
        layer.register_forward_pre_hook(lambda _, inputs: see(inputs[0]))
    else:
        layer.register_forward_hook(lambda _, inputs, output: see(output))


def watch_ranges(network: nn.Module, names: Iterable[str]) -> dict[str, list[np.ndarray]]:
    """From now on, each pass through the network adds its lowest and highest value to each layer's list."""
    seen: dict[str, list[np.ndarray]] = {name: [] for name in names}

    def record(name: str, values: torch.Tensor) -> torch.Tensor:
        seen[name].append(np.array(values.aminmax(), np.float64))
        return values

    for name in seen:
        _watch(network.get_submodule(name), partial(record, name))
    return seen


def mark(network: nn.Module, ranges: Ranges) -> None:
    """torch cannot export quantisation, so each range goes through as a clamp, for quantise() to find."""
    for name, (low, high) in ranges.items():
        _watch(
            network.get_submodule(name),
            partial(nn.functional.hardtanh, min_val=min(float(low), 0.0), max_val=float(high)),
        )


def quantise(model: ov.Model) -> None:
    """Quantises the marked values to bytes, and the weights that they meet."""
    for clamp in _marks(model):
        low, high = (clamp.get_attributes()[end] for end in ("min", "max"))
        step = (high - low) / 255
        low = round(low / step) * step  # so that 0, which pads a convolution, is exact
        ends = [np.float32(low), np.float32(low + 255 * step)] * 2
        quantised = ops.fake_quantize(clamp.input_value(0), *ends, 256)
        clamp.output(0).replace(quantised.output(0))
    for node in model.get_ordered_ops():
        if node.get_type_name() in ("Convolution", "MatMul") and _takes_bytes(node):
            _quantise_weights(node)
    model.validate_nodes_and_infer_types()


def _marks(model: ov.Model) -> list[ov.Node]:
    """Those that depend on the picture. OpenVINO fails on the quantisation of a constant."""
    varying: dict[str, ov.Node] = {}
    for node in model.get_ordered_ops():
        follows = any(each.get_node().get_name() in varying for each in node.input_values())
        if node.get_type_name() == "Parameter" or (follows and node.get_type_name() != "ShapeOf"):
            varying[node.get_name()] = node
    return [node for node in varying.values() if node.get_type_name() == "Clamp"]


def _takes_bytes(node: ov.Node) -> bool:
    before = node.input_value(0).get_node()
    return (
        _takes_bytes(before)
        if before.get_type_name() == "MaxPool"
        else before.get_type_name() == "FakeQuantize"
    )


def _quantise_weights(node: ov.Node) -> None:
    """With a step for each output channel, which is the first axis."""
    weights = node.input_value(1).get_node().get_data()
    largest = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True).clip(1e-12)
    steps = largest / np.float32(2 ** (weight_bits() - 1) - 1)
    stored = ops.convert(ops.constant(np.round(weights / steps).astype(np.int8)), np.float32)
    node.input(1).replace_source_output(ops.multiply(stored, ops.constant(steps)).output(0))
