"""One training step at a time, with a state that can be saved between any two."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from models.errors import UserError
from models.evaluation.scoring import unit_gaussians
from models.records import Batch
from models.student.kinds import DINO_LIGHT, kind_of
from models.student.network import Student
from models.student.schedule import Schedule
from models.student.torch_runtime import backbone_features, mixed_precision

BACKBONE_RATE, WEIGHT_DECAY = 2e-4, 0.01
PAPER_RATE, PAPER_MOMENTUM, PAPER_DECAY = 1e-7, 0.9, 5e-4
TARGET_SHARPNESS = 2  # so that a box which only overlaps the receiver's gets little
OPTIMISER = "optimiser."


class Trainer:
    def __init__(self, student: Student, schedule: Schedule, device: str) -> None:
        self.device = torch.device(device)
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # or cuBLAS need not be repeatable
        # In eval mode, so that the backbone keeps its pretrained batch statistics and nothing is random.
        self.student = student.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.schedule = schedule
        self.losses: list[float] = []
        student.freeze(schedule.finetune)
        for layer in student.decoder.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.train(schedule.batch_size > 1)  # a new layer has no statistics to keep
        self._optimiser = _optimiser(student, schedule)

    def features(self, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
        """What step() takes in place of the pictures."""
        return backbone_features(self.student, pictures)

    def step(self, batch: Batch) -> None:
        with self._repeatable():
            loss = self._loss(batch)
            self._descend(loss, batch.maps.size)
        value = loss.item()  # the step's only wait for a GPU
        if not math.isfinite(value):
            raise UserError(
                f"The loss became {value} at step {len(self.losses) + 1}, so no model was written; "
                "try another --seed, or --finetune false."
            )
        self.losses.append(value)

    def _loss(self, batch: Batch) -> torch.Tensor:
        inputs, maps = (
            torch.from_numpy(each).to(self.device, non_blocking=True) for each in (batch.inputs, batch.maps)
        )
        with mixed_precision(self.device):
            if inputs.dtype == torch.uint8:
                logits = self.student(inputs)
            else:
                logits = self.student.logits(self.student.decoder(inputs.permute(0, 3, 1, 2).float()))
        loss = functional.binary_cross_entropy_with_logits(logits, maps)
        if self.schedule.loss == "players":
            loss = loss + players_loss(logits, maps, batch.unit_boxes)
        return loss

    def _descend(self, loss: torch.Tensor, cells: int) -> None:
        self._optimiser.zero_grad()
        if self.schedule.optimiser == "sgd":
            (loss * cells).backward()  # the paper's rate is for the summed loss
        else:
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.student.parameters(), 1.0)
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak_rate"] * self.schedule.rate_factor(len(self.losses))
        self._optimiser.step()

    @contextmanager
    def _repeatable(self) -> Iterator[None]:
        """On a GPU, and only for a step, since torch's switch would bind every network of the process."""
        if self.device.type != "cuda":
            yield
            return
        before = torch.get_deterministic_debug_mode()
        # Attention's backward pass is deterministic only under "error". Some convolutional networks have
        # a pooling layer that never is, and must still train.
        torch.set_deterministic_debug_mode("error" if kind_of(self.student.config) is DINO_LIGHT else "warn")
        try:
            yield
        finally:
            torch.set_deterministic_debug_mode(before)

    def weights(self) -> dict[str, np.ndarray]:
        """The network, and the loss at each step so far."""
        weights = {name: tensor.cpu().numpy() for name, tensor in self.student.state_dict().items()}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise UserError("The weights became NaN, so no model was written; try another --seed.")
        return {**weights, "loss": np.array(self.losses, np.float32)}

    def state(self) -> dict[str, np.ndarray]:
        return self.weights() | {
            f"{OPTIMISER}{index}.{name}": tensor.cpu().numpy()
            for index, moments in self._optimiser.state_dict()["state"].items()
            for name, tensor in moments.items()
        }

    def resume(self, state: dict[str, np.ndarray]) -> None:
        self.student.load_state_dict({name: torch.tensor(state[name]) for name in self.student.state_dict()})
        self.losses = state["loss"].tolist()
        parameters = [each for group in self._optimiser.param_groups for each in group["params"]]
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key in (key for key in state if key.startswith(OPTIMISER)):
            _, index, name = key.split(".")
            tensor = torch.tensor(state[key])
            if tensor.ndim:  # the fused optimiser needs each moment laid out as its parameter is
                tensor = torch.empty_like(parameters[int(index)]).copy_(tensor)
            moments.setdefault(int(index), {})[name] = tensor
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})


def _optimiser(student: Student, schedule: Schedule) -> torch.optim.Optimizer:
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(student.parameters(), PAPER_RATE, PAPER_MOMENTUM, weight_decay=PAPER_DECAY)
    groups = [
        {"params": list(part.parameters()), "peak_rate": rate}
        for part, rate in (
            (student.decoder, kind_of(student.config).decoder_rate),
            (student.backbone, BACKBONE_RATE),
        )
    ]
    return torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)


def players_loss(logits: torch.Tensor, maps: torch.Tensor, unit_boxes: Sequence[np.ndarray]) -> torch.Tensor:
    """The cross-entropy between the players' shares of each map and of the student's, by the scoring rule.

    At the pixels, a near player outweighs ten far ones. Here each counts once.
    """
    down, across = (
        pad_sequence([torch.tensor(each, dtype=torch.float32) for each in axis], batch_first=True).to(
            maps.device, non_blocking=True
        )
        for axis in zip(*(unit_gaussians(boxes, maps.shape[1:]) for boxes in unit_boxes), strict=True)
    )
    wanted, found = (((down @ heat) * across).sum(dim=2) for heat in (maps, logits.sigmoid()))
    shares = functional.normalize(wanted**TARGET_SHARPNESS, p=1)
    return -(shares * functional.normalize(found + 1e-9, p=1).log()).sum(dim=1).mean()
