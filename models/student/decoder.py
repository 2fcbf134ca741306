"""The light student's decoder."""

import torch
from torch import nn
from torch.nn import functional

from models.student.shapes import CHANNELS, DILATION, GROUPS

START_LOGIT = -4.0  # about the share of a map that is lit, so that training does not begin by unlearning


class Decoder(nn.Module):
    """Convolutions cannot tell where they are, nor who else is in the frame, so it is told both.

    Where the backbone has no fine features, each coarse cell gives two by two of the map.
    """

    def __init__(self, fine_channels: int, coarse_channels: int) -> None:
        super().__init__()
        self.fine = _layer(fine_channels, 1) if fine_channels else None
        self.coarse = _layer(coarse_channels, 1)
        self.near = _layer(CHANNELS + 4, 3)
        self.far = _layer(CHANNELS, 3, dilation=DILATION)
        self.whole = nn.Conv2d(CHANNELS, CHANNELS, 1)
        self.mix = _layer(CHANNELS + 4, 3)
        self.last = (
            last_layer(CHANNELS)
            if fine_channels
            else nn.Sequential(last_layer(CHANNELS, 4), nn.PixelShuffle(2))
        )

    def forward(self, *features: torch.Tensor) -> torch.Tensor:
        context = self.near(_with_places(self.coarse(features[-1])))
        context = context + self.far(context) + self.whole(context.amax(dim=(2, 3), keepdim=True))
        if self.fine:
            context = functional.interpolate(context, features[0].shape[2:], mode="bilinear")
            context = self.fine(features[0]) + context
        return self.mix(_with_places(context))


def last_layer(channels: int, outputs: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(channels, outputs, 1)
    nn.init.constant_(layer.bias, START_LOGIT)  # type: ignore[arg-type]
    return layer


class _Float32Norm(nn.GroupNorm):
    """On a CPU, torch's takes four times as long in bfloat16."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return super().forward(values.float()).to(values.dtype)


def _layer(in_channels: int, kernel: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(in_channels, CHANNELS, kernel, padding=kernel // 2 * dilation, dilation=dilation)
    return nn.Sequential(convolution, _Float32Norm(GROUPS, CHANNELS), nn.ReLU())


def _with_places(features: torch.Tensor) -> torch.Tensor:
    axes = (torch.linspace(-1, 1, cells, device=features.device) for cells in features.shape[2:])
    y, x = torch.meshgrid(*axes, indexing="ij")
    places = 2 * torch.stack([x, y, x.abs(), y.abs()]).expand(features.shape[0], -1, -1, -1)
    return torch.cat(
        [features, places.to(features.dtype).contiguous(memory_format=torch.channels_last)], dim=1
    )
