"""The report's section on the wearer's passes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from models.drawing import paint
from models.errors import UnreadableSource
from models.records import Pass, Source
from models.split import within
from storage.pages import picture_url
from storage.results.passes import read_passes
from storage.video.sources import exact_frames
from tasks.core.project import Project
from tasks.core.stage import Stage

PASSES_SHOWN = 4
TILE_BOX = (400, 300)
FLIGHT_S = 0.4  # after the release, when the ball is on its way


def passes_section(project: Project, finders: Sequence[Stage]) -> dict[str, Any] | None:
    """`finders` are FindPasses, one for each video."""
    if not (done := [each for each in finders if not each.failure()]):
        return None
    found = {project.source(each.source_name): read_passes(each.path) for each in done}
    times_s = {source: np.array([each.release_s for each in passes]) for source, passes in found.items()}
    traced = [(source, each) for source, passes in found.items() for each in passes if each.times_s]
    shown = traced[:: max(len(traced) // PASSES_SHOWN, 1)][:PASSES_SHOWN]
    return {
        "total": sum(map(len, found.values())),
        "traced": len(traced),
        "in_training": sum(
            int(within(project.split.train.get(source.name, ()), some).sum())
            for source, some in times_s.items()
        ),
        "videos": [
            {"name": source.name, "duration_s": source.duration_s, "times_s": some.tolist()}
            for source, some in times_s.items()
        ],
        "strips": [strip for source, each in shown if (strip := _strip(source, each))],
    }


def _strip(source: Source, found: Pass) -> dict[str, Any] | None:
    first_s, release_s = found.times_s[0], found.release_s
    times_s = [
        first_s,
        (first_s + release_s) / 2,
        release_s,
        min(release_s + FLIGHT_S, source.duration_s - 0.1),
    ]
    try:
        frames = list(exact_frames(source, sorted(times_s), TILE_BOX[1], 1))
    except UnreadableSource:  # damaged seconds are listed at the report's top
        return None
    size = paint.inside(source.size, TILE_BOX)
    tiles = [paint.scaled(frame.pixels, size) for frame in frames]
    paint.draw_box(tiles[0], found.players_xyxy[0][0] * np.tile(np.divide(size, source.size), 2), paint.GREEN)
    titles = [
        f"{abs(each - release_s):.1f} s {'before' if each < release_s else 'after'}" for each in times_s
    ]
    titles[2] = "release"
    return {
        "place": f"{source.name} at {release_s:.1f} s",
        "pictures": dict(zip(titles, map(picture_url, tiles), strict=True)),
    }
