"""The record of what egopass has put at a work folder's top. Whatever else lies there is the user's."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from storage.core.atomic import write_if_changed
from storage.core.h5 import read_arrays
from storage.core.hashing import sha256
from storage.core.provenance import stored_files
from storage.core.table import csv_text
from storage.core.tensors import read_tensors
from storage.results.experiments import experiments_csv, experiments_latex
from storage.results.scores import read_summary, scores_json

RECORD_FILE = ".published.json"


def loss_csv(model: Path) -> bytes:
    losses = enumerate(read_tensors(model)[0]["loss"].tolist(), 1)
    return csv_text([("step", "loss"), *((step, round(loss, 6)) for step, loss in losses)]).encode()


def content_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass
class Published:
    # For each name and the SHA-256 of its content: the stage's fingerprint, and its file in the work folder.
    files: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    settings_id: str = ""
    footage: dict[str, str] = field(default_factory=dict)  # the content ids of the videos behind them

    def add(self, name: str, content: bytes, fingerprint: str, original: Path) -> None:
        place = f"{original.parent.name}/{original.name}"
        self.files.setdefault(name, {})[content_id(content)] = [fingerprint, place]

    def origin(self, path: Path) -> list[str] | None:
        """The fingerprint and the original of a file at the top; None if it is absent, or not ours."""
        return self.files.get(path.name, {}).get(sha256(path)) if path.is_file() else None


def read_published(workdir: Path) -> Published:
    try:
        return Published(**json.loads((workdir / RECORD_FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return _recognised(workdir)


def write_published(workdir: Path, record: Published) -> None:
    write_if_changed(workdir / RECORD_FILE, json.dumps(asdict(record), sort_keys=True).encode())


def _recognised(workdir: Path) -> Published:
    """The first release kept no record. There, a file is ours if a stored result gives its bytes."""
    copies: dict[str, dict[str, Callable[[Path], bytes]]] = {
        "model": {"model.safetensors": Path.read_bytes, "loss.csv": loss_csv},
        "why_model": {"why_model.h5": Path.read_bytes},
        **{kind: {"scores.json": scores_json} for kind in ("scores", "why_scores")},
        **{kind: {"report.html": Path.read_bytes} for kind in ("report", "why_report")},
        "experiments": {
            "experiments.csv": lambda path: experiments_csv(read_summary(path)).encode(),
            "experiments.tex": lambda path: experiments_latex(read_summary(path)).encode(),
        },
        "pass_list": {"passes.csv": lambda path: read_arrays(path, "pass_list")["csv"][0].encode()},
    }
    record = Published()
    for path, provenance in stored_files(workdir):
        if provenance.kind == "frames" and "video" in provenance.settings:
            record.footage[provenance.source] = provenance.settings["video"]
        for name, content_of in copies.get(provenance.kind, {}).items():
            if (workdir / name).is_file() and (content := content_of(path)) == (workdir / name).read_bytes():
                record.add(name, content, provenance.fingerprint, path)
    return record
