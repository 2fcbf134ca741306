"""Stops InferPoses on footage that is upside down or sideways."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from models.errors import UserError
from models.people.upright import SURE, Finder, evidence, quarter_turns_needed, rows_to_try
from models.records import PosedFrame, Source
from storage.results.frames import read_frames

# By the anticlockwise quarter turns that it needs: what it is, the turn in words, and FFmpeg's filter for it.
CURES = {
    1: ("sideways", "a quarter turn anticlockwise", "transpose=cclock"),
    2: ("upside down", "half a turn", "hflip,vflip"),
    3: ("sideways", "a quarter turn clockwise", "transpose=clock"),
}


def checked_upright(
    posed: Iterable[PosedFrame], source: Source, frames: Path, find: Finder
) -> Iterator[PosedFrame]:
    """Passes the poses on. The error comes after the last, so that their file is never finished."""
    people, sure = [], 0
    for each in posed:
        people.append(len(each.people))
        sure += int((evidence(each.people, each.source_size) >= SURE).sum())
        yield each
    pictures = (frame.pixels for frame in read_frames(frames, rows_to_try(people, sure)))
    if turns := quarter_turns_needed(pictures, find):
        state, turn, video_filter = CURES[turns]
        if source.pictures:
            raise UserError(
                f"The pictures in {source.path} are {state}, so many people in them are missed; "
                f"rotate them by {turn}."
            )
        command = f"ffmpeg -i {shlex.quote(str(source.path))} -vf {video_filter} -crf 18 upright.mp4"
        raise UserError(
            f"{source.name} is {state}, like its camera, so many people in it are missed; "
            f"rotate it by {turn} with `{command}`, and put that file in its place."
        )
