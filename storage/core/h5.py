"""What all of our HDF5 files share: root attributes, checksums, and appearing whole."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import ArrayLike

from models.errors import Damaged, UserError
from models.records import Provenance
from storage.core.atomic import atomic_path

FORMAT_VERSION = 1
LIBRARIES = ("egopass", "av", "h5py", "numpy", "openvino", "pillow", "timm", "torch", "transformers")


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


def damaged(path: Path) -> Damaged:
    return Damaged(f"{path} is damaged, or is not the file that egopass wrote; delete it and run again.")


def check_format_version(found: object, path: Path) -> None:
    if not isinstance(found, int | np.integer):
        raise damaged(path)
    if found > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {found}, newer than the {FORMAT_VERSION} that this egopass reads; "
            "upgrade egopass."
        )


@contextmanager
def create_h5(path: Path, provenance: Provenance) -> Iterator[h5py.File]:
    # One writer and finished files need no locks, and many cluster file systems have none.
    # Without a chunk cache, a full disk fails at the write, and not in a destructor.
    with atomic_path(path) as partial, h5py.File(partial, "w", locking=False, rdcc_nbytes=0) as file:
        file.attrs.update(
            kind=provenance.kind,
            format_version=FORMAT_VERSION,
            stage=provenance.stage,
            fingerprint=provenance.fingerprint,
            settings=json.dumps(provenance.settings),
            inputs=json.dumps(provenance.inputs),
            libraries=json.dumps(library_versions()),
        )
        file.attrs.update(
            {name: text for name in ("source", "failure") if (text := getattr(provenance, name))}
        )
        yield file


def write_failure(path: Path, provenance: Provenance, failure: str, whole_id: str = "") -> None:
    """`whole_id` is a hash of all that was unreadable, by which a repair is noticed."""
    with create_h5(path, replace(provenance, kind="failure", failure=failure)) as file:
        write_arrays(file, {"whole_id": [whole_id]})


@contextmanager
def noticing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except (OSError, KeyError, RuntimeError) as error:
        raise damaged(path) from error


def _unlocked(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "locking flag" not in str(error):
            raise
        return h5py.File(path, "r")  # this process, say a notebook, already has it open with a lock


@contextmanager
def open_h5(path: Path, kind: str = "") -> Iterator[h5py.File]:
    """Keep the block to reading: any failure within it is taken for damage to this file."""
    with noticing_damage(path), _unlocked(path) as file:
        check_format_version(file.attrs["format_version"], path)
        if kind and file.attrs["kind"] != kind:
            raise UserError(f"{path} holds {file.attrs['kind']}, not {kind}; delete it and run again.")
        yield file


def read_h5_provenance(path: Path) -> Provenance:
    with open_h5(path) as file:
        attrs = file.attrs
        return Provenance(
            attrs["kind"],
            attrs["stage"],
            attrs["fingerprint"],
            json.loads(attrs["settings"]),
            json.loads(attrs["inputs"]),
            attrs.get("source", ""),
            attrs.get("failure", ""),
        )


def write_arrays(file: h5py.File, arrays: Mapping[str, ArrayLike]) -> None:
    """Numbers get a checksum, and text is UTF-8."""
    for name, values in arrays.items():
        array = np.asarray(values)
        if array.dtype.kind in "UO":
            file.create_dataset(name, data=array.astype(object), dtype=h5py.string_dtype())
        else:
            file.create_dataset(name, data=array, fletcher32=array.size > 0 and array.ndim > 0)


def read_arrays(path: Path, kind: str, *names: str) -> dict[str, np.ndarray]:
    """The named datasets that the file has, or all of them."""
    with open_h5(path, kind) as file:
        return {
            name: (data.asstr() if data.dtype == object else data)[()]
            for name, data in file.items()
            if not names or name in names
        }


def growing_dataset(
    file: h5py.File, name: str, chunk: tuple[int, ...], dtype: type, gzip: bool
) -> h5py.Dataset:
    return file.create_dataset(
        name,
        shape=(0, *chunk[1:]),
        maxshape=(None, *chunk[1:]),
        chunks=chunk,
        dtype=dtype,
        fletcher32=True,
        compression=1 if gzip else None,
    )


def append(dataset: h5py.Dataset, rows: np.ndarray) -> None:
    start = len(dataset)
    dataset.resize(start + len(rows), axis=0)
    dataset[start:] = rows
