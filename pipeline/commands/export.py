"""Writes the student as ONNX, with its preprocessing inside."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from models.errors import UserError
from models.student.config import StudentConfig
from storage.core.atomic import write_if_changed
from storage.core.tensors import read_tensors
from tasks.student.loading import find_model


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="A work folder, or a model.safetensors.")
    parser.add_argument("--out", type=Path, help="Default: model.onnx, beside the model.")


def run(args: Namespace) -> None:
    from models.student.export import is_our_export, onnx_bytes
    from models.student.network import trained_student

    model = find_model(args.model)
    out = args.out or model.with_suffix(".onnx")
    if out.suffix.lower() != ".onnx":
        raise UserError(f"{out} does not end in .onnx; give --out a file such as model.onnx.")
    if out.exists() and not is_our_export(out.read_bytes()):
        raise UserError(
            f"{out} is not a student that egopass exported, and would be lost; choose another --out."
        )
    weights, about = read_tensors(model)
    write_if_changed(out, onnx_bytes(trained_student(StudentConfig(**about["blueprint"]), weights, "cpu")))
    print(f"Wrote {out}. It holds the student alone, with no detector and no ranker.")
