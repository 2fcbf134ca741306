"""The cores and GPUs that a task may use. Nothing here starts CUDA, so a fork after it is safe."""

import ctypes
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path

from models.errors import UserError

GPU_DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg")
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from malloc.h


@dataclass(frozen=True)
class Machine:
    device: str  # cpu or cuda:N
    threads: int


@dataclass(frozen=True)
class Resources:
    """What a stage asks of Slurm."""

    cpus: int
    memory_gb: int
    time_min: int
    gpu: bool = False  # whether it can use one


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, int(os.environ.get("SLURM_CPUS_PER_TASK", allowed)))


def gpu_count() -> int:
    if os.name == "posix" and not any(Path(file).exists() for file in GPU_DRIVER_FILES):
        return 0  # which saves importing torch
    import torch

    return torch.cuda.device_count()


def devices(wanted: str) -> list[str]:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", wanted):
        raise UserError(f'--device cannot be "{wanted}"; choose auto, cpu, cuda or cuda:N.')
    gpus = [] if wanted == "cpu" else [f"cuda:{index}" for index in range(gpu_count())]
    if wanted in ("auto", "cpu"):
        return gpus or ["cpu"]
    if chosen := [gpu for gpu in gpus if wanted in ("cuda", gpu)]:
        return chosen
    raise UserError(
        f"--device {wanted} is not on this machine, which has {len(gpus)} CUDA GPUs; use --device cpu."
    )


def shares(count: int, available: list[str]) -> list[Machine]:
    """The machine, divided among tasks that run at once."""
    each, spare = divmod(cores(), count)
    return [
        Machine(available[index % len(available)], max(each + (index < spare), 1)) for index in range(count)
    ]


def use_torch_threads(threads: int) -> None:
    import torch

    torch.set_num_threads(threads)


def keep_freed_memory() -> None:
    """glibc gives each large tensor back to the kernel, and faulting it in again costs 10% or more."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
