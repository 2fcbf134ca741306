"""Writes a page on which to label passes, or the page of the human study."""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from models.errors import UnreadableSource, UserError
from models.records import Frame, Label, Source
from models.split import by_source
from pipeline.command import main_goal
from storage.core.workdir import SETTINGS_FILE, mark_as_output
from storage.pages.label import page as label
from storage.pages.label.media import copy_path, read_playback, write_copy
from storage.pages.study import page as study
from storage.results.passes import read_found_passes
from storage.results.poses import read_poses
from storage.results.tracks import stream_tracks
from storage.video.search import OUTPUT_MARKER
from storage.video.sources import find_sources, frames_at
from tasks import builtin
from tasks.core.devices import cores
from tasks.core.flags import BUILTIN, resolve
from tasks.core.graph import latest_files
from tasks.core.progress import progress
from tasks.student.poses import InferPoses
from tasks.tracking.passes import FindPasses
from tasks.tracking.tracks import TrackPlayers

log = logging.getLogger("egopass")

DEFAULT_OUT = Path("runs/label")
IN_WORKDIR = "label"
NO_LABELS = Path("none")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "path", type=Path, help="A folder of videos or pictures, one video, or a work folder."
    )
    parser.add_argument("--out", type=Path, help="Default: label in the work folder, or else runs/label.")
    parser.add_argument(
        "--labels", type=Path, help="Labels to go on from, or none. Default: the work folder's."
    )
    parser.add_argument(
        "--study", action="store_true", help="Shows the test frames to a participant instead."
    )


def run(args: Namespace) -> None:
    (study_page if args.study else label_page)(args.path, args.out, args.labels)


def label_page(path: Path, out: Path | None, labels: Path | None) -> None:
    if not path.exists():
        raise UserError(f"{path} does not exist; name a video, a folder of footage or a work folder.")
    if _is_workdir(path):
        sources, hints, remembered = _start_from_workdir(path)
        out = out or path / IN_WORKDIR
    else:
        sources, hints, remembered = find_sources(path), {}, None
    lead_s = resolve({}, "", path if _is_workdir(path) else None).lead_s
    labels = None if labels == NO_LABELS else labels or remembered
    rows = label.starting_rows(labels, sources) if labels else []
    out = _claimed(out or DEFAULT_OUT)

    reels: dict[Source, label.Reel] = {}
    for source in sources:
        with _skipping_if_unreadable(source):
            reels[source] = label.reel(source, hints.get(source.name, label.Hints()), out)
    label.write_label_page(out, path, list(reels.values()), labels, rows, lead_s)
    names = {name for source in reels for name in source.pictures or [source.name]}
    if absent := [row["video"] for row in rows if row["video"] not in names]:
        log.warning("%s names footage that is not here, such as %s. Those rows are kept.", labels, absent[0])
    print(f"Open {(out / label.PAGE).as_uri()}", flush=True)

    # The copies come last, so that labelling can start on the videos that are ready.
    for source in [source for source, reel in reels.items() if not source.pictures and not reel["url"]]:
        with _skipping_if_unreadable(source):
            _copy_for_browsers(source, out / label.CACHE)
            reels[source] = label.reel(source, hints.get(source.name, label.Hints()), out)
        if not reels[source]["url"]:
            del reels[source]
        label.write_label_page(out, path, list(reels.values()), labels, rows, lead_s)


def study_page(path: Path, out: Path | None, labels: Path | None) -> None:
    if not _is_workdir(path):
        raise UserError(f"{path} is not a work folder; --study shows the test frames of one, so name that.")
    project = main_goal(path, study="none", **({"labels": labels} if labels else {})).project
    readable, tests, settings = project.readable, project.test_labels, project.settings
    if not tests:
        raise UserError(f"{path} has no test labels; make some with `egopass label`, and pass --labels FILE.")
    out = _claimed(out or path / IN_WORKDIR)
    study.write_study_page(out, _test_frames(readable, tests, settings.frame_side_px), settings.lead_s)
    print(f"Send {out / study.PAGE} to each participant. It needs no other file.")


def _is_workdir(path: Path) -> bool:
    return (path / SETTINGS_FILE).is_file() and (path / OUTPUT_MARKER).is_file()


def _start_from_workdir(path: Path) -> tuple[list[Source], dict[str, label.Hints], Path | None]:
    """Its footage, what has been found in each source, and the labels that it remembers."""
    # The page reads the labels itself, and keeps rows that a run would refuse.
    goal = main_goal(path, study="none", labels="none")
    workdir, sources = goal.project.workdir, goal.project.sources
    files = [latest_files(goal.clone(stage)) for stage in (InferPoses, TrackPlayers, FindPasses)]
    hints = {source.name: _hints(*(each.get(source.name) for each in files)) for source in sources}
    settings = resolve({}, "", workdir)
    if settings.labels:
        return sources, hints, Path(settings.labels)
    return sources, hints, workdir / builtin.FOLDER / builtin.LABELS if settings.videos == BUILTIN else None


def _hints(poses: Path | None, tracks: Path | None, passes: Path | None) -> label.Hints:
    found = read_found_passes(passes) if passes else None
    return label.Hints(
        posed=read_poses(poses) if poses else (),
        # A player with a score of 0 is hidden, and their box is a guess.
        tracked=[
            (frame.time_s, frame.track[frame.scores > 0], frame.boxes_xyxy[frame.scores > 0])
            for frame in (stream_tracks(tracks) if tracks else ())
        ],
        passes=found.thrown if found else (),
        near_misses=found.near_misses if found else (),
    )


def _claimed(out: Path) -> Path:
    """Marking a folder of the user's would hide its footage from egopass, so it must be empty or ours."""
    if out.exists() and not (out / OUTPUT_MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} holds files that egopass did not write; give --out a new folder.")
    mark_as_output(out)
    return out.resolve()


@contextmanager
def _skipping_if_unreadable(source: Source) -> Iterator[None]:
    try:
        yield
    except UnreadableSource as error:
        log.warning("Skipping %s: %s.", source.name, error)


def _copy_for_browsers(source: Source, cache: Path) -> None:
    playback = read_playback(source, cache)
    if not copy_path(source, cache).exists():  # it may have a twin under another name
        log.info("Making a copy of %s that browsers can play. Reload the page when it is done.", source.name)
        with progress(source.name, playback.frames, "frames") as tracker:
            write_copy(source, playback, copy_path(source, cache), cores(), tracker.advance)


def _test_frames(
    sources: Sequence[Source], labels: Sequence[Label], side_px: int
) -> Iterator[tuple[str, float, Frame]]:
    named = {source.name: source for source in sources}
    for name, group in by_source(labels).items():
        times_s = [each.time_s for each in group]
        with _skipping_if_unreadable(named[name]):
            frames = frames_at(named[name], times_s, side_px, cores(), damage=[])
            # A damaged frame is not scored, so it is not asked.
            yield from ((name, time_s, frame) for time_s, frame in zip(times_s, frames, strict=True) if frame)
