"""python -m benchmarks.passes.score VIDEOS TRUTH.csv WORKDIR scores the tracks or the passes of any footage.

docs/passes.md and docs/tracks.md give the two forms of TRUTH.csv.
"""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.passes.marking import TruePass, pass_marks, track_marks
from benchmarks.speed.timing import luigi
from models.errors import UserError
from pipeline import FindPasses, TrackPlayers
from storage.core.table import Row, read_table
from storage.labels.cells import number, seconds
from storage.results.tracks import read_tracks


def box(row: Row) -> np.ndarray:
    x, y, width, height = (number(row, name) for name in "xywh")
    return np.array([x, y, x + width, y + height])


def time_s(row: Row, column: str) -> float:
    if (found := seconds(row, column)) is None:
        raise row.error(column, "it is empty; give a time in seconds.")
    return found


def by_video(rows: list[Row], stage: TrackPlayers | FindPasses) -> dict[str, list[Row]]:
    """A video without rows has no pass."""
    videos: dict[str, list[Row]] = {each.source.name: [] for each in stage.members}
    for row in rows:
        if row.cells["video"] not in videos:
            raise row.error("video", f"there is no such video; choose from {', '.join(videos)}.")
        videos[row.cells["video"]].append(row)
    return videos


def share(counts: Counter, part: str, whole: str) -> str:
    return f"{counts[part]} of {counts[whole]} ({counts[part] / max(counts[whole], 1):.2f})"


def score_tracks(rows: list[Row], flags: dict[str, Path]) -> None:
    stage = TrackPlayers(**flags, track="all")
    videos = by_video(rows, stage)
    luigi("TrackPlayers", "--track", "all", *_command_line(flags))
    print("| video | players found | the same identity | right kit | ball found | frames with a wrong ball |")
    for each in (each for each in stage.members if videos[each.source.name] and not each.failure()):
        truth: dict[float, dict[str, np.ndarray]] = defaultdict(dict)
        for row in videos[each.source.name]:
            truth[time_s(row, "time_s")][row.cells["who"]] = box(row)
        counts = track_marks(truth, read_tracks(each.path))
        parts = (
            ("found", "players"),
            ("same", "pairs"),
            ("kit", "found"),
            ("ball", "balls"),
            ("wrong", "frames"),
        )
        print(f"| {each.source.name} | {' | '.join(share(counts, *part) for part in parts)} |")


def score_passes(rows: list[Row], flags: dict[str, Path]) -> None:
    stage = FindPasses(**flags, track="passes")
    videos = by_video(rows, stage)
    luigi("InferPoses", *_command_line(flags))
    spent_s, _ = luigi("FindPasses", "--track", "passes", *_command_line(flags))
    counts: Counter = Counter()
    for name, found in stage.found().items():
        truth = [
            TruePass(time_s(row, "release_s"), box(row) if row.cells["x"] else None) for row in videos[name]
        ]
        counts += pass_marks(truth, found)
    length_s = sum(each.source.duration_s for each in stage.members)
    print(f"passes found: {share(counts, 'found', 'true')}")
    print(f"passes with a box that have a row: {share(counts, 'listed', 'boxed')}")
    print(f"rows that are passes: {share(counts, 'true rows', 'rows')}")
    print(f"right receiver: {share(counts, 'right', 'listed')}")
    print(f"time after InferPoses, over the footage's length: {spent_s / length_s:.2f}")


def _command_line(flags: dict[str, Path]) -> list[object]:
    return [part for name, value in flags.items() for part in (f"--{name}", value)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("videos", "truth", "workdir"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    rows = read_table(args.truth, ["video", "who|release_s", *"xywh"], ["time_s"])
    has_people = bool(rows) and "who" in rows[0].titles
    (score_tracks if has_people else score_passes)(rows, {"videos": args.videos, "workdir": args.workdir})


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(str(error))
