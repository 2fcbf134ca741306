"""Runs the default student on the CPU with OpenVINO. Nothing here needs torch."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import openvino as ov
from PIL import Image

from models.people.int8_graph import Ranges
from models.people.runtime import compiled, weight_bits
from models.records import Size
from models.student.config import StudentConfig
from models.student.openvino_layers import Weights, backbone_graph, decoder_graph
from models.student.outputs import StudentOutput

T = TypeVar("T")


class OpenVinoStudent:
    """One picture to a core at a time: the best throughput, and a result that no other picture affects.

    Without `ranges`, or on a CPU that has no use for them, it computes in float32.
    """

    def __init__(self, config: StudentConfig, weights: Weights, ranges: Ranges, threads: int) -> None:
        ranges = ranges if weight_bits() else {}
        self._size, self._threads = config.input_size, threads
        backbone = backbone_graph(config, _under("backbone.", weights), ranges)
        self._backbone = compiled(backbone, threads, exact=not ranges)
        self._decoder = compiled(decoder_graph(config, _under("decoder.", weights)), threads, exact=True)

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[StudentOutput]:
        return self._each(lambda each: StudentOutput(*_run(self._decoder, self._features(each))), pictures)

    def features(self, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
        """(rows, columns, channels) float16 for each picture: what scoring gives the decoder."""
        return self._each(lambda each: self._features(each).astype(np.float16), pictures)

    def _features(self, picture: np.ndarray) -> np.ndarray:
        return _run(self._backbone, _resized(picture, self._size))[0]

    def _each(self, work: Callable[[np.ndarray], T], pictures: Sequence[np.ndarray]) -> list[T]:
        with ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(work, pictures))


def _resized(picture: np.ndarray, size: Size) -> np.ndarray:
    """As torch does it. Pillow would round a colour picture to bytes, and OpenVINO is far slower."""
    planes = (Image.fromarray(picture[..., index].astype(np.float32)) for index in range(3))
    return np.dstack([np.asarray(each.resize(size, Image.Resampling.BILINEAR)) for each in planes])


def _run(network: ov.CompiledModel, values: np.ndarray) -> list[np.ndarray]:
    request = network.create_infer_request()
    request.start_async(values[None])
    request.wait()
    return [tensor.data[0].copy() for tensor in request.output_tensors]


def _under(prefix: str, weights: Weights) -> Weights:
    return {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}
