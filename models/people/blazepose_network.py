"""BlazePose as a torch module, for a GPU. OpenVINO reads the TFLite file, and each operator is replayed."""

from collections.abc import Callable
from pathlib import Path

import openvino as ov
import torch
from torch.nn import functional

from models.people.blazepose import OUTPUTS
from models.people.runtime import read_model


class BlazePoseNetwork(torch.nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        model = read_model(path, OUTPUTS)
        nodes = model.get_ordered_ops()
        names = {node.get_name(): f"value{index}" for index, node in enumerate(nodes)}
        self._input = names[model.get_parameters()[0].get_name()]
        self._steps = []
        fixed: dict[str, torch.Tensor] = {}  # the weights, and what is worked out from them alone
        for node in (each for each in nodes if each.get_type_name() != "Parameter"):
            name, inputs = (
                names[node.get_name()],
                [names[each.get_node().get_name()] for each in node.input_values()],
            )
            if not inputs:
                fixed[name] = torch.tensor(node.get_data())
            elif all(each in fixed for each in inputs):
                fixed[name] = _on_weights(node, fixed[inputs[0]])
            else:
                self._steps.append((name, _operator(node), inputs))
        self._last_use = {each: name for name, _, inputs in self._steps for each in inputs}
        for name in fixed.keys() & self._last_use.keys():
            self.register_buffer(name, fixed[name])

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor]:
        values = {**dict(self.named_buffers()), self._input: crops}
        for name, operator, inputs in self._steps:
            values[name] = operator(*(values[each] for each in inputs))
            for each in inputs:
                if self._last_use[each] == name:
                    values.pop(each, None)
        return (values[self._steps[-1][0]],)


def _on_weights(node: ov.Node, weights: torch.Tensor) -> torch.Tensor:
    """The file's weights are only widened to float32, transposed and reshaped."""
    if node.get_type_name() == "Transpose":
        weights = _operator(node)(weights, None)
    return weights.float().reshape(list(node.output(0).get_shape()))


def _operator(node: ov.Node) -> Callable[..., torch.Tensor]:
    kind, attributes = node.get_type_name(), node.get_attributes()

    def constant(index: int) -> list[int]:
        return node.input_value(index).get_node().get_data().tolist()

    if kind in ("Convolution", "GroupConvolution"):
        padding, strides = _padding(attributes["pads_begin"], attributes["pads_end"]), attributes["strides"]
        if kind == "Convolution":
            return lambda x, weights: functional.conv2d(functional.pad(x, padding), weights, stride=strides)
        return lambda x, weights: functional.conv2d(
            functional.pad(x, padding), weights.flatten(0, 1), stride=strides, groups=len(weights)
        )
    if kind == "Pad":
        padding = _padding(constant(1), constant(2))
        return lambda x, *_: functional.pad(x, padding)
    if kind == "Transpose":
        order = constant(1)
        return lambda x, _: x.permute(order)
    operators: dict[str, Callable[..., torch.Tensor]] = {
        "Add": torch.add,
        "Clamp": lambda x: x.clamp(attributes["min"], attributes["max"]),
        "MaxPool": lambda x: functional.max_pool2d(x, attributes["kernel"], attributes["strides"]),
        "Reshape": lambda x, _: x.flatten(1),
        "Result": lambda x: x,
    }
    return operators[kind]


def _padding(before: list[int], after: list[int]) -> list[int]:
    """torch wants the last axis first."""
    return [amount for pair in zip(before[::-1], after[::-1], strict=True) for amount in pair]
