"""Reads the clicks that the study page saves."""

from collections.abc import Sequence
from pathlib import Path

from models.errors import UserError
from models.records import Click, Label, Source
from storage.core.table import Row, read_table
from storage.labels.cells import number, seconds
from storage.labels.lookup import Lookup
from storage.video.sources import natural_key

TIME_DIGITS = 3  # a spreadsheet may round the rest away


def read_study(path: Path, sources: Sequence[Source], tests: Sequence[Label]) -> list[Click]:
    """The clicks on these test frames, from a file or a folder of files. Clicks on others are left out."""
    lookup = Lookup(sources)
    labelled_s = {(label.source, round(label.time_s, TIME_DIGITS)): label.time_s for label in tests}
    clicks: dict[tuple[str, str, float], tuple[Click, str]] = {}
    for file in _files(path):
        rows = read_table(file, ["participant", "video", "x", "y"], ["time_s"])
        placed = [(row, _place(row, lookup)) for row in rows]
        tested = [(row, place) for row, place in placed if place in labelled_s]
        if not tested:
            raise UserError(
                f"{file} has no click on a test frame; give the --labels that its study page was made "
                "with, remove the file, or pass --study none."
            )
        for row, place in tested:
            if not row.cells["participant"]:
                raise row.error("participant", "it is empty; name the person who clicked.")
            click = Click(
                row.cells["participant"], place[0], labelled_s[place], (number(row, "x"), number(row, "y"))
            )
            # Someone who saved halfway and again at the end gives the same clicks twice.
            first, origin = clicks.setdefault((click.participant, *place), (click, row.origin))
            if first != click:
                raise UserError(
                    f"{row.origin}: {click.participant} clicked elsewhere in this frame in {origin}; "
                    "keep one file a person, and give each person their own name."
                )
    return [clicks[key][0] for key in sorted(clicks, key=lambda key: (natural_key(key[0]), key))]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() == ".csv" and file.name[0] != ".")
    if not files:
        raise UserError(
            f"{path} holds no .csv files; put the participants' files there, or pass --study none."
        )
    return files


def _place(row: Row, lookup: Lookup) -> tuple[str, float]:
    if not row.cells["video"]:
        raise row.error("video", "it is empty; name the video or the picture.")
    source, picture = lookup.find(row.cells["video"], row.origin)
    time_s = seconds(row) if picture is None else picture
    if time_s is None:
        raise row.error("time_s", f"it is empty, but {source.name} is a video; give the frame's time.")
    return source.name, round(float(time_s), TIME_DIGITS)
