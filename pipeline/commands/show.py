"""The layout, provenance and counts of an HDF5 file."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeVar

import h5py
import numpy as np

from models.drawing import paint
from models.drawing.tracks import draw_pass, draw_tracks
from models.errors import UserError
from models.records import Pass
from storage.core.h5 import open_h5, read_arrays, read_h5_provenance
from storage.results.frames import frame_times, read_frames
from storage.results.maps import read_maps, read_prior
from storage.results.passes import read_passes
from storage.results.poses import read_poses
from storage.results.tracks import stream_tracks
from storage.video.pictures import write_png

TILES, COLUMNS, TILE_BOX = 16, 4, (480, 360)

T = TypeVar("T")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--png", nargs="?", const="", help="Draws a contact sheet, by default in this folder."
    )


def run(args: Namespace) -> None:
    print(describe(args.file))
    if args.png is not None:
        png = Path(args.png or f"{args.file.stem}.png")
        if png.suffix.lower() != ".png":
            raise UserError(f"--png writes a picture, and {png} does not end in .png; name another file.")
        draw(args.file, png)
        print(f"\nDrew {png}")


def describe(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path} is not a file; name one of the .h5 files in a work folder.")
    if not h5py.is_hdf5(path):
        raise UserError(f"{path} is not an HDF5 file; name one of the .h5 files in a work folder.")
    provenance = read_h5_provenance(path)
    with open_h5(path) as file:
        facts = {
            "kind": f"{provenance.kind} (format version {file.attrs['format_version']})",
            "source": provenance.source,
            "failure": provenance.failure,
            "made by": f"{provenance.stage}, from {len(provenance.inputs)} other files",
            "settings": _pairs(provenance.settings),
            "libraries": _pairs(json.loads(file.attrs["libraries"])),
            "counts": _counts(file),
        }
        layout = [
            f"  {name:<24}{data.shape!s:<20}{'text' if data.dtype == object else data.dtype}"
            for name, data in file.items()
        ]
    return "\n".join([str(path), *(f"{name:<11}{text}" for name, text in facts.items() if text), "", *layout])


def _pairs(values: dict[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def _counts(file: h5py.File) -> str:
    if "time_s" not in file or not len(times_s := file["time_s"][()]):
        return ""
    span = "" if "names" in file else f" from {times_s.min():.2f} to {times_s.max():.2f} s"
    people = f", {len(file['boxes_xyxy'])} people" if "boxes_xyxy" in file else ""
    return f"{len(times_s)} frames{span}{people}"


def draw(path: Path, png: Path) -> None:
    kind = read_h5_provenance(path).kind
    if kind == "prior":
        return write_png(png, paint.coloured(paint.by_peak(read_prior(path)), (640, 360)))
    if kind in ("tracks", "passes"):
        tiles = _track_tiles(path) if kind == "tracks" else _pass_tiles(path)
        if not tiles:
            raise UserError(f"{path} holds no {kind} to draw; leave out --png.")
        return write_png(png, paint.contact_sheet(tiles, COLUMNS))
    if kind not in ("frames", "poses", "pseudo_gt", "maps"):
        raise UserError(f"{path} holds {kind}, of which there is nothing to draw; leave out --png.")
    times_s = read_arrays(path, kind, "time_s")["time_s"]
    if not len(times_s):
        raise UserError(f"{path} holds no frame to draw; leave out --png.")
    rows = _spread(range(len(times_s)))
    tiles = _backgrounds(path, rows)
    if kind == "poses":
        posed = read_poses(path)
        for tile, frame in zip(tiles, (posed[row] for row in rows), strict=True):
            paint.draw_people(tile, frame.people.resized(frame.source_size, (tile.shape[1], tile.shape[0])))
    elif kind != "frames":
        tiles = [paint.with_heat(tile, heat) for tile, heat in zip(tiles, read_maps(path, rows), strict=True)]
    for tile, row in zip(tiles, rows, strict=True):
        paint.draw_text(tile, f"{times_s[row]:.2f} s", (0, tile.shape[0]), paint.WHITE, 0.45)
    write_png(png, paint.contact_sheet(tiles, COLUMNS))


def _spread(items: Sequence[T]) -> list[T]:
    """At most TILES of them, evenly spaced."""
    return [items[row] for row in np.linspace(0, len(items) - 1, min(TILES, len(items))).round().astype(int)]


def _track_tiles(path: Path) -> list[np.ndarray]:
    times_s = read_arrays(path, "tracks", "time_s")["time_s"].tolist()
    stored = _stored_rows(path)
    shown = set(_spread([each for each in times_s if each in stored] or times_s))
    frames = [each for each in stream_tracks(path) if each.time_s in shown]
    tiles = _backgrounds(path, [stored.get(each.time_s) for each in frames])
    for tile, frame in zip(tiles, frames, strict=True):
        draw_tracks(tile, frame)
    return tiles


def _pass_tiles(path: Path) -> list[np.ndarray]:
    """Each catcher in a stored frame from before the pass, or else the one nearest to the release."""
    passes, stored, frames = _spread(read_passes(path)), _stored_rows(path), _frames_file(path)
    if passes and not frames:
        raise UserError(
            f"The frames that {path} was made from are not beside it; show it in its work folder."
        )
    shown_s = [_shown_s(each, stored) for each in passes]
    tiles = _backgrounds(path, [stored[each] for each in shown_s])
    for tile, found, time_s in zip(tiles, passes, shown_s, strict=True):
        assert frames
        draw_pass(tile, found, time_s, read_arrays(frames, "frames", "source_size")["source_size"][0])
    return tiles


def _shown_s(found: Pass, stored_s: Collection[float]) -> float:
    with_catcher = [each for each in found.times_s if each in stored_s]
    return with_catcher[0] if with_catcher else min(stored_s, key=lambda each: abs(each - found.release_s))


def _frames_file(path: Path) -> Path | None:
    """The one that this file was made from, if it is still beside it."""
    provenance = read_h5_provenance(path)
    if provenance.kind == "frames":
        return path
    for fingerprint in provenance.inputs[:1]:
        for earlier in path.resolve().parent.parent.glob(f"*/*-{fingerprint}.h5"):
            return _frames_file(earlier)
    return None


def _stored_rows(path: Path) -> dict[float, int]:
    frames = _frames_file(path)
    return {time_s: row for row, time_s in enumerate(frame_times(frames).tolist())} if frames else {}


def _backgrounds(path: Path, rows: Sequence[int | None]) -> list[np.ndarray]:
    """Those of the frames that the file was made from, or grey where there is none."""
    frames = _frames_file(path)
    found = read_frames(frames, [row for row in rows if row is not None]) if frames else iter(())
    return [
        paint.scaled(frame.pixels, paint.inside(frame.size, TILE_BOX))
        if row is not None and (frame := next(found, None))
        else np.full((270, 480, 3), 60, np.uint8)
        for row in rows
    ]
