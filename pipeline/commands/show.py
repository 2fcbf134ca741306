"""The layout, provenance and counts of an HDF5 file."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

import h5py
import numpy as np

from models.drawing import paint
from models.errors import UserError
from storage.core.h5 import open_h5, read_arrays, read_h5_provenance
from storage.results.frames import read_frames
from storage.results.maps import read_maps, read_prior
from storage.results.poses import read_poses
from storage.video.pictures import write_png

TILES, COLUMNS, TILE_BOX = 16, 4, (480, 360)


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
            f"  {name:<14}{data.shape!s:<20}{'text' if data.dtype == object else data.dtype}"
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
    if kind not in ("frames", "poses", "pseudo_gt", "maps"):
        raise UserError(f"{path} holds {kind}, of which there is nothing to draw; leave out --png.")
    times_s = read_arrays(path, kind, "time_s")["time_s"]
    if not len(times_s):
        raise UserError(f"{path} holds no frame to draw; leave out --png.")
    rows = np.unique(np.linspace(0, len(times_s) - 1, TILES).round().astype(int)).tolist()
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


def _backgrounds(path: Path, rows: list[int]) -> list[np.ndarray]:
    """The frames that the file was made from, or grey where they are not beside it."""
    provenance = read_h5_provenance(path)
    if provenance.kind == "frames":
        return [
            paint.scaled(each.pixels, paint.inside(each.size, TILE_BOX)) for each in read_frames(path, rows)
        ]
    for fingerprint in provenance.inputs[:1]:
        for earlier in path.resolve().parent.parent.glob(f"*/*-{fingerprint}.h5"):
            return _backgrounds(earlier, rows)
    return [np.full((270, 480, 3), 60, np.uint8) for _ in rows]
