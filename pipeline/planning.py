"""Checks a request and works out its plan, before Luigi schedules anything."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from models.errors import UserError
from models.records import Label, Source
from models.settings import Settings
from pipeline.settings import BUILTIN, check_paths, resolve
from storage.core.workdir import (
    SETTINGS_FILE,
    read_claims,
    read_probes,
    read_remembered,
    remember,
    write_probes,
)
from storage.labels.matching import read_labels
from storage.video.sources import OUTPUT_MARKER, Probes, find_sources
from tasks import builtin
from tasks.core.publishing import claim_top
from tasks.plan import Plan
from tasks.planner import Planner
from tasks.tracking.passes import ListPasses
from tasks.why.stages import why_plan

DEMO_WORKDIR = "runs/demo"


@dataclass(frozen=True)
class Request:
    workdir: str = ""
    flags: Mapping[str, object] = field(default_factory=dict)  # the settings that were named
    preset: str = ""
    on_gpu: bool = False


@dataclass(frozen=True)
class Footage:
    sources: list[Source]
    labels: list[Label]
    probes: Probes


def settle(request: Request) -> tuple[Path, Settings]:
    """The work folder and its settings. Nothing is written."""
    flags = dict(request.flags)
    if not request.workdir and flags.setdefault("videos", BUILTIN) != BUILTIN:
        raise UserError("--videos needs a folder for the results; add one, such as --workdir runs/gym.")
    workdir = Path(request.workdir or DEMO_WORKDIR).expanduser().resolve()
    if workdir.is_file():
        raise UserError(f"{workdir} is a file; give --workdir a folder.")
    remembered = read_remembered(workdir) or {}
    settings = resolve(flags, request.preset, remembered, workdir / SETTINGS_FILE)
    check_paths(settings)
    return workdir, settings


def read_footage(workdir: Path, settings: Settings) -> Footage:
    if not settings.videos:
        raise UserError(
            f"{workdir} is not a work folder yet; check its name, or start it with --videos FOLDER."
        )
    videos, labels = Path(settings.videos), settings.labels
    if settings.videos == BUILTIN:
        videos = workdir / builtin.FOLDER
        builtin.film_builtin(videos)
        labels = labels or str(videos / "labels.csv")
    probes = read_probes(workdir)
    sources = find_sources(videos, probes)
    return Footage(sources, read_labels(Path(labels), sources) if labels else [], probes)


def planner_for(request: Request, for_experiments: bool = False) -> tuple[Planner, Probes]:
    workdir, settings = settle(request)
    # Settled once and remembered, so that the same folder means the same files on any machine.
    if settings.schedule == "auto" and (for_experiments or settings.student != "light"):
        settings = replace(settings, schedule="full" if request.on_gpu else "short")
    footage = read_footage(workdir, settings)
    if settings.labels and Path(settings.labels).resolve() == workdir / ListPasses.publishes[0]:
        raise UserError(f"{settings.labels} is rewritten on every run; give your labels another name.")
    return Planner(workdir, settings, footage.sources, footage.labels), footage.probes


def adopt(plan: Plan, probes: Probes) -> None:
    """Makes the work folder remember a plan that has passed validation."""
    is_new = not (plan.workdir / SETTINGS_FILE).exists() and not (plan.workdir / OUTPUT_MARKER).exists()
    claims = read_claims(plan.workdir)
    first_time = (
        each
        for each in plan.tops
        if is_new or not (each.path.parent.is_dir() or each.stage.publishes[0] in claims)
    )
    if taken := [
        name for each in first_time for name in each.stage.publishes if (plan.workdir / name).exists()
    ]:
        raise UserError(
            f"{plan.workdir} already holds a {taken[0]}, which would be lost; "
            "move it, or choose another --workdir."
        )
    remember(plan.workdir, asdict(plan.settings))
    write_probes(plan.workdir, probes)
    claim_top(plan)


def stored_plan(workdir: str) -> Plan:
    """The plan of a work folder as it stands."""
    if not (Path(workdir).expanduser() / SETTINGS_FILE).is_file():
        raise UserError(f"{workdir} is not a work folder, since it has no {SETTINGS_FILE}; check its name.")
    folder, settings = settle(Request(workdir))
    if settings.labels and not settings.videos:
        return why_plan(folder, settings)
    return planner_for(Request(workdir))[0].main_plan()
