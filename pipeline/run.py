"""Run: a work folder's current results, as records for a notebook."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, overload

from models.errors import UserError
from pipeline.command import main_goal
from storage.results import records
from storage.results.frames import frame_times
from storage.results.published import RECORD_FILE, read_published
from storage.results.scores import read_summary, score_records
from tasks.core.graph import latest_files
from tasks.core.stage import Stage
from tasks.cross_validation import PoolFolds
from tasks.student.frames import ExtractFrames
from tasks.student.poses import InferPoses
from tasks.student.score import ScoreTest
from tasks.student.teacher import RenderPseudoGT
from tasks.tracking.passes import FindPasses
from tasks.tracking.tracks import TrackPlayers

Record = dict[str, Any]


class Run:
    """Reads the files of the folder's remembered settings, and computes nothing.

    Each method gives a sequence of dicts, which `pandas.DataFrame` takes. A `video` is its path under the
    videos folder, or a file name that is unique there.
    """

    def __init__(self, workdir: Path | str) -> None:
        self._goal = main_goal(workdir)
        self.workdir = self._goal.project.workdir
        self.videos = [source.name for source in self._goal.project.readable]
        # The first release named its files otherwise. Until such a folder is run again, they are current.
        self._is_first_release = (
            not (self.workdir / RECORD_FILE).exists() and (self.workdir / ".claims.json").exists()
        )

    def frames(self, video: str) -> Sequence[Record]:
        """One for each sampled frame. Its `pixels` are read when the record is."""
        name, path = self._file(ExtractFrames, video)
        return _OnDemand(len(frame_times(path)), lambda row: records.frame_record(name, path, row))

    def poses(self, video: str) -> list[Record]:
        """One for each person in each sampled frame."""
        return records.pose_records(*self._file(InferPoses, video))

    def maps(self, video: str) -> Sequence[Record]:
        """The teacher's `map` of each sampled frame, read when the record is."""
        name, path = self._file(RenderPseudoGT, video)
        return _OnDemand(len(records.map_times(path)), lambda row: records.map_record(name, path, row))

    def tracks(self, video: str) -> list[Record]:
        """One for each person in each tracked frame."""
        return records.track_records(*self._file(TrackPlayers, video))

    def passes(self) -> list[Record]:
        """One for each pass by the wearer that a model found, in all the videos."""
        stages = self._goal.clone(FindPasses).members
        files = (self._file(FindPasses, each.source_name) for each in stages if not each.failure())
        return [record for name, path in files for record in records.pass_records(name, path)]

    def scores(self) -> list[Record]:
        """The rows of scores.csv."""
        if self._is_first_release:
            origin = read_published(self.workdir).origin(self.workdir / "scores.json")
            if origin:
                return list(score_records(self.workdir / origin[1]))
        return list(score_records(self._made(self._goal.clone(ScoreTest))))

    def cross_validation(self) -> list[Record]:
        """Like scores(), for the frames of all the folds, each with the `group` that was held out."""
        path = self._made(self._goal.clone(PoolFolds), "CrossValidate")
        folds = read_summary(path)["split"]["folds"]
        group_of = {video: group for group, videos in folds.items() for video in videos}
        return [{"group": group_of[each["video"]]} | each for each in score_records(path)]

    def _file(self, stage_class: type[Stage], video: str) -> tuple[str, Path]:
        source = self._goal.project.source(video)
        if source.failure:
            raise UserError(f"{source.name} was left out: {source.failure}.")
        stage = self._goal.clone(stage_class, only=source.name)
        earlier = latest_files(stage) if self._is_first_release else {}
        return source.name, earlier.get(source.name) or self._made(stage)

    def _made(self, stage: Stage, goal: str = "") -> Path:
        if not stage.complete():
            raise UserError(
                f"{goal or stage.title} has not run with the present footage and settings; "
                f"run `luigi --module pipeline {goal or stage.title} --workdir {self.workdir}`."
            )
        if why := stage.failure():
            raise UserError(f"{stage.source_name} was left out: {why}.")
        return stage.path


class _OnDemand(Sequence[Record]):
    """An hour's frames would not fit in memory."""

    def __init__(self, count: int, read: Callable[[int], Record]) -> None:
        self._rows, self._read = range(count), read

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        rows = self._rows[index]
        return list(map(self._read, rows)) if isinstance(rows, range) else self._read(rows)
