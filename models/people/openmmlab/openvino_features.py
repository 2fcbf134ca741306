"""The backbone and neck of RTMDet or RTMPose in OpenVINO, which runs them quicker on a CPU than torch."""

from typing import Any

import numpy as np
import torch

from models.people.runtime import OpenVinoNetwork, ov


class OpenVinoFeatures:
    """Replaces a model's `extract_feat`. In float32, so that the results stay the libraries' own."""

    def __init__(self, model: Any) -> None:
        self._layers = torch.nn.Sequential(model.backbone, *([model.neck] if model.with_neck else [])).eval()
        self._networks: dict[torch.Size, OpenVinoNetwork] = {}  # a config's pipeline gives one size, or a few

    def __call__(self, batch: torch.Tensor) -> tuple[torch.Tensor, ...]:
        batch = batch.contiguous()
        if (shape := batch.shape[1:]) not in self._networks:
            self._networks[shape] = self._converted(batch[:1])
        levels = zip(*self._networks[shape](batch.numpy()), strict=True)
        return tuple(torch.from_numpy(np.stack(level)) for level in levels)

    def _converted(self, example: torch.Tensor) -> OpenVinoNetwork:
        traced = torch.jit.trace(self._layers, example, check_trace=False)
        model = ov.convert_model(traced, example_input=example, input=[list(example.shape)])
        return OpenVinoNetwork(model, torch.get_num_threads(), exact=True)
