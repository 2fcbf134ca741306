"""The model files that a stage declares: what identifies each, and how to get it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from models.errors import UserError
from storage.core.atomic import copy_file
from storage.core.downloads import HUB_FILES, PINNED, hub_folder, hub_id
from storage.core.hashing import sha256


@dataclass(frozen=True)
class HubModel:
    """A Hugging Face model, or a user's folder in its place."""

    name: str
    models: str  # the folder that --models names

    @property
    def id(self) -> str:
        return (
            f"{self.name}@{PINNED[self.name][0][:8]}"
            if self.name in PINNED
            else hub_id(self.name, self.models)
        )

    def fetch(self) -> Path:
        return hub_folder(self.name, self.models)

    def fill_models_folder(self) -> None:
        if not self._is_in_models_folder():
            cached = replace(self, models="").fetch()
            # The weights come last, so a folder that has them is whole.
            files = {path for pattern in HUB_FILES for path in cached.glob(pattern)}
            for path in sorted(files, key=lambda path: (path.suffix == ".safetensors", path)):
                copy_file(path, Path(self.models) / self.name / path.name)

    def _is_in_models_folder(self) -> bool:
        try:
            folder = self.fetch()
        except UserError:
            return False
        shards = [path.stem.rpartition("-of-")[2] for path in folder.glob("model-*-of-*.safetensors")]
        is_whole = (folder / "model.safetensors").exists() or bool(shards and len(shards) == int(shards[0]))
        return is_whole or Path(self.name).is_absolute()


@dataclass(frozen=True)
class DownloadedFile:
    id: str  # the start of its SHA-256
    find: Callable[[str], Path]  # in the folder that it is given, or else in the cache
    models: str

    def fetch(self) -> Path:
        return self.find(self.models)

    def fill_models_folder(self) -> None:
        try:
            self.fetch()
        except UserError:
            cached = self.find("")
            copy_file(cached, Path(self.models) / cached.name)


@dataclass(frozen=True)
class LocalFile:
    """One that comes with egopass, or with a user's own stage."""

    path: Path

    @property
    def id(self) -> str:
        return sha256(self.path)[:16]

    def fetch(self) -> Path:
        return self.path

    def fill_models_folder(self) -> None:
        """It needs no download."""


ModelFile = HubModel | DownloadedFile | LocalFile
