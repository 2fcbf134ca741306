"""Marks a torch network's layers for 8-bit arithmetic, which OpenVINO then uses on a CPU that has it.

The ranges of the layers' values ship with egopass. Measuring them on the user's videos would make one
video's poses depend on the others.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from torch import nn

from models.people.int8_graph import Ranges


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
