"""The network that training starts from."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from models.errors import UserError
from models.settings import GROWN_RESNET101, RESNET50, Settings
from models.student.config import StudentConfig
from models.student.kinds import kind_of
from models.student.schedule import input_size
from storage.core.downloads import backbone_name, read_backbone
from storage.core.model_files import HubModel
from storage.core.tensors import read_pretrained

if TYPE_CHECKING:
    from models.student.network import Student


def backbone_weights(settings: Settings) -> HubModel | None:
    if "backbone" not in kind_of(settings).uses:
        return None
    name = RESNET50 if settings.backbone == GROWN_RESNET101 else settings.backbone
    return HubModel(backbone_name(name), settings.models)


def starting_student(settings: Settings) -> "Student":
    from models.student.network import new_student

    about, weights = _pretrained(settings)
    config = StudentConfig(**about, input_size=input_size(settings), student=settings.student)
    try:
        return new_student(config, weights, settings.seed)
    except UserError as error:
        if backbone_weights(settings):
            raise
        raise UserError(
            f"{settings.pose_weights} does not hold the six-stage body network with 18 joints; "
            "give --pose-weights the body_pose_model.pth of pytorch-openpose."
        ) from error


def _pretrained(settings: Settings) -> tuple[dict[str, Any], Mapping[str, Any]]:
    """The backbone's architecture, mean and std, and its weights."""
    from models.checkpoints import read_checkpoint

    about, hub = kind_of(settings).about, backbone_weights(settings)
    if not hub:
        return about, read_checkpoint(Path(settings.pose_weights))[0] if settings.pose_weights else {}
    about = about or read_backbone(hub.name, settings.models)
    grown = {"architecture": "resnet101"} if settings.backbone == GROWN_RESNET101 else {}
    return about | grown, read_pretrained(hub.fetch() / "model.safetensors")
