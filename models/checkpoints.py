"""Read a PyTorch checkpoint, OpenMMLab's too, without running code from it."""

import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from models.errors import UserError


class _Discarded:
    """Takes the place of the training log that mmengine pickles beside the weights."""

    def __init__(self, *args: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _allowed_globals() -> list[Any]:
    rebuild_array, rebuild_scalar = np.zeros(0).__reduce__()[0], np.float32(0).__reduce__()[0]
    return [
        np.ndarray,
        np.dtype,
        bytes,
        *(getattr(np.dtypes, name) for name in np.dtypes.__all__ if name != "ObjectDType"),
        # The published files date from NumPy 1, which had no underscore.
        *((rebuild_array, f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")),
        *((rebuild_scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")),
        (OrderedDict, "mmengine.config.config.ConfigDict"),
        (_Discarded, "mmengine.logging.history_buffer.HistoryBuffer"),
        # That log pickles its methods through getattr. The real one would open the way to any function.
        (_Discarded, "builtins.getattr"),
    ]


def read_checkpoint(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, Any]]:
    """The weights, and the metadata, which may be empty."""
    if not path.is_file():
        raise UserError(f"{path}: no such checkpoint. Give the path of a .pth file.")
    try:
        with torch.serialization.safe_globals(_allowed_globals()):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, ValueError) as error:
        raise UserError(
            f"{path} is damaged, or holds Python objects that are not safe to load. Download it again, "
            "or save only its state_dict where it was made."
        ) from error
    weights = content.get("state_dict", content) if isinstance(content, dict) else None
    if not isinstance(weights, dict):
        raise UserError(f"{path} holds no state_dict. Give a checkpoint of weights.")
    # Changed in place, since the dictionary carries the layers' versions as an attribute.
    torch.nn.modules.utils.consume_prefix_in_state_dict_if_present(weights, "module.")
    return weights, content.get("meta") or {}
