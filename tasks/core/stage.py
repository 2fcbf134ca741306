"""What every stage shares.

A file's path holds a fingerprint of its stage's version, its settings and its inputs' fingerprints.
So a file that exists is fresh, and the files of other settings lie beside it.
"""

from __future__ import annotations

import logging
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import luigi

from models.errors import UserError
from models.records import Provenance, Source
from models.settings import UNSTATED, Settings
from storage.core.errors import explaining_os_errors
from storage.core.h5 import damaged
from storage.core.hashing import digest
from storage.core.provenance import read_provenance
from storage.video.sources import has_changed
from tasks.core.devices import Machine
from tasks.core.logs import set_up_logging

log = logging.getLogger("egopass")

RUN_ID = secrets.token_hex(4)


@dataclass(frozen=True, eq=False)
class Output:
    """One file that a stage will write, or has written."""

    stage: type[Stage]
    path: Path
    provenance: Provenance
    settings: Settings
    inputs: Mapping[str, Sequence[Output]]
    source: Source | None = None
    detail: Any = None  # whatever else its stage needs to make it

    def input(self, role: str) -> Output:
        (only,) = self.inputs[role]
        return only

    def all_inputs(self) -> list[Output]:
        return [each for some in self.inputs.values() for each in some]

    def stored(self) -> Provenance | None:
        """What the file says of itself; None until it is written. Damage is an error."""
        if not self.path.exists():
            return None
        found = read_provenance(self.path)
        if found.fingerprint != self.provenance.fingerprint:
            raise damaged(self.path)
        return found

    def failure(self) -> str:
        """Why its video could not be read, if that is all that the file records."""
        found = self.stored()
        return found.failure if found else ""


class Uncached(luigi.task_register.Register):
    """Luigi reuses a task with equal parameters, but ours depend on the state of the disk."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return type.__call__(cls, *args, **kwargs)


class Task(luigi.Task, metaclass=Uncached):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A central scheduler refuses a task that another run holds, even a dead one. Our files need no lock.
        self.task_id = f"{self.task_id}_{RUN_ID}"

    def on_failure(self, exception: BaseException) -> str:
        if isinstance(exception, UserError):
            log.error("%s", exception)
            return str(exception)
        return super().on_failure(exception)


class Stage(Task):
    """Makes a batch of one stage's files, so that its networks load once."""

    task_namespace = "egopass"
    batch = luigi.Parameter()

    title: ClassVar[str]  # the name that users know the stage by
    kind: ClassVar[str]  # of its files, and their folder in the work folder
    suffix: ClassVar[str] = ".h5"
    version: ClassVar[int] = 1  # raise it when the meaning of the stage's code changes
    uses_gpu: ClassVar[bool] = False
    publishes: ClassVar[tuple[str, ...]] = ()  # files at the work folder's top

    def __init__(self, outputs: Sequence[Output], machine: Machine, upstream: Sequence[Stage] = ()) -> None:
        super().__init__(batch=digest([str(output.path) for output in outputs]))
        self.outputs, self.machine, self.upstream = outputs, machine, upstream
        self.settings = outputs[0].settings

    @classmethod
    def planned(
        cls,
        workdir: Path,
        settings: Settings,
        depends_on: dict[str, Any],
        inputs: Mapping[str, Sequence[Output]],
        source: Source | None = None,
        detail: Any = None,
    ) -> Output:
        """`depends_on` holds all that decides the file's content, apart from `inputs`."""
        depends_on = {"stage_version": cls.version, **depends_on}
        made_from = [each.provenance.fingerprint for some in inputs.values() for each in some]
        name = source.name if source else ""
        fingerprint = digest([cls.title, depends_on, made_from, name])
        label = re.sub(r"[^A-Za-z0-9]+", "_", PurePosixPath(name).stem)[:40].strip("_") or cls.kind
        provenance = Provenance(cls.kind, cls.title, fingerprint, depends_on, made_from, name)
        path = workdir / cls.kind / f"{label}-{fingerprint}{cls.suffix}"
        return Output(cls, path, provenance, settings, inputs, source, detail)

    @classmethod
    def fetch_models(cls, settings: Settings) -> None:
        """Gets the stage's pretrained models, so that a wrong name fails before any slow work."""

    @classmethod
    def user_files_changed(cls, output: Output) -> bool:
        """Whether the user's files that it reads have changed since planning, as while a job waits."""
        source = None if output.inputs else output.source
        return source is not None and not source.failure and has_changed(source)

    @classmethod
    def published(cls, output: Output) -> list[bytes]:
        """The content of each file in `publishes`."""
        return [output.path.read_bytes()]

    def make(self, outputs: Sequence[Output]) -> None:
        raise NotImplementedError

    def requires(self) -> Sequence[Stage]:
        return self.upstream

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(output.path) for output in self.outputs]

    def run(self) -> None:
        set_up_logging()
        # Another run on the same work folder may have made some since this one was planned.
        missing = [output for output in self.outputs if not output.path.exists()]
        if missing:
            with explaining_os_errors(missing[0].path.parent):
                self.make(missing)


def chosen(settings: Settings, names: Iterable[str]) -> dict[str, Any]:
    values = {name: getattr(settings, name) for name in names}
    return {name: value for name, value in values.items() if (name, value) not in UNSTATED.items()}
