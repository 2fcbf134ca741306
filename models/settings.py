"""Every setting, declared once. The flags, the saved file and the docs are made from this."""

from dataclasses import dataclass, field, replace
from typing import Any

DINO = "facebook/dinov2-small"
RESNET50, GROWN_RESNET101 = "resnet50.a1_in1k", "resnet101 from resnet50"


def setting(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    limits: tuple[float, float] | None = None,
    is_path: bool = False,
    is_model: bool = False,
) -> Any:
    """A model is given by its name or by a path, and a fingerprint holds the content at that path."""
    checks = {"choices": choices, "limits": limits, "is_path": is_path, "is_model": is_model}
    return field(default=default, metadata={"help": help, **checks})


@dataclass(frozen=True)
class Settings:
    videos: str = setting(
        "", "A folder of videos or pictures, one video, or `builtin` for the simulated game.", is_path=True
    )
    labels: str = setting(
        "", "Receivers to score against: CSV, CVAT XML or COCO JSON. For RunWhy, its table.", is_path=True
    )
    video_table: str = setting(
        "",
        "A CSV that groups videos, holds them out, skips them or lists the stretches to use.",
        is_path=True,
    )
    study: str = setting(
        "", "Clicks from `egopass label --study` for the report: a file, or a folder of them.", is_path=True
    )
    models: str = setting(
        "", "A folder of pretrained models, as `egopass fetch` fills it, in place of downloads.", is_path=True
    )

    lead_s: float = setting(2.0, "How many seconds before the pass a prediction is made.", limits=(0.2, 5))
    sample_fps: float = setting(1.0, "Frames taken from each second of video.", limits=(0.001, 60))
    frame_side_px: int = setting(540, "Larger frames are stored with this shorter side.", limits=(64, 4320))

    detector: str = setting(
        "facebook/detr-resnet-50", "A Hugging Face detector's name or folder, or `mmdet`.", is_model=True
    )
    keypoints: str = setting("blazepose", "The keypoint model.", choices=("blazepose", "mmpose"))
    facing: str = setting(
        "auto",
        "Who faces the camera: judged by `looks`, or by the paper's keypoint `pairs`. "
        "`auto` takes looks with BlazePose, and pairs with other keypoints.",
        choices=("auto", "looks", "pairs"),
    )
    mmdet_model: str = setting(
        "rtmdet-nano", "With `--detector mmdet`: a short name or a config file.", is_model=True
    )
    mmdet_checkpoint: str = setting(
        "", "Its weights, where they are not the published ones.", is_path=True, is_model=True
    )
    mmpose_model: str = setting(
        "rtmpose-m", "With `--keypoints mmpose`: a short name or a config file.", is_model=True
    )
    mmpose_checkpoint: str = setting(
        "", "Its weights, where they are not the published ones.", is_path=True, is_model=True
    )
    poses: str = setting("", "A folder of OpenPose or MMPose JSON, read in place of inference.", is_path=True)

    track: str = setting(
        "passes",
        "TrackPlayers follows the stretches around the wearer's possible `passes`, or `all` of a video.",
        choices=("passes", "all"),
    )

    teacher: str = setting(
        "priors",
        "`hindsight` also learns from who caught the passes that FindPasses finds. Untried on real games.",
        choices=("priors", "hindsight"),
    )
    location_prior: bool = setting(True, "Favour the places where players usually appear.")
    size_prior: bool = setting(True, "Favour near players.")
    pose_prior: bool = setting(True, "Favour players who face the camera.")
    sigma_px: float = setting(10.0, "The size prior's sigma, in a frame of 368 rows.", limits=(0, 1000))
    prior_map: str = setting(
        "centres",
        "The location prior: a bell curve across the players' `centres`, or the paper's mean of `boxes`.",
        choices=("centres", "boxes"),
    )
    overlap: str = setting(
        "own",
        "Where boxes overlap, each player keeps their `own` score, or both get the `max` or the `sum`.",
        choices=("own", "max", "sum"),
    )
    teacher_map: str = setting(
        "peaks",
        "Gaussian `peaks` on players who compete within a frame, or the paper's flat `boxes`.",
        choices=("peaks", "boxes"),
    )
    train_frames: str = setting(
        "steady",
        "Train on evenly spaced, `steady` samples, or at the `labelled` times of the training videos.",
        choices=("steady", "labelled"),
    )

    ranker: bool = setting(True, "Track the play, and learn from the found passes who is a team-mate.")

    student: str = setting(
        "light",
        "A `light` decoder on the backbone, or the paper's `pose` network.",
        choices=("light", "pose"),
    )
    backbone: str = setting(
        DINO,
        "Under the light student: DINOv2, or a convolutional timm network by name or folder.",
        is_model=True,
    )
    pose_weights: str = setting(
        "",
        "body_pose_model.pth of OpenPose's PyTorch port, from which the pose network starts.",
        is_path=True,
        is_model=True,
    )
    finetune: str = setting(
        "auto",
        "Whether the backbone trains too. `auto` goes by the backbone and the number of training frames.",
        choices=("auto", "true", "false"),
    )
    loss: str = setting(
        "players",
        "The paper's cross-entropy at the `pixels`, or that plus one among the `players` of a frame.",
        choices=("players", "pixels"),
    )
    optimiser: str = setting("adamw", "AdamW, or the paper's SGD.", choices=("adamw", "sgd"))
    schedule: str = setting(
        "auto",
        "For the paper's networks: its `full` schedule, or a `short` one for a CPU. "
        "`auto` goes by the device when first needed, and the choice is remembered.",
        choices=("auto", "short", "full"),
    )
    steps: int = setting(0, "Training steps. 0 lets them grow with the frames.", limits=(0, 10_000_000))
    batch_size: int = setting(16, "Frames in a training step.", limits=(1, 1024))
    seed: int = setting(
        0, "Seeds the student's first weights and the order of frames.", limits=(0, 2**31 - 1)
    )
    seeds: int = setting(1, "RunExperiments trains each network with this many seeds.", limits=(1, 20))
    resnet101: str = setting(
        "",
        "timm weights for RunExperiments' ResNet-101, such as resnet101.a1_in1k. Else ResNet-50's are used.",
        is_model=True,
    )

    @property
    def facing_by_appearance(self) -> bool:
        if self.facing == "auto":  # BlazePose sees a face on many backs
            return self.keypoints == "blazepose" and not self.poses
        return self.facing == "looks"

    def resolved(self, on_gpu: bool = False) -> "Settings":
        """With `auto` replaced by what it stands for, so that both spellings share their files."""
        schedule = self.schedule if self.schedule != "auto" else "full" if on_gpu else "short"
        return replace(self, facing="looks" if self.facing_by_appearance else "pairs", schedule=schedule)


PAPER_FORMULA: dict[str, Any] = {
    "facing": "pairs",
    "teacher": "priors",
    "location_prior": True,
    "size_prior": True,
    "pose_prior": True,
    "sigma_px": 10.0,
    "prior_map": "boxes",
    "overlap": "sum",
    "teacher_map": "boxes",
}
PAPER_STUDENT: dict[str, Any] = {"student": "pose", "loss": "pixels", "optimiser": "sgd", "batch_size": 15}
PAPER: dict[str, Any] = PAPER_FORMULA | {"train_frames": "labelled", "ranker": False} | PAPER_STUDENT
PRESETS = {"default": {name: getattr(Settings, name) for name in PAPER}, "paper": PAPER}
