"""Linear layers through oneDNN. torch's default, MKL, runs float32 at half the speed on AMD processors."""

import torch
from transformers.pytorch_utils import Conv1D


class _Linear(torch.nn.Module):
    def __init__(self, weight: torch.Tensor, bias: torch.Tensor | None) -> None:
        super().__init__()
        self.matrix, self.bias = weight.detach().contiguous().to_mkldnn(), bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(x.contiguous().to_mkldnn(), self.matrix, self.bias).to_dense()


def use_onednn(network: torch.nn.Module) -> None:
    """Swap the layers in place, for inference only. Does nothing where torch was built without oneDNN."""
    if not torch.backends.mkldnn.is_available():
        return
    for name, layer in network.named_children():
        if isinstance(layer, torch.nn.Linear):
            setattr(network, name, _Linear(layer.weight, layer.bias))
        elif isinstance(layer, Conv1D):
            setattr(network, name, _Linear(layer.weight.T, layer.bias))
        else:
            use_onednn(layer)
