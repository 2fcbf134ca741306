"""A Hugging Face object detector, as a network from RGB bytes to scores and boxes."""

from pathlib import Path

import torch
import transformers

from models.errors import UserError
from models.people.interfaces import BALL_NAMES, MIN_BALL_SCORE, PERSON_NAMES
from models.records import Size

# A softmax head, as DETR's, is surer of itself than a head with a sigmoid for each class.
MIN_SCORE_SOFTMAX, MIN_SCORE_SIGMOID = 0.5, 0.35
# DETR scatters doubtful boxes over far crowds, so a box under this share of the picture's height needs more.
SMALL_HEIGHT, MIN_SCORE_SOFTMAX_SMALL = 0.1, 0.8
SOFTMAX_BALL_POWER = 3  # DETR gives hands and shorts 0.3 to 0.8 as a ball, and a plain ball 0.95 or more


class PersonNetwork(torch.nn.Module):
    """Returns each query's scores as a person and as a ball (0 where too low), and its centre and size."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.person, self.ball = read_classes(folder)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.model = transformers.AutoModelForObjectDetection.from_pretrained(
                folder, local_files_only=True, use_safetensors=True, trust_remote_code=False
            )
            processor = transformers.AutoImageProcessor.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False
            )
        except Exception as error:
            raise UserError(
                f"{folder}: cannot load it as an object detector ({str(error).splitlines()[0]}); give "
                "--detector a model with config.json, preprocessor_config.json and safetensors weights."
            ) from error
        width, height = processor.size.get("width"), processor.size.get("height")
        self.input_size: Size | None = (width, height) if width and height else None
        mean, std = (processor.image_mean, processor.image_std) if processor.do_normalize else (0.0, 1.0)
        self.register_buffer("mean", torch.tensor(mean).reshape(1, -1, 1, 1) * 255)
        self.register_buffer("std", torch.tensor(std).reshape(1, -1, 1, 1) * 255)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
        found = self.model(pixel_values=(pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        logits = found.logits.float()
        if logits.shape[-1] > self.model.config.num_labels:  # the extra class is "nothing"
            classes = logits.softmax(-1)
            scores = classes[..., self.person]
            large = found.pred_boxes[..., 3] > SMALL_HEIGHT
            enough = (scores >= MIN_SCORE_SOFTMAX_SMALL) | (large & (scores >= MIN_SCORE_SOFTMAX))
            ball_power = SOFTMAX_BALL_POWER
        else:
            classes = logits.sigmoid()
            scores = classes[..., self.person]
            enough = scores >= MIN_SCORE_SIGMOID
            ball_power = 1
        balls = scores * 0 if self.ball is None else classes[..., self.ball] ** ball_power
        return scores * enough, balls * (balls >= MIN_BALL_SCORE), found.pred_boxes


def read_classes(folder: Path) -> tuple[int, int | None]:
    """Those of a person and a ball. From the config alone, so that it is a quick check of a detector."""
    try:
        config = transformers.AutoConfig.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
    except (OSError, ValueError):
        config = None
    if config is None or type(config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
        raise UserError(f"{folder} is no object detector that transformers knows; choose another --detector.")
    classes = {name.strip().lower(): int(index) for index, name in (config.id2label or {}).items()}
    for name in PERSON_NAMES:
        if name in classes:
            return classes[name], next((classes[each] for each in BALL_NAMES if each in classes), None)
    raise UserError(
        f"{folder}: none of this detector's classes is called {' or '.join(PERSON_NAMES)}; "
        "choose another --detector, or rename its person class under id2label in config.json."
    )
