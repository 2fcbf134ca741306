"""Which GPUs are used, and that CUDA is never started before Luigi forks."""

import logging
import subprocess
import sys

import pytest
from mm_checkpoints import random_detector

from models.errors import UserError
from tasks.core import devices as machine

OLD_DRIVER = (
    "The NVIDIA driver on your system is too old (found version 12020). Please update your GPU driver."
)
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might"
# All that the trial uses of torch. FAULTS has an entry for each GPU.
TORCH = """
from unittest.mock import Mock
cuda = Mock(device_count=lambda: len(FAULTS))
def ones(size, device):
    if fault := FAULTS[int(device[5:])]:
        raise RuntimeError(fault)
    return Mock()
"""


@pytest.fixture
def gpus(tmp_path, monkeypatch):
    """Gives other processes a torch whose GPUs fail with these messages."""

    def install(*faults, source=TORCH):
        (tmp_path / "torch.py").write_text(f"FAULTS = {faults!r}\n{source}")

    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(machine, "GPU_DRIVER_FILES", [tmp_path])
    monkeypatch.setattr(logging.getLogger("egopass"), "propagate", True)
    for name in ("gpu_faults", "devices"):
        getattr(machine, name).cache_clear()
    yield install
    for name in ("gpu_faults", "devices"):
        getattr(machine, name).cache_clear()


def test_workers_share_the_cores_and_the_gpus(gpus, monkeypatch, caplog):
    gpus("", "")
    monkeypatch.setattr(machine, "cores", lambda: 8)
    found = [(each.device, each.threads) for each in machine.shares(3, machine.devices("auto"))]
    assert found == [("cuda:0", 3), ("cuda:1", 3), ("cuda:0", 2)]
    assert machine.devices("cuda:1") == ["cuda:1"] and machine.devices("cpu") == ["cpu"]
    assert not caplog.messages


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (OLD_DRIVER, r"too old \(found version 12020\)\); install a build of torch"),
        (NO_KERNEL, r"on the device\); install a build of torch"),
        ("CUDA error: out of memory", "wait until it is free"),
    ],
)
def test_an_unusable_gpu_is_named_with_its_cure(gpus, caplog, fault, said):
    gpus(fault)
    assert machine.devices("auto") == machine.devices("auto") == ["cpu"]
    (warning,) = set(caplog.messages)
    assert warning.startswith("torch cannot use cuda:0") and warning.endswith("This run uses the CPU.")
    with pytest.raises(UserError, match=said):
        machine.devices("cuda")


def test_the_other_gpus_are_still_used(gpus):
    gpus(NO_KERNEL, "")
    assert machine.devices("auto") == machine.devices("cuda") == ["cuda:1"]
    with pytest.raises(UserError, match="cannot use cuda:0"):
        machine.devices("cuda:0")
    with pytest.raises(UserError, match="not among the 2"):
        machine.devices("cuda:2")


def test_a_crash_of_the_trial_is_a_fault(gpus):
    gpus(source="import os; os.kill(os.getpid(), 9)")
    with pytest.raises(UserError, match="crashed with status -9"):
        machine.devices("cuda")


def test_checking_an_mmdet_model_leaves_cuda_alone(tmp_path):
    """torch and mmengine are the only ways to CUDA, and mmengine starts it on import."""
    config, checkpoint = map(str, random_detector(tmp_path))
    code = f"""
import sys
from models.settings import Settings
from tasks import pretrained
from tasks.core import devices
try:
    devices.devices("auto")
    settings = Settings(detector="mmdet", mmdet_model={config!r}, mmdet_checkpoint={checkpoint!r})
    pretrained.check_detector(settings, needs_ball=True)
except pretrained.UserError as error:
    print(error, sorted(sys.modules.keys() & ("torch", "mmengine")))
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "cannot find passes" in printed and printed.endswith(" []\n")
