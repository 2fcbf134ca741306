"""Runs a frozen network on the CPU with OpenVINO. Nothing here needs torch."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
import openvino as ov

from models.people.crops import Crops
from models.records import Size

Outputs = tuple[np.ndarray, ...]


class Network(Protocol):
    input_size: Size | None  # None where any size will do

    def __call__(self, crops: Crops) -> list[Outputs]:
        """The outputs for each crop, without a batch axis."""


def read_model(path: Path, outputs: Sequence[str]) -> ov.Model:
    """With `outputs`, the layers that feed only the others are left out."""
    model = ov.Core().read_model(path)
    return (
        ov.Model([model.output(name).get_node() for name in outputs], model.get_parameters())
        if outputs
        else model
    )


class OpenVinoNetwork:
    """One input to a core at a time: the best throughput, and a result that no other input affects."""

    def __init__(self, path: Path, threads: int, outputs: Sequence[str] = ()) -> None:
        model = read_model(path, outputs)
        _, rows, columns, _ = model.input().get_partial_shape()
        fixed = rows.is_static and columns.is_static
        self.input_size = (columns.get_length(), rows.get_length()) if fixed else None
        config = {"NUM_STREAMS": threads, "INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        # Twice as many requests as cores, so that none idles while Python prepares an input.
        self._queue = ov.AsyncInferQueue(ov.compile_model(model, "CPU", config), 2 * threads)

    def __call__(self, crops: Crops) -> list[Outputs]:
        results: dict[int, Outputs] = {}

        def keep(request: ov.InferRequest, index: int) -> None:
            results[index] = tuple(tensor.data[0].copy() for tensor in request.output_tensors)

        self._queue.set_callback(keep)
        for index, picture in enumerate(crops):
            self._queue.start_async(picture[None], index)
        self._queue.wait_all()
        return [results[index] for index in range(len(results))]


@cache
def has_fast_int8() -> bool:
    """Without VNNI, int8 gains little and its sums can saturate, so those CPUs keep floating point."""
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and "_vnni" in cpu.read_text()


def ranges_file(model_name: str) -> Path:
    """Where scripts/measure_ranges.py keeps a model's int8 ranges. Only the default networks have any."""
    return Path(__file__).with_name("ranges") / f"{model_name.replace('/', '--')}.npz"
