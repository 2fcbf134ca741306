"""What any file of a stage says about itself."""

from collections.abc import Iterator, Set
from pathlib import Path

from models.errors import UserError
from models.records import Provenance
from storage.core.h5 import read_h5_provenance
from storage.core.tensors import read_about
from storage.pages import read_page_provenance

STAGE_FILES = "*/*-" + "[0-9a-f]" * 16 + ".*"


def read_provenance(path: Path) -> Provenance:
    if path.suffix == ".safetensors":
        return Provenance(**read_about(path)["provenance"])
    return read_page_provenance(path) if path.suffix == ".html" else read_h5_provenance(path)


def stored_files(workdir: Path, but: Set[Path] = frozenset()) -> Iterator[tuple[Path, Provenance]]:
    """The readable files that stages wrote here, under any settings. A copy under another name is not one."""
    for path in sorted(set(workdir.glob(STAGE_FILES)) - but):
        try:
            provenance = read_provenance(path)
        except (UserError, OSError):
            continue
        in_place = provenance.kind in (path.parent.name, "failure")
        if in_place and path.name.split(".")[0].endswith(f"-{provenance.fingerprint}"):
            yield path, provenance
