"""Runs a student in torch without gradients: in batches on a GPU, and picture by picture on the CPU."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from models.student.network import Student
from models.student.outputs import StudentOutput

GPU_BATCH_SIZE = 32


@torch.inference_mode()
def score(student: Student, pictures: Sequence[np.ndarray]) -> list[StudentOutput]:
    """In float32."""
    outputs: list[StudentOutput] = []
    for pixels, count in _batches(student, pictures):
        activations = student.decoder(*student.backbone(pixels))
        both = student.logits(activations).sigmoid(), activations.mean(dim=1)
        outputs += map(StudentOutput, *(each[:count].cpu().numpy() for each in both))
    return outputs


@torch.inference_mode()
def backbone_features(student: Student, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
    """(rows, columns, channels) float16 for each picture, from a backbone that gives one feature map."""
    found: list[np.ndarray] = []
    for pixels, count in _batches(student, pictures):
        with mixed_precision(pixels.device):
            (features,) = student.backbone(pixels)
        found += list(features[:count].permute(0, 2, 3, 1).half().contiguous().cpu().numpy())
    return found


def _batches(student: Student, pictures: Sequence[np.ndarray]) -> Iterator[tuple[torch.Tensor, int]]:
    """The backbone's inputs, and how many of them are real.

    Kernels are chosen by shape, so a short batch is filled up, or a pick could depend on the batch's size.
    """
    device = student.mean.device
    size = 1 if device.type == "cpu" else GPU_BATCH_SIZE
    for start in range(0, len(pictures), size):
        some = [
            student.normalised(torch.from_numpy(each[None].copy()).to(device, non_blocking=True))
            for each in pictures[start : start + size]
        ]
        yield torch.cat(some + some[-1:] * (size - len(some))), len(some)


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where it would be emulated, float32 is quicker."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8  # is_bf16_supported() asks the current GPU
    return torch.cpu._is_avx512_bf16_supported()
