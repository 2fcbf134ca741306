"""Stage, the Luigi task that every step of egopass is.

A file's path holds a fingerprint of its stage's class, settings, model files and inputs. So a file that
exists is fresh, and the files of other settings lie beside it.
"""

import multiprocessing
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar, Self, TypeVar, cast

import luigi
from luigi.task import flatten

from models.errors import Damaged, UserError
from models.records import Provenance
from models.settings import Settings
from models.split import Split
from storage.core.errors import explaining_os_errors
from storage.core.h5 import damaged
from storage.core.hashing import digest
from storage.core.model_files import ModelFile
from storage.core.provenance import read_provenance
from storage.core.records_json import OUR_PACKAGES
from storage.core.workdir import stamp
from tasks.core import scheduling
from tasks.core.devices import Machine, Resources, devices, shares
from tasks.core.flags import FIELDS, DeclaredSettings, fingerprinted, parse
from tasks.core.logs import set_up_logging
from tasks.core.parameters import RUN_ID, StageParameters
from tasks.core.project import Project, open_footage, resolve_settings

S = TypeVar("S", bound=luigi.Task)

# A clone that changes one of these works on another project.
PROJECT_PARAMETERS = {
    "workdir",
    "preset",
    "device",
    "force",
    "videos",
    "labels",
    "video_table",
    "study",
    "poses",
    "lead_s",
}


class Stage(StageParameters):
    """Writes one file. A subclass declares what follows, and defines requires() and run()."""

    kind: ClassVar[str]  # of its file, and the name of that file's folder
    suffix: ClassVar[str] = ".h5"
    version: ClassVar[int] = 1  # raise it when the meaning of the stage's code changes
    slurm: ClassVar[Resources] = Resources(cpus=1, memory_gb=4, time_min=60)
    publishes: ClassVar[tuple[str, ...]] = ()  # names at the work folder's top
    substitutes: ClassVar[tuple[type["Stage"], ...]] = ()  # subclasses that stand in for their parents

    settings: Settings  # only those in `uses`
    _known: dict[tuple, Any]  # the stages of one graph, so that each is made once

    @property
    def uses(self) -> Iterable[str]:
        """The names of the settings that it reads. Most stages set this to a tuple."""
        return ()

    def model_files(self) -> Mapping[str, ModelFile]:
        return {}

    def depends_on(self) -> dict[str, Any]:
        """Whatever else decides its file, such as labels, in values that JSON can hold."""
        return {}

    def prepare(self) -> None:
        """Gets and checks its models, so that a wrong name fails before any slow work."""
        for model in self.model_files().values():
            model.fetch()

    def user_files_changed(self) -> bool:
        """Whether the user's files that it reads have changed since the project was opened."""
        return False

    def published(self) -> list[bytes]:
        """The content of each file in `publishes`."""
        return [self.path.read_bytes()]

    def original(self, name: str) -> Path:
        """The file from which that one of `publishes` can be made again."""
        return self.members[0].path

    def describe(self) -> str:
        """Its result, for the terminal."""
        return "\n\n".join(filter(None, (each.describe() for each in self.inputs if each.publishes)))

    def forced(self) -> Sequence["Stage"]:
        """What `force` redoes."""
        return self.members

    # How a stage comes to be.

    def __init__(self, *args: Any, project: Project | None = None, **kwargs: Any) -> None:
        values = dict(self.get_param_values(self.get_params(), args, kwargs))
        flags = {name: value for name in FIELDS if (value := values[name]) is not None}
        on_gpu = devices(values["device"] or "auto") != ["cpu"]
        with explaining_os_errors(Path(values["workdir"] or ".")):
            opened = project or self.open_project(
                values["workdir"] or "", flags, values["preset"] or "", on_gpu
            )
            self._set_up(opened, opened.settings, values, {}, self.substitutes)
            if not project and opened.sources:
                self._choose_split()
        self.check()

    def _choose_split(self) -> None:
        """It takes stages to name the survey's file. None of those depends on the split, so they are kept."""
        from tasks.survey import stored_survey

        project = self.project.with_split(stored_survey(self))
        for stage in (self, *self._known.values()):
            if isinstance(stage, Stage):
                stage.project = project

    @classmethod
    def open_project(cls, workdir: str, flags: Mapping[str, object], preset: str, on_gpu: bool) -> Project:
        return open_footage(*resolve_settings(workdir, flags, preset), on_gpu)

    def check(self) -> None:
        """Raises a UserError where it cannot be run on this project."""
        if self.only or self.labelled:
            given = "--only" if self.only else "--labelled"
            raise UserError(f"{given} narrows a stage that runs for each video, and {self.title} is not one.")

    def _set_up(
        self, project: Project, settings: Settings, values: dict[str, Any], known: dict, substitutes: tuple
    ) -> None:
        """In place of Luigi's constructor, which is too slow for a task for each of a thousand videos."""
        vars(self).update(values, param_kwargs=values, _known=known, substitutes=substitutes)
        self.project, self._asked = project, settings
        self.all_settings = _resolved(settings, project.on_gpu)
        self.settings = cast(Settings, DeclaredSettings(self.title, self.all_settings, self.uses))
        # A subclass writes a plain run(). This wraps it, without making super().run() do so twice.
        self.run = self._run  # type: ignore[method-assign]

    def clone(self, cls: type[S] | None = None, **changes: Any) -> S:  # type: ignore[override]
        """A task of that class on the same project, with these parameters changed."""
        wanted: Any = cls or type(self)
        if not issubclass(wanted, Stage):
            return super().clone(wanted, **changes)
        if PROJECT_PARAMETERS & changes.keys():
            return wanted(**self._values_for(wanted, self._asked) | changes)
        flags = {name: parse(name, changes.pop(name)) for name in FIELDS.keys() & changes.keys()}
        return cast(
            S, self.variant(wanted, replace(self._asked, **flags) if flags else self._asked, **changes)
        )

    def variant(self, cls: type[S], settings: Settings, **parameters: Any) -> S:
        """Like clone(), with whole settings."""
        wanted: Any = next((each for each in self.substitutes if cls in each.__bases__), cls)
        own = _own_parameters(wanted)
        if unknown := parameters.keys() - {*own, "only", "labelled"}:
            raise UserError(f"{min(unknown)} is not a parameter of {wanted.__name__}; check its name.")
        inherited = (*own, "only", "labelled") if wanted.is_per_video else own
        parameters = {
            name: self.param_kwargs[name] for name in inherited if name in self.param_kwargs
        } | parameters
        key = (wanted, settings, *sorted(parameters.items()))
        if key not in self._known:
            self._known[key] = stage = object.__new__(wanted)
            values = self._values_for(wanted, settings) | parameters
            stage._set_up(self.project, settings, values, self._known, self.substitutes)
        return self._known[key]

    def in_fold(self, cls: type[S], name: str, split: Split) -> S:
        """Like clone(), with another split. Whatever does not go by the split keeps its file."""
        key = ("fold", name)
        if key not in self._known:
            self._known[key] = (replace(self.project, split=split, fold=name, clicks=[]), {})
        root = copy(self)
        root.project, root._known = self._known[key]
        return root.variant(cls, self._asked)

    def _values_for(self, cls: type["Stage"], settings: Settings) -> dict[str, Any]:
        """The parameters from which Luigi could construct it again."""
        own = _own_parameters(cls)
        values = {name: self.param_kwargs[name] for name in _shared_parameters()}
        if settings is not self._asked:
            values |= {
                name: str(new) for name, new in vars(settings).items() if new != vars(self._asked)[name]
            }
        defaults = {
            name: each.task_value(cls.__name__, name)
            for name, each in own.items()
            if each.has_task_value(cls.__name__, name)
        }
        return values | defaults | {"only": None, "labelled": None, "force": False}

    # Its file.

    is_per_video: ClassVar[bool] = False
    reads_video: ClassVar[bool] = False  # whether it opens the user's video, and not only our files
    source_name = ""
    is_batch = False

    @property
    def title(self) -> str:
        return type(self).__name__

    @classmethod
    def is_ours(cls) -> bool:
        return cls.__module__.partition(".")[0] in OUR_PACKAGES

    @property
    def members(self) -> Sequence[Self]:
        """The stages, of one file each, that this task stands for."""
        return [self]

    @cached_property
    def inputs(self) -> list["Stage"]:
        """One for each file that it requires."""
        return [each for task in flatten(self.requires()) if isinstance(task, Stage) for each in task.members]

    @property
    def prerequisites(self) -> list["Stage"]:
        """Its inputs, and any stage that must be done first but does not decide its file."""
        return self.inputs

    @cached_property
    def provenance(self) -> Provenance:
        own = {
            name: each.serialize(self.param_kwargs[name])
            for name, each in _own_parameters(type(self)).items()
        }
        decided_by = {"stage_version": self.version, **self.declared, **own, **self.depends_on()}
        others = [task.task_id for task in flatten(self.requires()) if not isinstance(task, Stage)]
        made_from = [each.fingerprint for each in self.inputs] + others
        name = self.title if self.is_ours() else f"{type(self).__module__}.{self.title}"
        fingerprint = digest([name, decided_by, made_from, self.source_name])
        return Provenance(self.kind, self.title, fingerprint, decided_by, made_from, self.source_name)

    @property
    def declared(self) -> dict[str, Any]:
        """Its settings and model files. Naming those reads files, so the videos share the answer."""
        key = (type(self), *vars(self.settings).items())
        if key not in self._known:
            values = {name: fingerprinted(name, getattr(self.settings, name)) for name in self.uses}
            self._known[key] = values | {role: model.id for role, model in self.model_files().items()}
        return self._known[key]

    @property
    def fingerprint(self) -> str:
        return self.provenance.fingerprint

    @cached_property
    def path(self) -> Path:
        stem = re.sub(r"[^A-Za-z0-9]+", "_", PurePosixPath(self.source_name).stem)[:40].strip("_")
        return self.project.workdir / f"{self.kind}/{stem or self.kind}-{self.fingerprint}{self.suffix}"

    def is_known_healthy(self) -> bool:
        """Whether an earlier command found nothing amiss in this very file, which saves opening thousands."""
        return self.project.healthy.get(self.path.name) == stamp(self.path)

    def stored(self) -> Provenance | None:
        """What the file says of itself; None until it is written. Damage is an error."""
        if self.is_known_healthy():
            return self.provenance
        if not self.path.exists():
            return None
        try:
            found = read_provenance(self.path)
        except Damaged:
            if self.is_ours():
                raise
            return self.provenance  # a user's stage may write any format
        if found.fingerprint != self.fingerprint:
            raise damaged(self.path)
        return found

    def failure(self) -> str:
        """Why its video could not be read, if that is all that the file records."""
        return found.failure if (found := self.stored()) else ""

    # What Luigi calls.

    @cached_property
    def task_id(self) -> str:  # type: ignore[override]
        return f"{self.title}_{self.fingerprint}{'_forced' * self.force}{'_batch' * self.is_batch}_{RUN_ID}"

    def __hash__(self) -> int:
        return hash(self.task_id)

    def output(self) -> Any:
        return luigi.LocalTarget(self.path)

    def complete(self) -> bool:
        return not scheduling.awaits_force(self) and all(each.path.exists() for each in self.members)

    def _requires(self) -> list[luigi.Task]:
        return scheduling.dependencies(self)

    @cached_property
    def machine(self) -> Machine:
        return shares(1, devices(self.device or "auto"))[0]

    def _run(self) -> Any:
        set_up_logging()
        try:
            with explaining_os_errors(self.project.workdir / self.kind):
                return self._make()
        except KeyboardInterrupt:
            if multiprocessing.parent_process():  # the main process says that the run was stopped
                os._exit(130)
            raise

    def _make(self) -> Any:
        # Another run on the same work folder may have made the file meanwhile.
        return None if self.complete() else type(self).run(self)


_resolved = cache(Settings.resolved)


@cache
def _shared_parameters() -> list[str]:
    return StageParameters.get_param_names(include_significant=True)


@cache
def _own_parameters(cls: type[Stage]) -> dict[str, luigi.Parameter]:
    """Ordinary Luigi parameters that a subclass adds."""
    return {name: each for name, each in cls.get_params() if name not in _shared_parameters()}
