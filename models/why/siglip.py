"""SigLIP 2: pictures and phrases as unit vectors in one space."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from transformers import SiglipModel

from models.why.onednn import use_onednn

BATCH_SIZE = 16


class Siglip:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.network = SiglipModel.from_pretrained(folder, local_files_only=True, use_safetensors=True)

    @torch.inference_mode()
    def embed_pictures(self, pictures: Iterable[np.ndarray]) -> np.ndarray:
        """(N, D) for RGB pictures of any size. Only one batch is held at a time."""
        use_onednn(self.network.vision_model.encoder)
        config = self.network.vision_model.config
        size = (config.image_size, config.image_size)
        squares = (np.asarray(Image.fromarray(p).resize(size, Image.Resampling.BILINEAR)) for p in pictures)
        vectors = [torch.zeros(0, config.hidden_size)]
        while batch := list(islice(squares, BATCH_SIZE)):
            pixels = torch.from_numpy(np.stack(batch)).permute(0, 3, 1, 2) / 127.5 - 1
            vectors.append(self.network.vision_model(pixel_values=pixels).pooler_output)
        return torch.nn.functional.normalize(torch.cat(vectors)).numpy()

    @torch.inference_mode()
    def embed_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        """(N, D). The tower was trained on lower case, padded to full length, and reads its last place."""
        use_onednn(self.network.text_model.encoder)
        length = self.network.text_model.config.max_position_embeddings
        tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.enable_truncation(length)
        tokenizer.enable_padding(length=length, pad_id=tokenizer.token_to_id("<pad>"))
        tokens = torch.tensor([tokenizer.encode(phrase.lower()).ids for phrase in phrases])
        vectors = [self.network.text_model(input_ids=part).pooler_output for part in tokens.split(BATCH_SIZE)]
        return torch.nn.functional.normalize(torch.cat(vectors)).numpy()
