"""Runs a frozen network on the CPU with OpenVINO. Nothing here needs torch."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Protocol

import numpy as np
import openvino as ov

from models.people.crops import Crops
from models.records import Size

Outputs = tuple[np.ndarray, ...]
# The detector's inputs for 16:9 and 4:3. Compiling for one size takes most of a second, and saves 8%.
USUAL_SIZES = ((768, 432), (665, 499), (608, 342), (527, 395))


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
    """One input to a core at a time: the best throughput, and a result that no other input affects.

    It computes in bfloat16 where the CPU has that, unless it must be `exact`, and otherwise in float32.
    """

    def __init__(
        self, model: Path | ov.Model, threads: int, outputs: Sequence[str] = (), exact: bool = False
    ) -> None:
        self._model = read_model(model, outputs) if isinstance(model, Path) else model
        self._threads, self._exact = threads, exact
        _, rows, columns, _ = self._model.input().get_partial_shape()
        fixed = rows.is_static and columns.is_static
        self.input_size = (columns.get_length(), rows.get_length()) if fixed else None
        self._queues: dict[Size | None, ov.AsyncInferQueue] = {}

    def __call__(self, crops: Iterable[np.ndarray]) -> list[Outputs]:
        results: dict[int, Outputs] = {}

        def keep(request: ov.InferRequest, index: int) -> None:
            results[index] = tuple(tensor.data[0].copy() for tensor in request.output_tensors)

        for size, alike in groupby(enumerate(crops), key=lambda each: _usual_size(each[1])):
            queue = self._queue(size)
            queue.set_callback(keep)
            for index, picture in alike:
                queue.start_async(picture[None], index)
            queue.wait_all()
        return [results[index] for index in range(len(results))]

    def _queue(self, size: Size | None) -> ov.AsyncInferQueue:
        if size not in self._queues:
            model = self._model.clone()
            if size:
                model.reshape([1, size[1], size[0], 3])
            network = compiled(model, self._threads, self._exact)
            # Twice as many requests as cores, so that none idles while Python prepares an input.
            self._queues[size] = ov.AsyncInferQueue(network, 2 * self._threads)
        return self._queues[size]


def compiled(model: ov.Model, threads: int, exact: bool) -> ov.CompiledModel:
    """For one input to a core at a time. Unless it must be `exact`, in bfloat16 where the CPU has that."""
    is_fast = not exact and not _is_held_back() and _own_precision() == ov.Type.bf16
    config = {
        "NUM_STREAMS": threads,
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
        # Left to itself, OpenVINO takes float16 on ARM.
        "INFERENCE_PRECISION_HINT": ov.Type.bf16 if is_fast else ov.Type.f32,
    }
    return ov.compile_model(model, "CPU", config)


def _is_held_back() -> bool:
    """Whether oneDNN is told to act as on a CPU with neither VNNI nor bfloat16. OpenVINO overlooks that."""
    return os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper() in ("AVX2", "AVX512_CORE")


def _own_precision() -> ov.Type:
    return ov.Core().get_property("CPU", "INFERENCE_PRECISION_HINT")


def _usual_size(picture: np.ndarray) -> Size | None:
    size = picture.shape[1], picture.shape[0]
    return size if size in USUAL_SIZES else None


@cache
def weight_bits() -> int:
    """Of quantised weights on this CPU, or 0 where it keeps floating point.

    Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would saturate.
    """
    cpu = Path("/proc/cpuinfo")
    flags = cpu.read_text() if cpu.exists() else ""
    return 8 if "_vnni" in flags and not _is_held_back() else 7 if "avx2" in flags else 0
