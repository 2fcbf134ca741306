"""How a Hugging Face image processor with a pad_size prepares a picture. Reading it needs no torch."""

import json
from dataclasses import dataclass
from pathlib import Path

from models.errors import UserError
from models.records import Size


@dataclass(frozen=True)
class Padding:
    """A picture is scaled to fit `largest_size`, and padded below and to the right up to `padded_size`."""

    largest_size: Size
    padded_size: Size


def read_padding(folder: Path) -> Padding | None:
    path = folder / "preprocessor_config.json"
    try:
        config = json.loads(path.read_bytes())
        if not (config.get("pad_size") and config.get("do_pad", True)):
            return None
        size, width, height = config["size"], config["pad_size"]["width"], config["pad_size"]["height"]
        longest = size.get("longest_edge") or max(width, height)
        largest = min(size.get("max_width") or longest, width), min(size.get("max_height") or longest, height)
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path}: cannot read it ({error}); save the detector's image processor with save_pretrained."
        ) from error
    return Padding(largest, (width, height))
