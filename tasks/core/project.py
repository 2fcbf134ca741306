"""What a run works on. It is checked once, before any slow work, and every stage reads the same record."""

import shlex
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from models.errors import UserError
from models.lead import at_lead
from models.records import Click, Label, Source, Survey, VideoEntry
from models.settings import Settings
from models.split import Split, Unit, by_source, choose_split, copies_text, labels_in, units
from models.why.vocabulary import Vocabulary
from storage.core.hashing import digest, many_files_id
from storage.core.workdir import SETTINGS_FILE, read_healthy, read_newest_run, read_probes
from storage.labels.clicks import read_study
from storage.labels.matching import Lookup, read_labels
from storage.labels.video_table import read_video_table
from storage.labels.why_table import WhyTable
from storage.pose_import.files import find_pose_files
from storage.video.sources import Probes, find_sources
from tasks import builtin
from tasks.core.flags import BUILTIN, check_paths, resolve

DEMO_WORKDIR = "runs/demo"
PASSES_FILE = "passes.csv"


@dataclass(frozen=True)
class PoseFiles:
    """What another tool computed for one video, or for each picture of a folder."""

    by_name: dict[str, list[Path]]
    content_id: str

    @classmethod
    def of(cls, by_name: dict[str, list[Path]]) -> "PoseFiles":
        return cls(by_name, many_files_id([path for some in by_name.values() for path in some]))


@dataclass(frozen=True, eq=False)
class Project:
    workdir: Path
    settings: Settings
    on_gpu: bool = False
    sources: list[Source] = field(default_factory=list)  # unreadable ones too
    labels: list[Label] = field(default_factory=list)
    split: Split = field(default_factory=lambda: Split({}, {}, ""))
    clicks: list[Click] = field(default_factory=list)
    pose_files: dict[str, PoseFiles] = field(default_factory=dict)  # by source
    why_table: WhyTable | None = None  # RunWhy has this in place of footage
    vocabulary: Vocabulary = ()
    probes: Probes = field(default_factory=dict)
    passed_over: str = ""  # a line on the files that are not read
    labels_note: str = ""  # how many were read
    table: dict[str, VideoEntry] = field(default_factory=dict)  # by source
    skipped: list[Source] = field(default_factory=list)  # by the table; `sources` and `labels` lack them
    survey: Survey | None = None  # until there is one, the split is provisional
    fold: str = ""  # the name of the fold whose split it has, in a cross-validation
    shares_features: bool = False  # whether its trainings keep the backbone's features on disk for each other
    previous_run: str = ""  # the id of the last run that had started in the folder

    @cached_property
    def id(self) -> str:
        inputs = [[source.name, source.content_id] for source in self.sources]
        marks: list = [
            [label.source, label.time_s, label.box_xyxy, label.labelled_by] for label in self.labels
        ]
        rows = [*self.why_table.train, *self.why_table.test] if self.why_table else []
        marks += [[row.picture_id, row.words] for row in rows]
        return digest(
            [vars(self.settings), inputs, marks, astuple(self.split), list(map(astuple, self.clicks))]
        )

    def with_split(self, survey: Survey | None) -> "Project":
        split = choose_split(self.sources, self.labels, self.table, survey)
        study, tests = self.settings.study, split.test_labels(self.labels)
        clicks = read_study(Path(study), [*self.sources, *self.skipped], tests) if study else []
        return replace(self, split=split, survey=survey, clicks=clicks)

    @cached_property
    def units(self) -> list[Unit]:
        """The readable footage, in the pieces that no split may divide."""
        return units(self.readable, self.table, self.survey)

    @cached_property
    def healthy(self) -> dict[str, list[int]]:
        return read_healthy(self.workdir)

    @cached_property
    def readable(self) -> list[Source]:
        return [source for source in self.sources if not source.failure]

    @cached_property
    def labels_of(self) -> dict[str, dict[str, list[Label]]]:
        """For `train` and `test`, the labels of each video."""
        parts = {"train": self.split.train_labels(self.labels), "test": self.split.test_labels(self.labels)}
        return {part: by_source(labels) for part, labels in parts.items()}

    def extracted_labels(self, part: str, name: str) -> list[Label]:
        """A video's labels in that part and outside its stretches, so that new stretches cost no frames."""
        used = self.labels_of[part][name]
        if name not in self.table:
            return used
        labels = self._labels_by_name[name]
        unused = set(labels) - set(labels_in({name: self.table[name].stretches}, labels))
        return sorted([*used, *unused], key=lambda label: label.time_s)

    @cached_property
    def _labels_by_name(self) -> dict[str, list[Label]]:
        return by_source(self.labels)

    @cached_property
    def test_labels(self) -> list[Label]:
        return [label for some in self.labels_of["test"].values() for label in some]

    @cached_property
    def _by_name(self) -> dict[str, Source]:
        return {source.name: source for source in self.sources}

    def source(self, name: str) -> Source:
        """By its path under the videos folder, or by a file name that is unique there."""
        found = self._by_name.get(name) or Lookup([*self.sources, *self.skipped]).find(name, "--only")[0]
        if found.name not in self._by_name:
            raise UserError(f"The video table skips {found.name}; change its row, or name another video.")
        return found

    @property
    def note(self) -> str:
        skipped = f"The video table skips {len(self.skipped)} more." if self.skipped else ""
        split = self.why_table.split if self.why_table else str(self.split)
        return " ".join(filter(None, ("Split:", split, skipped, self.copies_note)))

    @property
    def copies_note(self) -> str:
        copies = self.survey.copies if self.survey else ()
        return f"Copies: {copies_text(copies)}." if copies else ""


def resolve_settings(workdir: str, flags: Mapping[str, object], preset: str = "") -> tuple[Path, Settings]:
    """The work folder and its checked settings."""
    flags = dict(flags)
    if not workdir and flags.setdefault("videos", BUILTIN) != BUILTIN:
        raise UserError("--videos needs a folder for the results; add one, such as --workdir runs/gym.")
    folder = Path(workdir or DEMO_WORKDIR).expanduser().resolve()
    if folder.is_file():
        raise UserError(f"{folder} is a file; give --workdir a folder.")
    settings = resolve(flags, preset, folder)
    check_paths(settings)
    return folder, settings


def check_is_workdir(workdir: Path) -> None:
    if not (workdir.expanduser() / SETTINGS_FILE).is_file():
        raise UserError(f"{workdir} is not a work folder, since it has no {SETTINGS_FILE}; check its name.")


def open_footage(workdir: Path, settings: Settings, on_gpu: bool = False) -> Project:
    """Reads the videos' headers and the labels, and writes nothing. `with_split` completes it."""
    videos, labels_file = _inputs(workdir, settings)
    probes = read_probes(workdir)
    passed_over, labels_notes = list[str](), list[str]()
    sources = find_sources(videos, probes, passed_over)
    readable = [source for source in sources if not source.failure]
    if not readable:
        raise UserError(f"Nothing under {videos} can be read: {sources[0].name}: {sources[0].failure}.")
    labels = at_lead(read_labels(labels_file, sources, labels_notes), settings.lead_s) if labels_file else []
    table = read_video_table(Path(settings.video_table), sources) if settings.video_table else {}
    skipped = {name for name, entry in table.items() if entry.split == "skip"}
    readable = [source for source in readable if source.name not in skipped]
    if not readable:
        raise UserError(f"{settings.video_table} skips all the footage that can be read; leave some in.")
    return Project(
        workdir,
        settings,
        on_gpu,
        [source for source in sources if source.name not in skipped],
        [label for label in labels if label.source not in skipped],
        table=table,
        skipped=[source for source in sources if source.name in skipped],
        pose_files=_pose_files(Path(settings.poses), readable) if settings.poses else {},
        probes=probes,
        passed_over="".join(passed_over),
        labels_note="".join(labels_notes),
        previous_run=read_newest_run(workdir),
    )


def _inputs(workdir: Path, settings: Settings) -> tuple[Path, Path | None]:
    """The footage and the file of labels."""
    labels = Path(settings.labels) if settings.labels else None
    if labels and labels.resolve() == workdir / PASSES_FILE:
        raise UserError(f"{labels} is rewritten on every run, and is no ground truth; give other labels.")
    if not settings.videos:
        raise UserError(
            f"{workdir} is not a work folder yet; check its name, or start it with --videos FOLDER."
        )
    if settings.videos != BUILTIN:
        return Path(settings.videos), labels
    if not builtin.is_filmed(folder := workdir / builtin.FOLDER):
        raise UserError(
            "The built-in game has not been filmed yet; first run `luigi --module pipeline ExtractFrames "
            f"--videos builtin --workdir {shlex.quote(str(workdir))}`, on a cluster under `srun -c4`."
        )
    return folder, labels or folder / builtin.LABELS


def _pose_files(folder: Path, sources: list[Source]) -> dict[str, PoseFiles]:
    names = {source.name: source.pictures or (source.name,) for source in sources}
    files = find_pose_files(folder, [name for some in names.values() for name in some])
    return {source: PoseFiles.of({name: files[name] for name in some}) for source, some in names.items()}
