"""The cores and GPUs that a task may use. Nothing here starts CUDA, so a fork after it is safe."""

import ctypes
import json
import logging
import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from models.errors import UserError

log = logging.getLogger("egopass")

GPU_DRIVER_FILES = ("/dev/nvidiactl", "/dev/dxg")
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4  # from malloc.h
TRIAL = """
import json, torch
faults = {f"cuda:{index}": "" for index in range(torch.cuda.device_count())}
for gpu in faults:
    try:
        torch.ones(1, device=gpu).add(1).item()
    except Exception as error:
        faults[gpu] = str(error).strip().partition("\\n")[0].partition(". ")[0] or repr(error)
print(json.dumps(faults))
"""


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


@cache
def gpu_faults() -> dict[str, str]:
    """For each GPU that torch lists, why it cannot run a kernel, or "" if it can.

    Asked in another process, since even counting devices can start CUDA, which then fails in every fork.
    """
    if os.name == "posix" and not any(Path(file).exists() for file in GPU_DRIVER_FILES):
        return {}  # which saves importing torch
    done = subprocess.run([sys.executable, "-P", "-c", TRIAL], capture_output=True, text=True, check=False)
    if done.returncode:
        crash = done.stderr.strip().rpartition("\n")[2]
        return {"cuda:0": crash or f"it crashed with status {done.returncode}"}
    return json.loads(done.stdout.splitlines()[-1])


@cache  # every stage asks, and the warning should come once
def devices(wanted: str) -> list[str]:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", wanted):
        raise UserError(f'--device cannot be "{wanted}"; choose auto, cpu, cuda or cuda:N.')
    if wanted == "cpu":
        return ["cpu"]
    faults = {gpu: fault for gpu, fault in gpu_faults().items() if wanted in ("auto", "cuda", gpu)}
    usable = [gpu for gpu, fault in faults.items() if not fault]
    problem = next((_with_cure(gpu, fault) for gpu, fault in faults.items() if fault), "")
    if wanted != "auto" and not usable:
        absent = f"--device {wanted} is not among the {len(gpu_faults())} CUDA GPUs that torch sees here"
        raise UserError(f"{problem}, or use --device cpu." if problem else f"{absent}; use --device cpu.")
    if problem:
        log.warning("%s. This run uses %s.", problem, ", ".join(usable) or "the CPU")
    return usable or ["cpu"]


def _with_cure(gpu: str, fault: str) -> str:
    is_taken = "out of memory" in fault or "busy" in fault
    cure = "wait until it is free" if is_taken else "install a build of torch for this GPU and its driver"
    return f"torch cannot use {gpu} ({fault}); {cure}"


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
