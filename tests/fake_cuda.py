"""CUDA without a GPU. A tensor that is sent to one becomes a fake, with a device, a dtype and a shape.

A mix of devices or dtypes raises, as it would on a GPU. Values, kernels and memory are not checked.
Tensors on the CPU stay real, so that checkpoints load and pictures are prepared as usual.
"""

from contextlib import contextmanager
from unittest.mock import patch

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CAPABILITIES = {0: (7, 0), 1: (9, 0)}  # a V100, which lacks bfloat16, and an H100


class FakeCuda(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.fakes = FakeTensorMode(allow_non_fake_inputs=True)
        self.convolutions = set()  # the device and dtype of each one's result
        self.waits = 0  # how often a value was read back

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        if not any(map(_is_cuda, tree_leaves((args, kwargs)))):
            return function(*args, **kwargs)
        if name in ("cpu", "item", "tolist", "__bool__", "__int__", "__float__", "__index__"):
            self.waits += 1
            return function(_made_up(args[0]))
        if name == "backward":
            return self._zero_gradients(args[0].grad_fn)
        if name in ("numpy", "__array__"):
            raise TypeError("NumPy cannot read a tensor that is on a GPU.")
        if (
            name in ("conv2d", "linear")
            and not torch.is_autocast_enabled()
            and args[0].dtype != args[1].dtype
        ):
            raise RuntimeError(f"{name} got {args[0].dtype} for weights in {args[1].dtype}.")
        if name == "to" and not isinstance(args[0], FakeTensor):
            args = self.fakes.from_tensor(args[0]), *args[1:]
        with self.fakes:
            # Where values would decide a shape, every element is kept.
            if name == "nonzero":
                return args[0].new_zeros(args[0].numel(), args[0].ndim, dtype=torch.long)
            if name == "new_tensor":  # torch's own forgets which GPU, where there is none
                return args[0].new_empty(torch.tensor(args[1]).shape, **kwargs)
            if name == "nms":
                return torch.arange(len(args[0]), device=args[0].device)
            if name == "__getitem__" and isinstance(args[1], FakeTensor) and args[1].dtype == torch.bool:
                return args[0].flatten(0, args[1].ndim - 1)
            result = function(*args, **kwargs)
        if name == "conv2d":
            self.convolutions.add((str(result.device), result.dtype))
        return result

    def _zero_gradients(self, node):
        """autograd's engine needs a real device."""
        seen, waiting = set(), [node]
        while waiting:
            if (node := waiting.pop()) and node not in seen:
                seen.add(node)
                waiting += [each for each, _ in node.next_functions]
                if hasattr(node, "variable"):
                    with self.fakes:
                        node.variable.grad = torch.zeros_like(node.variable)


def _is_cuda(value):
    return isinstance(value, FakeTensor) or (
        isinstance(value, str | torch.device) and str(value).startswith("cuda")
    )


def _made_up(fake):
    values = 0.5 + torch.rand(fake.shape, generator=torch.Generator().manual_seed(0)) / 2
    return values.to(fake.dtype)


def _apply(module, convert, recurse=True):
    """torch's own changes a parameter in place, which cannot turn a real one into a fake."""
    for child in module.children():
        child._apply(convert)
    for tensors in (module._parameters, module._buffers):
        for name, tensor in tensors.items():
            if tensor is not None:
                tensors[name] = convert(tensor.detach()).requires_grad_(tensor.requires_grad)
    return module


@contextmanager
def fake_cuda():
    with (
        patch.object(torch.nn.Module, "_apply", _apply),
        patch("torch.cuda.amp.common.amp_definitely_not_available", lambda: False),
        patch("torch.cuda.is_bf16_supported", lambda *args, **kwargs: True),
        patch("torch.cuda.get_device_capability", lambda device: CAPABILITIES[torch.device(device).index]),
        FakeCuda() as mode,
    ):
        yield mode
