"""A Hugging Face object detector, as a network from RGB bytes to scores and boxes."""

from functools import reduce
from pathlib import Path
from typing import Any

import torch
import transformers

from models.errors import UserError
from models.people.classes import Classes, find_classes
from models.people.interfaces import MIN_BALL_SCORE
from models.people.padding import read_padding
from models.records import Size

# A softmax head, as DETR's, is surer of itself than a head with a sigmoid for each class.
MIN_SCORE_SOFTMAX, MIN_SCORE_SIGMOID = 0.5, 0.35
# DETR scatters doubtful boxes over far crowds, so a box under this share of the picture's height needs more.
SMALL_HEIGHT, MIN_SCORE_SOFTMAX_SMALL = 0.1, 0.8
SOFTMAX_BALL_POWER = 3  # DETR gives hands and shorts 0.3 to 0.8 as a ball, and a plain ball 0.95 or more


class PersonNetwork(torch.nn.Module):
    """Returns each query's scores as a person and as a ball (0 where too low), and its centre and size.

    Its score as a referee follows, where the detector has such a class.
    """

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.classes = read_classes(folder)
        self.model, processor = _load(folder)
        width, height = processor.size.get("width"), processor.size.get("height")
        self.input_size: Size | None = (width, height) if width and height else None
        self.padding = read_padding(folder)
        mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
        unit = 1 / processor.rescale_factor if processor.do_rescale else 1
        self.register_buffer("mean", torch.tensor(mean).reshape(1, -1, 1, 1) * unit)
        self.register_buffer("std", torch.tensor(std).reshape(1, -1, 1, 1) * unit)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
        logits, boxes = self._detect((pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        is_softmax = logits.shape[-1] > self.model.config.num_labels  # the extra class is "nothing"
        chances = logits.softmax(-1) if is_softmax else logits.sigmoid()

        def score(classes: list[int]) -> torch.Tensor:
            """A softmax shares a person out between like classes. Sigmoids judge each one alone."""
            return reduce(torch.add if is_softmax else torch.maximum, (chances[..., i] for i in classes))

        people = score(self.classes.players)
        balls = score(self.classes.balls) if self.classes.balls else people * 0
        if is_softmax:
            large = boxes[..., 3] > SMALL_HEIGHT
            enough = (people >= MIN_SCORE_SOFTMAX_SMALL) | (large & (people >= MIN_SCORE_SOFTMAX))
            balls = balls**SOFTMAX_BALL_POWER
        else:
            enough = people >= MIN_SCORE_SIGMOID
        referees = [score(self.classes.referees)] if self.classes.referees else []
        return people * enough, balls * (balls >= MIN_BALL_SCORE), boxes, *referees

    def _detect(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The logits, and the boxes as shares of the picture."""
        if not self.padding:
            found = self.model(pixel_values=pixels)
            return found.logits.float(), found.pred_boxes
        columns, rows = self.padding.padded_size
        # Padded too far and cut, so that the rest of a converted network has fixed sizes.
        padded, mask = (
            torch.nn.functional.pad(each, (0, columns, 0, rows))[..., :rows, :columns]
            for each in (pixels, torch.ones_like(pixels[:, 0]))
        )
        found = self.model(pixel_values=padded, pixel_mask=mask.long())
        # The processor gives the boxes for training as shares of the padded picture.
        filled = torch.stack([mask[:, 0].mean(1), mask[:, :, 0].mean(1)] * 2, dim=1)
        return found.logits.float(), found.pred_boxes / filled[:, None]


def _load(folder: Path) -> tuple[Any, Any]:
    """The model, in float32 however it was saved, and its image processor."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        model, loaded = transformers.AutoModelForObjectDetection.from_pretrained(
            folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **local
        )
        if loaded["missing_keys"]:  # transformers fills them with random numbers
            raise ValueError(f"its weights lack {min(loaded['missing_keys'])}")
        return model, transformers.AutoImageProcessor.from_pretrained(folder, **local)
    except Exception as error:
        raise UserError(
            f"{folder}: cannot load it as an object detector ({str(error).splitlines()[0]}); give "
            "--detector a model with config.json, preprocessor_config.json and safetensors weights."
        ) from error


def read_classes(folder: Path) -> Classes:
    """From the config alone, so that it is a quick check of a detector."""
    try:
        config = transformers.AutoConfig.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
    except (OSError, ValueError):
        config = None
    if config is None or type(config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
        raise UserError(f"{folder} is no object detector that transformers knows; choose another --detector.")
    names = config.id2label or {}
    return find_classes([names.get(index, "") for index in range(config.num_labels)], folder / "config.json")
