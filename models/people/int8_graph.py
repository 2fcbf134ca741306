"""Quantises an OpenVINO graph to 8 bits. Nothing here needs torch."""

from collections.abc import Mapping, Sequence

import numpy as np
import openvino as ov
import openvino.opset13 as ops

from models.people.runtime import weight_bits

Ranges = Mapping[str, np.ndarray | Sequence[float]]  # a low and a high value, by the name of a layer


def quantise(model: ov.Model) -> None:
    """Quantises the values that int8.mark() has marked to bytes, and the weights that they meet."""
    for clamp in _marks(model):
        low, high = (clamp.get_attributes()[end] for end in ("min", "max"))
        clamp.output(0).replace(quantised_values(clamp.input_value(0), low, high).output(0))
    for node in model.get_ordered_ops():
        if node.get_type_name() in ("Convolution", "MatMul") and _takes_bytes(node):
            weights = node.input_value(1).get_node().get_data()
            node.input(1).replace_source_output(quantised_weights(weights).output(0))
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


def quantised_values(values: ov.Node | ov.Output, low: float, high: float) -> ov.Node:
    step = (high - low) / 255
    low = round(low / step) * step  # so that 0, which pads a convolution, is exact
    ends = [np.float32(low), np.float32(low + 255 * step)] * 2
    return ops.fake_quantize(values, *ends, 256)


def quantised_weights(weights: np.ndarray) -> ov.Node:
    """With a step for each output channel, which is the first axis."""
    largest = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True).clip(1e-12)
    steps = largest / np.float32(2 ** (weight_bits() - 1) - 1)
    stored = ops.convert(ops.constant(np.round(weights / steps).astype(np.int8)), np.float32)
    return ops.multiply(stored, ops.constant(steps))
