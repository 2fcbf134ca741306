"""A timm network as a backbone."""

import re
from collections.abc import Mapping
from typing import Any

import timm
import torch
from torch import nn

from models.errors import UserError
from models.student.config import StudentConfig
from models.student.decoder import Decoder
from models.student.network import Student

STRIDES = (8, 16)
EXTRA_RESNET101_BLOCK = re.compile(r"layer3\.([6-9]|[12][0-9])\.")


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


def convolutional_backbone(architecture: str) -> Any:
    """Its layers up to stride 16. Those before stride 8 hold few weights, and take a third of the time."""
    info, levels = feature_levels(architecture)
    backbone: Any = timm.create_model(architecture, features_only=True, out_indices=levels)
    names = [name for name, _ in backbone.named_children()]
    last_early = info.module_name(levels[0] - 1).replace(".", "_") if levels[0] else ""
    backbone.early_layers = names[: names.index(last_early) + 1 if last_early in names else 1]
    return backbone


def parts(config: StudentConfig) -> tuple[nn.Module, nn.Module]:
    backbone = convolutional_backbone(config.architecture)
    return backbone, Decoder(*backbone.feature_info.channels())


def start(student: Student, pretrained: Mapping[str, torch.Tensor]) -> None:
    """ResNet-101 also takes ResNet-50's weights: timm starts the 17 blocks that it adds as the identity."""
    # timm flattens some names in a backbone: stages.0 becomes stages_0.
    given = {name.replace(".", "_"): weights for name, weights in pretrained.items()}
    grown = "layer3_5_conv3_weight" in given and "layer3_6_conv3_weight" not in given
    student.backbone.load_state_dict(
        {
            name: own if grown and EXTRA_RESNET101_BLOCK.match(name) else given[name.replace(".", "_")]
            for name, own in student.backbone.state_dict().items()
        }
    )
