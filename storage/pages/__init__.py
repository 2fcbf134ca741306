"""Self-contained HTML pages. Every value is escaped, and a page may make no request."""

import base64
import json
import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from models.records import Provenance
from storage.core.atomic import write_if_changed
from storage.core.h5 import FORMAT_VERSION, check_format_version, damaged
from storage.video.pictures import encode_jpeg

PROVENANCE = re.compile(rb'<script type="application/json" id="provenance">(.*?)</script>')


def write_page(path: Path, template: str, provenance: Provenance | None = None, **values: Any) -> None:
    """`template` is a file under this folder that extends base.html."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    stamp = {"format_version": FORMAT_VERSION, **asdict(provenance)} if provenance else None
    write_if_changed(path, environment.get_template(template).render(provenance=stamp, **values).encode())


def read_page_provenance(path: Path) -> Provenance:
    """It stands at the page's end, so that a cut-off page has none."""
    found = PROVENANCE.search(path.read_bytes())
    if not found:
        raise damaged(path)
    try:
        stamp = json.loads(found[1])
        check_format_version(stamp.pop("format_version"), path)
        return Provenance(**stamp)
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path) from error


def picture_url(pixels: np.ndarray, quality: int = 80) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(encode_jpeg(pixels, quality)).decode()
