"""Pretrained models: downloaded once into the user's cache, or taken from a folder that the user names."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from models.errors import UserError
from storage.core.atomic import atomic_path, copy_file, write_if_changed
from storage.core.hashing import model_id, sha256

log = logging.getLogger("egopass")

# Each model's revision, and the start of the SHA-256 of its model.safetensors.
PINNED = {
    "facebook/detr-resnet-50": ("1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", "830f5e2eeaada8c8"),
    "facebook/dinov2-small": ("ed25f3a31f01632728cabb09d1542f84ab7b0056", "ae1e99fcefd534ed"),
    "timm/resnet18.a1_in1k": ("491b427b45c94c7fb0e78b5474cc919aff584bbf", "80c49dee3da4822c"),
    "timm/resnet50.a1_in1k": ("767268603ca0cb0bfe326fa87277f19c419566ef", "773525d5821de224"),
    "google/siglip2-base-patch16-224": ("75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", "612923381c76ec5a"),
    "openai-community/gpt2": ("607a30d783dfa663caf39e06633721c8d4cfcd7e", "248dfc3911869ec4"),
}
HUB_FILES = ["*.json", "*.txt", "model*.safetensors", "tokenizer.model"]
# What a model needs beside its config and weights, by a word in that config.
FURTHER_FILES = {
    "objectdetection": "preprocessor_config.json",
    '"gpt2"': "tokenizer.json",
    '"siglip"': "tokenizer.json",
}

BLAZEPOSE_FILE = "pose_landmark_full.tflite"
BLAZEPOSE_SHA256 = "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
# Later wheels lack the file. It is the same in every platform's wheel, so any host asks for this one.
BLAZEPOSE_WHEEL = ["mediapipe==0.10.21", "--platform", "manylinux_2_28_x86_64", "--python-version", "3.11"]
CONVERTED_FOLDER, CHECKSUMS_FILE = "converted", "sha256.json"
OFFLINE_CURE = "run `egopass fetch` on a machine with a network, or name a folder with --models"


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "egopass"


def hub_folder(name: str, models: str = "") -> Path:
    """The local folder of a Hugging Face model. No request is made once it is there."""
    if Path(name).is_absolute():
        return Path(name)
    folder = _in_models_folder(name, models) if models else _hub_snapshot(name)
    if name in PINNED:
        _check(folder / "model.safetensors", PINNED[name][1])
    return folder


def hub_id(name: str, models: str) -> str:
    """What tells this model from others. In a user's folder, an unpinned name could hold anything."""
    places = [] if name in PINNED or not models else [Path(models) / name, Path(models) / Path(name).name]
    return model_id(next((str(place) for place in places if place.is_dir()), name))


def _hub_snapshot(name: str) -> Path:
    from huggingface_hub import snapshot_download

    revision = PINNED[name][0] if name in PINNED else None

    def snapshot(local_files_only: bool) -> Path:
        return Path(
            snapshot_download(
                name, revision=revision, allow_patterns=HUB_FILES, local_files_only=local_files_only
            )
        )

    with suppress(OSError, ValueError):
        if not _missing_files(folder := snapshot(local_files_only=True)):
            return folder
    log.info("Downloading %s.", name)
    try:
        folder = snapshot(local_files_only=False)
        if missing := _missing_files(folder):  # without a network, the cached part comes back
            raise FileNotFoundError(f"got no {missing[0]}")
    except Exception as error:
        raise UserError(
            f"Cannot download the model {name} ({_cause(error)}); check its name, or {OFFLINE_CURE}."
        ) from error
    return folder


def _missing_files(folder: Path) -> list[str]:
    """Of a Hugging Face model. Another library leaves in the cache only those that it read."""
    config, index = folder / "config.json", folder / "model.safetensors.index.json"
    described = config.read_text("utf-8").lower() if config.exists() else ""
    shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    weights = shards if shards and not (folder / "model.safetensors").exists() else ["model.safetensors"]
    needed = [config.name, *weights, *(name for word, name in FURTHER_FILES.items() if word in described)]
    return [name for name in needed if not (folder / name).exists()]


def _cause(error: Exception) -> str:
    """In one line. pip ends by saying that it found no such package, and warns of the reason before that."""
    if printed := getattr(error, "stderr", None):
        said = printed.strip().splitlines()
        reasons = [found[1] for line in said if (found := re.search(r"connection broken by (.+)", line))]
        lines = reasons[-1:] or said[-1:]
    else:
        lines = str(error).strip().splitlines()[:1]
    return ": ".join([type(error).__name__, *lines]).rstrip(".")


def blazepose_file(models: str = "") -> Path:
    return _single_file(BLAZEPOSE_FILE, BLAZEPOSE_SHA256, models, _download_blazepose)


def url_file(url: str, sha256_prefix: str, models: str = "") -> Path:
    def download(path: Path) -> None:
        with urllib.request.urlopen(url, timeout=60) as response, path.open("wb") as file:
            shutil.copyfileobj(response, file)

    return _single_file(url.rsplit("/", 1)[1], sha256_prefix, models, download)


def _single_file(name: str, sha256_prefix: str, models: str, download: Callable[[Path], None]) -> Path:
    path = _in_models_folder(name, models) if models else cache_folder() / name
    if not path.exists():
        log.info("Downloading %s.", name)
        with atomic_path(path) as partial:
            try:
                download(partial)
            except (OSError, subprocess.CalledProcessError, zipfile.BadZipFile) as error:
                raise UserError(f"Cannot download {name} ({_cause(error)}); {OFFLINE_CURE}.") from error
            if not sha256(partial).startswith(sha256_prefix):
                raise UserError(f"The download of {name} is broken (its SHA-256 is wrong); run this again.")
    _check(path, sha256_prefix)
    return path


def _download_blazepose(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary", ":all:"]
        quiet = ["--disable-pip-version-check", "--no-input"]
        subprocess.run(
            [*pip, *quiet, "--dest", folder, *BLAZEPOSE_WHEEL],
            check=True,
            capture_output=True,
            errors="replace",
        )
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            path.write_bytes(wheel.read(f"mediapipe/modules/pose_landmark/{BLAZEPOSE_FILE}"))


def _in_models_folder(name: str, models: str) -> Path:
    for path in (Path(models) / name, Path(models) / Path(name).name):
        if path.exists():
            return path
    raise UserError(f"{models} does not hold {name}; fill it with `egopass fetch --models {models}`.")


def _check(path: Path, sha256_prefix: str) -> None:
    if not path.is_file() or not sha256(path).startswith(sha256_prefix):
        raise UserError(
            f"{path.resolve()} is damaged or is another model (its SHA-256 should start with "
            f"{sha256_prefix[:8]}); delete it and run `egopass fetch`."
        )


def converted_folder(key: str, convert: Callable[[Path], None], models: str = "") -> Path:
    """A folder that `convert` fills once, and again if it is found damaged.

    It lies in the cache, or under `models` where `egopass fetch` has made a place for it.
    """
    cached, own = (root / CONVERTED_FOLDER / key for root in (cache_folder(), Path(models)))
    if models and _is_intact(own):
        return own
    folder = own if models and os.access(own.parent, os.W_OK) else cached
    if not _is_intact(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            made = cached
            if not _is_intact(cached):
                convert(made := Path(scratch))
            checksums = _checksums(made)
            for name in checksums:
                copy_file(made / name, folder / name)
            write_if_changed(folder / CHECKSUMS_FILE, json.dumps(checksums).encode())
    return folder


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: sha256(path) for path in sorted(folder.glob("network.*"))}


def _is_intact(folder: Path) -> bool:
    """Damaged weights would still load, and find fewer people."""
    listed = folder / CHECKSUMS_FILE
    return listed.is_file() and listed.read_bytes() == json.dumps(_checksums(folder)).encode()


def backbone_name(name: str) -> str:
    return name if "/" in name else f"timm/{name}"


def read_backbone(name: str, models: str = "") -> dict[str, Any]:
    """A timm model's architecture, mean and std."""
    folder = hub_folder(backbone_name(name), models)
    try:
        config = json.loads((folder / "config.json").read_bytes())
        return {
            "architecture": config["architecture"],
            **{k: config["pretrained_cfg"][k] for k in ("mean", "std")},
        }
    except (OSError, ValueError, KeyError) as error:
        raise UserError(
            f"{name} is not a timm model; give --backbone one, such as resnet50.a1_in1k."
        ) from error
