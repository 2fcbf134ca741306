"""The supervised networks of the paper's Table 2, from libraries. Each is on a timm ResNet."""

from typing import Any

import segmentation_models_pytorch as smp
import timm
import torch
from torch import nn
from torchvision.models.segmentation.fcn import FCNHead

from models.student.config import StudentConfig
from models.student.convolutional import start
from models.student.decoder import last_layer

__all__ = ["parts", "start"]

OUTPUT_STRIDE = 16


class Head(nn.Module):
    def __init__(self, body: nn.Module, channels: int) -> None:
        super().__init__()
        self.body, self.last = body, last_layer(channels)

    def forward(self, *features: torch.Tensor) -> torch.Tensor:
        # segmentation-models-pytorch counts the picture itself as the first feature map, and never reads it.
        return self.body(features[-1] if isinstance(self.body, nn.Sequential) else [features[0], *features])


def parts(config: StudentConfig) -> tuple[nn.Module, Head]:
    name, architecture = config.student, config.architecture
    backbone: Any = timm.create_model(architecture, features_only=True, output_stride=OUTPUT_STRIDE)
    channels = [3, *backbone.feature_info.channels()]
    if name == "fcn":
        return backbone, Head(nn.Sequential(*list(FCNHead(channels[-1], 1))[:-1]), channels[-1] // 4)
    whole = {"deeplabv3": smp.DeepLabV3, "deeplabv3plus": smp.DeepLabV3Plus, "pspnet": smp.PSPNet}[name]
    model = whole(f"tu-{architecture}", encoder_weights=None, encoder_depth=5, **_stride_option(name))
    return backbone, Head(model.decoder, model.segmentation_head[0].in_channels)


def _stride_option(name: str) -> dict[str, int]:
    return {} if name == "pspnet" else {"encoder_output_stride": OUTPUT_STRIDE}
