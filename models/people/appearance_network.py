"""DINOv2, as a network from a person's crop to a few pooled features."""

from pathlib import Path
from typing import Any

import torch
import transformers

from models.people.appearance import BANDS, CROP_SIZE


class AppearanceNetwork(torch.nn.Module):
    """Returns the class token and the mean token of each horizontal band, end to end."""

    mean: torch.Tensor
    std: torch.Tensor
    positions: torch.Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.model = transformers.Dinov2Model.from_pretrained(folder, local_files_only=True)
        self.input_size = columns, rows = CROP_SIZE
        config: Any = self.model.config
        self.grid = rows // config.patch_size, columns // config.patch_size
        tokens = torch.zeros(1, 1 + self.grid[0] * self.grid[1], config.hidden_size)
        # The stock model resizes these on every pass.
        positions = self.model.embeddings.interpolate_pos_encoding(tokens, rows, columns)
        self.register_buffer("positions", positions.detach())
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]) * 255)
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]) * 255)

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor]:
        embeddings = self.model.embeddings
        patches = embeddings.patch_embeddings(((crops.float() - self.mean) / self.std).permute(0, 3, 1, 2))
        tokens = torch.cat([embeddings.cls_token.expand(len(crops), -1, -1), patches], dim=1) + self.positions
        for block in self.model.encoder.layer:
            tokens = block(tokens)
        tokens = torch.nn.functional.layer_norm(tokens, tokens.shape[-1:])
        inner = tokens[:, 1:].unflatten(1, self.grid)[:, :, 1:-1]  # the outer columns are mostly background
        bands = inner.flatten(1, 2).unflatten(1, (BANDS, -1)).mean(dim=2)
        return (torch.cat([tokens[:, 0], bands.flatten(1)], dim=1),)
