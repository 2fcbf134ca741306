"""The first blocks of DINOv2-small as a backbone.

It is written out in torch, since importing transformers or timm takes as long as predicting on a short clip.
"""

from collections.abc import Mapping

import torch
from torch import nn
from torch.nn import functional

from models.records import Size
from models.student.config import StudentConfig
from models.student.decoder import Decoder
from models.student.network import Student
from models.student.shapes import BLOCKS, EPSILON, HEADS, PATCH_PX, WIDTH


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, EPSILON), nn.LayerNorm(WIDTH, EPSILON)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        query, key, value = self.qkv(self.norm1(tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.out(_attend(query, key, value).transpose(1, 2).flatten(2))
        return tokens + self.fc2(functional.gelu(self.fc1(self.norm2(tokens))))


def _attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    if query.is_cpu and query.dtype == torch.bfloat16:
        # torch's fused kernel takes twice as long there. One frame's weights fit the cache.
        # Centred keys give the same softmax from smaller products, which round less.
        frames = zip(query * query.shape[-1] ** -0.5, key - key.mean(2, keepdim=True), value, strict=True)
        return torch.stack([(q @ k.mT).softmax(-1) @ v for q, k, v in frames])
    return functional.scaled_dot_product_attention(query, key, value)


class Dino(nn.Module):
    """For one input size, whose sides are multiples of PATCH_PX."""

    def __init__(self, input_size: Size) -> None:
        super().__init__()
        self.grid = input_size[1] // PATCH_PX, input_size[0] // PATCH_PX
        self.patches = nn.Conv2d(3, WIDTH, PATCH_PX, PATCH_PX)
        self.starts = nn.Parameter(torch.zeros(1, 1 + self.grid[0] * self.grid[1], WIDTH))  # class and places
        self.blocks = nn.Sequential(*(Block() for _ in range(BLOCKS)))
        self.norm = nn.LayerNorm(WIDTH, EPSILON)

    def forward(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        tokens = functional.pad(self.patches(pixels).flatten(2).transpose(1, 2), (0, 0, 1, 0)) + self.starts
        return [self.norm(self.blocks(tokens))[:, 1:].unflatten(1, self.grid).permute(0, 3, 1, 2)]

    def start_from(self, given: Mapping[str, torch.Tensor]) -> None:
        """`given` has the names that transformers uses."""
        places = given["embeddings.position_embeddings"]
        square = places[:, 1:].unflatten(1, (round(places.shape[1] ** 0.5), -1)).permute(0, 3, 1, 2)
        resized = functional.interpolate(square, self.grid, mode="bicubic").flatten(2).transpose(1, 2)
        state = {"starts": torch.cat([given["embeddings.cls_token"] + places[:, :1], resized], dim=1)}
        for kind in ("weight", "bias"):
            state[f"patches.{kind}"] = given[f"embeddings.patch_embeddings.projection.{kind}"]
            state[f"norm.{kind}"] = given[f"layernorm.{kind}"]
            for index in range(BLOCKS):
                layers = _block_weights(given, f"encoder.layer.{index}.", kind)
                state |= {f"blocks.{index}.{name}.{kind}": values for name, values in layers.items()}
        self.load_state_dict(state)


def _block_weights(given: Mapping[str, torch.Tensor], prefix: str, kind: str) -> dict[str, torch.Tensor]:
    def of(layer: str, scale: str = "") -> torch.Tensor:
        """A layer scale is folded into the layer before it."""
        values = given[f"{prefix}{layer}.{kind}"]
        return (values.t() * given[f"{prefix}{scale}.lambda1"]).t() if scale else values

    return {
        "norm1": of("norm1"),
        "qkv": torch.cat([of(f"attention.attention.{part}") for part in ("query", "key", "value")]),
        "out": of("attention.output.dense", "layer_scale1"),
        "norm2": of("norm2"),
        "fc1": of("mlp.fc1"),
        "fc2": of("mlp.fc2", "layer_scale2"),
    }


def parts(config: StudentConfig) -> tuple[nn.Module, nn.Module]:
    return Dino(config.input_size), Decoder(0, WIDTH)


def start(student: Student, pretrained: Mapping[str, torch.Tensor]) -> None:
    student.backbone.start_from(pretrained)
