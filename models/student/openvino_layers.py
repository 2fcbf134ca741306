"""The default student's layers as OpenVINO graphs, for one picture at a time.

They mirror dino.py and decoder.py, and tests hold them equal. Built straight from a model's weights, they
need neither torch nor a conversion, each of which takes longer than predicting on a short clip.
"""

from collections.abc import Mapping

import numpy as np
import openvino as ov
import openvino.opset13 as ops
from numpy.typing import ArrayLike

from models.people.int8_graph import Ranges, quantised_values, quantised_weights
from models.records import MAP_SIZE
from models.student.config import StudentConfig
from models.student.shapes import BLOCKS, DILATION, EPSILON, GROUPS, HEADS, PATCH_PX, WIDTH

Weights = Mapping[str, np.ndarray]  # by their names in torch


def backbone_graph(config: StudentConfig, weights: Weights, ranges: Ranges) -> ov.Model:
    """From RGB of the input size to (1, rows, columns, WIDTH). The layers in `ranges` compute in int8."""
    columns, rows = (side // PATCH_PX for side in config.input_size)

    def norm(tokens: ov.Node, name: str) -> ov.Node:
        standard = ops.mvn(tokens, np.array([2]), True, EPSILON, "inside_sqrt")
        return standard * _constant(weights[f"{name}.weight"]) + _constant(weights[f"{name}.bias"])

    def linear(tokens: ov.Node, name: str, parts: int = 1) -> list[ov.Node]:
        """Splitting the weights is free, and splitting the result is not."""
        as_node = quantised_weights if name in ranges else _constant
        tokens = quantised_values(tokens, *ranges[name]) if name in ranges else tokens
        matrices, biases = (np.split(weights[f"{name}.{kind}"], parts) for kind in ("weight", "bias"))
        return [
            ops.matmul(tokens, as_node(matrix), False, True) + _constant(bias)
            for matrix, bias in zip(matrices, biases, strict=True)
        ]

    pixels = ops.parameter([1, rows * PATCH_PX, columns * PATCH_PX, 3], np.float32)
    mean, std = (_constant(255 * np.array(each)) for each in (config.mean, config.std))
    patches = _convolution(
        ops.transpose((pixels - mean) / std, [0, 3, 1, 2]), weights, "patches", stride=PATCH_PX
    )
    tokens = ops.reshape(ops.transpose(patches, [0, 2, 3, 1]), [1, -1, WIDTH], False)
    tokens = ops.concat([_constant(np.zeros((1, 1, WIDTH))), tokens], 1) + _constant(weights["starts"])
    for block in (f"blocks.{index}" for index in range(BLOCKS)):
        attended = _attend(*linear(norm(tokens, f"{block}.norm1"), f"{block}.qkv", 3))
        tokens = tokens + linear(attended, f"{block}.out")[0]
        hidden = ops.gelu(linear(norm(tokens, f"{block}.norm2"), f"{block}.fc1")[0], "erf")
        tokens = tokens + linear(hidden, f"{block}.fc2")[0]
    cells = ops.slice(norm(tokens, "norm"), [1], [1 + rows * columns], [1], [1])
    return ov.Model([ops.reshape(cells, [1, rows, columns, WIDTH], False)], [pixels])


def _attend(*query_key_value: ov.Node) -> ov.Node:
    query, key, value = (
        ops.transpose(ops.reshape(each, [1, -1, HEADS, WIDTH // HEADS], False), [0, 2, 1, 3])
        for each in query_key_value
    )
    attended = ops.scaled_dot_product_attention(query, key, value)
    return ops.reshape(ops.transpose(attended, [0, 2, 1, 3]), [1, -1, WIDTH], False)


def decoder_graph(config: StudentConfig, weights: Weights) -> ov.Model:
    """From backbone_graph's features to the two parts of a StudentOutput."""
    columns, rows = (side // PATCH_PX for side in config.input_size)
    x, y = np.meshgrid(np.linspace(-1, 1, columns), np.linspace(-1, 1, rows))
    places = _constant(2 * np.stack([x, y, abs(x), abs(y)])[None])

    def layer(values: ov.Node, name: str, dilation: int = 1) -> ov.Node:
        scale, bias = (_constant(weights[f"{name}.1.{kind}"]) for kind in ("weight", "bias"))
        convolved = _convolution(values, weights, f"{name}.0", dilation=dilation)
        return ops.relu(ops.group_normalization(convolved, scale, bias, GROUPS, 1e-5))

    features = ops.parameter([1, rows, columns, WIDTH], np.float32)
    context = layer(ops.concat([layer(ops.transpose(features, [0, 3, 1, 2]), "coarse"), places], 1), "near")
    whole = _convolution(ops.reduce_max(context, np.array([2, 3]), True), weights, "whole")
    activations = layer(ops.concat([context + layer(context, "far", DILATION) + whole, places], 1), "mix")
    logits = ops.depth_to_space(_convolution(activations, weights, "last.0"), "depth_first", 2)
    logits = ops.interpolate(logits, np.array(MAP_SIZE[::-1]), "linear_onnx", "sizes", axes=np.array([2, 3]))
    heat = ops.squeeze(ops.sigmoid(logits), np.array([1]))
    return ov.Model([heat, ops.reduce_mean(activations, np.array([1]), False)], [features])


def _convolution(values: ov.Node, weights: Weights, name: str, stride: int = 1, dilation: int = 1) -> ov.Node:
    """At a stride of 1 it keeps the size."""
    kernel, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    padding = [kernel.shape[-1] // 2 * dilation if stride == 1 else 0] * 2
    convolved = ops.convolution(values, _constant(kernel), [stride] * 2, padding, padding, [dilation] * 2)
    return convolved + _constant(bias[None, :, None, None])


def _constant(values: ArrayLike) -> ov.Node:
    return ops.constant(np.ascontiguousarray(values, np.float32))
