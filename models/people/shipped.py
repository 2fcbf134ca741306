"""The small model files that come with egopass. A change in any of them makes stored poses stale."""

from pathlib import Path

CONVERSION_VERSION = 5  # raise it when the meaning of a network that is converted for OpenVINO changes
HEADS_FILE = Path(__file__).with_name("heads.npz")  # written by scripts/fit_facing.py


def ranges_file(model_name: str) -> Path:
    """Where scripts/measure_ranges.py keeps a model's int8 ranges. Only the default networks have any."""
    return Path(__file__).with_name("ranges") / f"{model_name.replace('/', '--')}.npz"
