"""OpenMMLab's published models, by short name."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from models.errors import UserError

INSTALL_CURE = (
    'Run `make install`, or `pip install "egopass[mm]"` and then '
    "`pip install --no-deps mmengine==0.10.7 mmcv-lite==2.1.0 mmdet==3.3.0 mmpose==1.3.2`."
)
_PROJECTS_URL = "https://download.openmmlab.com/mmpose/v1/projects/"


@dataclass(frozen=True)
class PublishedModel:
    config_in_mmpose: str  # mmpose ships the person detectors' configs too
    url: str
    sha256_prefix: str

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]

    def config_path(self) -> Path:
        spec = find_spec("mmpose")
        if spec is None or spec.origin is None:
            raise UserError(f"mmpose is not installed. {INSTALL_CURE}")
        return Path(spec.origin).parent / ".mim" / self.config_in_mmpose


def _rtmdet(size: str, side_px: int, sha256_prefix: str) -> PublishedModel:
    return PublishedModel(
        f"demo/mmdetection_cfg/rtmdet_{size}_{side_px}-8xb32_coco-person.py",
        f"{_PROJECTS_URL}rtmpose/rtmdet_{size}_8xb32-100e_coco-obj365-person-{sha256_prefix}.pth",
        sha256_prefix,
    )


def _rtmpose(size: str, sha256_prefix: str) -> PublishedModel:
    name = f"rtmpose-{size}_simcc-body7_pt-body7_420e-256x192-{sha256_prefix}_20230504.pth"
    return PublishedModel(
        f"configs/body_2d_keypoint/rtmpose/body8/rtmpose-{size}_8xb256-420e_body8-256x192.py",
        f"{_PROJECTS_URL}rtmposev1/{name}",
        sha256_prefix,
    )


DETECTORS = {
    "rtmdet-nano": _rtmdet("nano", 320, "05d8511e"),
    "rtmdet-m": _rtmdet("m", 640, "235e8209"),
}
KEYPOINT_MODELS = {
    "rtmpose-t": _rtmpose("t", "026a1439"),
    "rtmpose-s": _rtmpose("s", "acd4a1ef"),
    "rtmpose-m": _rtmpose("m", "e48f03d0"),
    "rtmpose-l": _rtmpose("l", "4dba18fc"),
}
