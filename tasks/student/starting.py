"""The network that training starts from."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from models.errors import UserError
from models.settings import DINO, GROWN_RESNET101, RESNET50, Settings
from models.student.schedule import input_size
from storage.core.downloads import backbone_name, hub_folder, hub_id, read_backbone
from storage.core.hashing import model_id
from storage.core.tensors import read_pretrained
from tasks.core.devices import use_torch_threads

if TYPE_CHECKING:
    from models.student.network import Student

DINO_ABOUT = {"architecture": DINO, "mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
POSE_ABOUT = {"architecture": "OpenPose's body network", "mean": [128 / 255] * 3, "std": [256 / 255] * 3}


def hub_name(settings: Settings) -> str:
    """Of the backbone's weights."""
    return backbone_name(RESNET50 if settings.backbone == GROWN_RESNET101 else settings.backbone)


def start_settings(settings: Settings) -> dict[str, object]:
    """What decides the first weights and the input's size."""
    schedule = {} if settings.student == "light" else {"schedule": settings.schedule}
    if settings.student == "pose":
        return {"pose_weights": model_id(settings.pose_weights), **schedule}
    grown = settings.backbone == GROWN_RESNET101
    return {"backbone": GROWN_RESNET101 if grown else hub_id(hub_name(settings), settings.models), **schedule}


def fetch_start(settings: Settings) -> None:
    """The default is known to fit, which saves importing torch."""
    if settings.student != "pose" and settings.backbone == DINO:
        hub_folder(DINO, settings.models)
    elif settings.student != "pose" or settings.pose_weights:
        use_torch_threads(1)  # a worker that is forked after torch has started threads hangs
        starting_student(settings)


def starting_student(settings: Settings) -> "Student":
    from models.student.network import StudentConfig, new_student

    about, weights = _pretrained(settings)
    config = StudentConfig(**about, input_size=input_size(settings), student=settings.student)
    try:
        return new_student(config, weights, settings.seed)
    except UserError as error:
        if settings.student == "pose":
            raise UserError(
                f"{settings.pose_weights} does not hold the six-stage body network with 18 joints; "
                "give --pose-weights the body_pose_model.pth of pytorch-openpose."
            ) from error
        raise


def _pretrained(settings: Settings) -> tuple[dict[str, Any], Mapping[str, Any]]:
    if settings.student == "pose":
        from models.checkpoints import read_checkpoint

        return POSE_ABOUT, read_checkpoint(Path(settings.pose_weights))[0] if settings.pose_weights else {}
    if settings.backbone == DINO:
        return DINO_ABOUT, read_pretrained(hub_folder(DINO, settings.models) / "model.safetensors")
    about, path = read_backbone(hub_name(settings), settings.models)
    grown = {"architecture": "resnet101"} if settings.backbone == GROWN_RESNET101 else {}
    return about | grown, read_pretrained(path)
