"""A student is a backbone under a decoder, with its resizing and normalising inside."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from models.errors import UserError
from models.records import MAP_SIZE
from models.student.config import StudentConfig


class Student(nn.Module):
    """From (N, rows, columns, 3) RGB bytes of any size to logits over the frame, of MAP_SIZE.

    A backbone gives a list of feature maps, and may name `early_layers` that never train. A decoder gives
    the activations of its second-to-last layer, and its `last` turns those into logits.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, config: StudentConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone, self.decoder = config.module.parts(config)
        for name, values in (("mean", config.mean), ("std", config.std)):
            self.register_buffer(name, torch.tensor(values).reshape(1, 3, 1, 1) * 255, persistent=False)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.logits(self.decoder(*self.features(pictures)))

    def features(self, pictures: torch.Tensor) -> list[torch.Tensor]:
        return self.backbone(self.normalised(pictures))

    def normalised(self, pictures: torch.Tensor) -> torch.Tensor:
        pixels = pictures.permute(0, 3, 1, 2).float()
        pixels = functional.interpolate(pixels, self.config.input_size[::-1], mode="bilinear", antialias=True)
        return (pixels - self.mean) / self.std

    def logits(self, activations: torch.Tensor) -> torch.Tensor:
        logits = self.decoder.last(activations).float()
        return functional.interpolate(logits, MAP_SIZE[::-1], mode="bilinear")[:, 0]

    def freeze(self, finetune: bool) -> None:
        self.backbone.requires_grad_(finetune)
        for name in getattr(self.backbone, "early_layers", ()):
            self.backbone.get_submodule(name).requires_grad_(False)


def new_student(config: StudentConfig, pretrained: Mapping[str, Any], seed: int) -> Student:
    """`pretrained` goes by the names in its published file. Only the pose network can do without."""
    torch.manual_seed(seed)
    student = Student(config)
    given = {name: torch.as_tensor(weights) for name, weights in pretrained.items()}
    try:
        config.module.start(student, given)
    except (KeyError, RuntimeError) as error:
        raise UserError(
            f"The backbone's weights do not fit {config.architecture}; choose another."
        ) from error
    return student


def trained_student(config: StudentConfig, weights: dict[str, np.ndarray], device: str) -> Student:
    student = Student(config)
    student.load_state_dict({name: torch.tensor(weights[name]) for name in student.state_dict()})
    return student.eval().to(device)
