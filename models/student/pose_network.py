"""The six-stage pose network of Cao, Simon, Wei and Sheikh (2017), as the paper's student.

One map takes the place of the last stage's outputs. Layers keep the names of the authors' Caffe model, which
its PyTorch port keeps too.
"""

from collections import OrderedDict
from collections.abc import Mapping, Sequence

import torch
from torch import nn

from models.student.config import StudentConfig
from models.student.decoder import last_layer
from models.student.network import Student

# The first ten layers of VGG-19, and two that narrow them. The picture is halved between groups.
TRUNK = ([64] * 2, [128] * 2, [256] * 4, [512, 512, 256, 128])
FEATURES, STAGES = 128, 6
BRANCHES = {"L1": 38, "L2": 19}  # the limbs' fields, and the joints' maps

Layer = tuple[str, int, int]  # its name, channels and kernel


def _chain(channels: int, layers: Sequence[Layer]) -> OrderedDict[str, nn.Module]:
    chain: OrderedDict[str, nn.Module] = OrderedDict()
    for name, width, kernel in layers:
        chain[name] = nn.Conv2d(channels, width, kernel, padding=kernel // 2)
        if width not in BRANCHES.values():  # a branch's output is linear
            chain[f"relu_{name}"] = nn.ReLU(inplace=True)
        channels = width
    return chain


class PoseTrunk(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: OrderedDict[str, nn.Module] = OrderedDict()
        for group, widths in enumerate(TRUNK, 1):
            names = [f"conv{group}_{n}{'_CPM' * (group == 4 and n > 2)}" for n in range(1, len(widths) + 1)]
            channels = TRUNK[group - 2][-1] if group > 1 else 3
            layers |= _chain(channels, [(name, width, 3) for name, width in zip(names, widths, strict=True)])
            if group < len(TRUNK):
                layers[f"pool{group}"] = nn.MaxPool2d(2)
        self.layers = nn.Sequential(layers)

    def forward(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        return [self.layers(pixels.flip(1))]  # Caffe's pictures are BGR


def _branch(stage: int, branch: str) -> nn.Sequential:
    if stage == 1:
        shapes = [(128, 3)] * 3 + [(512, 1), (BRANCHES[branch], 1)]
        return nn.Sequential(
            _chain(FEATURES, [(f"conv5_{n}_CPM_{branch}", *each) for n, each in enumerate(shapes, 1)])
        )
    shapes = [(128, 7)] * 5 + [(128, 1)] + [(BRANCHES[branch], 1)] * (stage < STAGES)
    layers = [(f"Mconv{n}_stage{stage}_{branch}", *each) for n, each in enumerate(shapes, 1)]
    return nn.Sequential(_chain(FEATURES + sum(BRANCHES.values()), layers))


class PoseStages(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.limbs, self.joints = (
            nn.ModuleList(_branch(stage, branch) for stage in range(1, STAGES)) for branch in BRANCHES
        )
        self.final = _branch(STAGES, "L2")
        self.last = last_layer(128)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        inputs = features
        for limbs, joints in zip(self.limbs, self.joints, strict=True):
            inputs = torch.cat([limbs(inputs), joints(inputs), features], dim=1)
        return self.final(inputs)


def parts(config: StudentConfig) -> tuple[nn.Module, nn.Module]:
    return PoseTrunk(), PoseStages()


def start(student: Student, pretrained: Mapping[str, torch.Tensor]) -> None:
    """Without weights, by He's rule: with torch's own, no signal would get through fifty layers."""
    trunk, stages = student.backbone, student.decoder
    given = {".".join(name.split(".")[-2:]): values for name, values in pretrained.items()}
    for path, layer in (*trunk.named_modules(), *stages.named_modules()):
        if isinstance(layer, nn.Conv2d) and layer is not stages.last:
            name = path.rpartition(".")[2]
            if given:
                layer.load_state_dict({kind: given[f"{name}.{kind}"] for kind in ("weight", "bias")})
            else:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                nn.init.zeros_(layer.bias)  # type: ignore[arg-type]
