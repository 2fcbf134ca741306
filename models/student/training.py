"""One training step at a time, with a state that can be saved between any two."""

import math
import os

import numpy as np
import torch
from torch.nn import functional

from models.errors import UserError
from models.student.network import Student
from models.student.schedule import Schedule

DECODER_RATE, BACKBONE_RATE, WEIGHT_DECAY = 3e-3, 2e-4, 0.01
OPTIMISER = "optimiser."


class Trainer:
    def __init__(self, student: Student, schedule: Schedule, device: str) -> None:
        self.device = torch.device(device)
        if self.device.type == "cuda":
            os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
            torch.use_deterministic_algorithms(True, warn_only=True)
        # Always in eval mode: the backbone keeps its pretrained batch statistics, and nothing is random.
        self.student = student.eval().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.schedule = schedule
        self.losses: list[float] = []
        student.freeze(schedule.finetune)
        groups = [
            {"params": list(part.parameters()), "peak_rate": rate}
            for part, rate in ((student.decoder, DECODER_RATE), (student.backbone, BACKBONE_RATE))
        ]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        self._bfloat16 = has_fast_bfloat16(self.device)

    def step(self, pictures: np.ndarray, maps: np.ndarray) -> None:
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak_rate"] * self.schedule.rate_factor(len(self.losses))
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16):
            logits = self.student(torch.from_numpy(pictures).to(self.device))
        loss = functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(maps).to(self.device))
        if not math.isfinite(loss.item()):
            raise UserError(
                f"The loss became {loss.item()} at step {len(self.losses) + 1}, so no model was written; "
                "try another --seed, or --finetune false."
            )
        self._optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.student.parameters(), 1.0)
        self._optimiser.step()
        self.losses.append(loss.item())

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


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where it would be emulated, float32 is quicker."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
