"""A pretrained timm backbone under a small decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from models.errors import UserError
from models.records import Size
from models.teacher import MAP_SIZE

INPUT_SIZE = (384, 216)
STRIDES = (8, 16)
CHANNELS = 64
START_LOGIT = -4.0  # about the share of a map that is lit, so that training does not begin by unlearning


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build the network again, apart from its weights."""

    architecture: str
    mean: Sequence[float]
    std: Sequence[float]
    input_size: Size = INPUT_SIZE


class Student(nn.Module):
    """From (N, rows, columns, 3) RGB bytes of any size to logits over the frame, of MAP_SIZE."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.backbone, widths, self._last_early = _backbone(blueprint.architecture)
        self.decoder = Decoder(*widths)
        for name, values in (("mean", blueprint.mean), ("std", blueprint.std)):
            self.register_buffer(name, torch.tensor(values).reshape(1, 3, 1, 1) * 255, persistent=False)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.decoder.logits(self.activations(pictures))

    def freeze(self, finetune: bool) -> None:
        """The layers before stride 8 never train: they hold few weights, and take a third of the time."""
        self.backbone.requires_grad_(finetune)
        for name, layer in self.backbone.named_children():
            layer.requires_grad_(False)
            if name == self._last_early:
                break

    def activations(self, pictures: torch.Tensor) -> torch.Tensor:
        """Of the second-to-last layer."""
        pixels = pictures.permute(0, 3, 1, 2).float()
        pixels = functional.interpolate(
            pixels, self.blueprint.input_size[::-1], mode="bilinear", antialias=True
        )
        return self.decoder(*self.backbone((pixels - self.mean) / self.std))


class Decoder(nn.Module):
    """Convolutions cannot tell where they are, nor who else is in the frame, so it is told both."""

    def __init__(self, fine_channels: int, coarse_channels: int) -> None:
        super().__init__()
        self.fine = _layer(fine_channels, 1)
        self.coarse = _layer(coarse_channels, 1)
        self.near = _layer(CHANNELS + 4, 3)
        self.far = _layer(CHANNELS, 3, dilation=3)
        self.whole = nn.Conv2d(CHANNELS, CHANNELS, 1)
        self.mix = _layer(CHANNELS + 4, 3)
        self.last = nn.Conv2d(CHANNELS, 1, 1)
        nn.init.constant_(self.last.bias, START_LOGIT)  # type: ignore[arg-type]

    def forward(self, fine: torch.Tensor, coarse: torch.Tensor) -> torch.Tensor:
        context = self.near(_with_places(self.coarse(coarse)))
        context = context + self.far(context) + self.whole(context.amax(dim=(2, 3), keepdim=True))
        context = functional.interpolate(context, fine.shape[2:], mode="bilinear")
        return self.mix(_with_places(self.fine(fine) + context))

    def logits(self, activations: torch.Tensor) -> torch.Tensor:
        return functional.interpolate(self.last(activations).float(), MAP_SIZE[::-1], mode="bilinear")[:, 0]


def _layer(in_channels: int, kernel: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(in_channels, CHANNELS, kernel, padding=kernel // 2 * dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.GroupNorm(8, CHANNELS), nn.ReLU())


def _with_places(features: torch.Tensor) -> torch.Tensor:
    axes = (torch.linspace(-1, 1, cells, device=features.device) for cells in features.shape[2:])
    y, x = torch.meshgrid(*axes, indexing="ij")
    places = 2 * torch.stack([x, y, x.abs(), y.abs()]).expand(features.shape[0], -1, -1, -1)
    return torch.cat(
        [features, places.to(features.dtype).contiguous(memory_format=torch.channels_last)], dim=1
    )


def feature_levels(architecture: str) -> tuple[Any, list[int]]:
    """timm's account of its feature maps, and which of them are at STRIDES. No weights are made."""
    try:
        if architecture not in timm.list_models():  # timm would take some other names for addresses
            raise ValueError("timm does not know it")
        with torch.device("meta"):
            info: Any = timm.create_model(architecture, features_only=True).feature_info
        return info, [info.reduction().index(stride) for stride in STRIDES]
    except (ValueError, RuntimeError) as error:
        raise UserError(
            f"{architecture} gives no features at strides 8 and 16; "
            "choose a convolutional --backbone, such as resnet50.a1_in1k."
        ) from error


def _backbone(architecture: str) -> tuple[nn.Module, list[int], str]:
    """Its layers up to stride 16, with random weights; its channels at STRIDES; its last early layer."""
    info, levels = feature_levels(architecture)
    backbone = timm.create_model(architecture, features_only=True, out_indices=levels)
    names = [name for name, _ in backbone.named_children()]
    last_early = info.module_name(levels[0] - 1).replace(".", "_") if levels[0] else ""
    return (
        backbone,
        [info.channels()[level] for level in levels],
        last_early if last_early in names else names[0],
    )


def new_student(blueprint: Blueprint, pretrained: dict[str, np.ndarray], seed: int) -> Student:
    torch.manual_seed(seed)
    student = Student(blueprint)
    # timm flattens some names in a backbone: stages.0 becomes stages_0.
    given = {name.replace(".", "_"): weights for name, weights in pretrained.items()}
    try:
        weights = {
            name: torch.tensor(given[name.replace(".", "_")]) for name in student.backbone.state_dict()
        }
        student.backbone.load_state_dict(weights)
    except (KeyError, RuntimeError) as error:
        raise UserError(
            f"The backbone's weights do not fit {blueprint.architecture}; choose another."
        ) from error
    return student


def trained_student(blueprint: Blueprint, weights: dict[str, np.ndarray], device: str) -> Student:
    student = Student(blueprint)
    student.load_state_dict({name: torch.tensor(weights[name]) for name in student.state_dict()})
    return student.eval().to(device)


@torch.inference_mode()
def look(student: Student, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One picture's map, and the mean activation of the second-to-last layer.

    In float32 and alone, so that a frame's pick never depends on the frames beside it.
    """
    activations = student.activations(torch.tensor(picture[None], device=student.mean.device))
    heat = student.decoder.logits(activations).sigmoid()
    return heat[0].cpu().numpy(), activations[0].mean(dim=0).cpu().numpy()
