"""What a recording has shown, read from the stages' files."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from models.ranker.play import MIN_SAMPLE_FPS
from models.split import Part, recordings, within
from storage.results.passes import read_found_passes
from storage.results.poses import read_poses
from tasks.core.stage import Stage
from tasks.tracking.passes import FindPasses

if TYPE_CHECKING:
    from models.ranker.history import History


def tracked(stage: Stage, names: Iterable[str]) -> dict[str, FindPasses]:
    """The passes of these videos. Pictures, imported poses and sparse samples have no history."""
    if stage.all_settings.poses or stage.all_settings.sample_fps < MIN_SAMPLE_FPS:
        return {}
    wanted = set(names)
    return {each.source.name: each for each in stage.clone(FindPasses).members if each.source.name in wanted}


def chapters_so_far(stage: Stage) -> dict[str, list[str]]:
    """For each video, the chapters of its recording up to and including it."""
    return {
        source.name: [each.name for each in chapters[: index + 1]]
        for chapters in recordings(stage.project.readable)
        for index, source in enumerate(chapters)
    }


def read_history(
    chapters: list[str], passes: dict[str, FindPasses], part: Part | None = None
) -> "History | None":
    """Of the last of these chapters, if it has one. With `part`, only the passes in that are remembered."""
    from models.ranker.history import History
    from models.ranker.teams import Teams
    from storage.results.tracks import read_head_motion, stream_tracks

    usable, teams = [name for name in chapters if name in passes and not passes[name].failure()], Teams()
    if chapters[-1] not in usable:
        return None
    for name in usable:
        found, tracks = read_found_passes(passes[name].path), passes[name].requires()
        both = [*found.thrown, *found.received]
        both = [each for each in both if part is None or within(part[name], np.array(each.release_s))]
        teams = teams.then(both, stream_tracks(tracks.path))
    samples = read_poses(tracks.requires().path)
    return None if samples[0].in_play is None else History(samples, read_head_motion(tracks.path), teams)
