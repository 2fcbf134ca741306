"""The student as ONNX, with its resizing and normalising inside."""

import logging
import warnings

import onnx
import torch
from google.protobuf.message import DecodeError

from models.student.network import Student

OPSET = 18  # the first whose Resize can antialias


class _WithSigmoid(torch.nn.Module):
    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student = student

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.student(frames).sigmoid()


def onnx_bytes(student: Student) -> bytes:
    """`frames`, uint8 RGB of (N, rows, columns, 3), gives `map`, float32 of (N, 90, 160) from 0 to 1."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _WithSigmoid(student).eval(),
            (torch.zeros(2, 360, 640, 3, dtype=torch.uint8),),
            input_names=["frames"],
            output_names=["map"],
            dynamic_shapes=({0: "N", 1: "rows", 2: "columns"},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program
    model = program.model_proto
    model.doc_string = "The student of egopass alone, with no detector and no ranker."
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return model.SerializeToString()


def is_our_export(content: bytes) -> bool:
    try:
        graph = onnx.load_model_from_string(content).graph
    except DecodeError:
        return False
    return [each.name for each in (*graph.input, *graph.output)] == ["frames", "map"]
