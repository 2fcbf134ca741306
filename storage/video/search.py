"""Which files under a folder are footage, and which look like it but cannot be used."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

VIDEO_SUFFIXES = (
    *(".mp4", ".mov", ".m4v", ".qt", ".3gp", ".3g2", ".f4v", ".360", ".insv", ".osv", ".mkv", ".webm"),
    *(".mts", ".m2ts", ".m2t", ".ts", ".mpg", ".mpeg", ".vob", ".mod", ".tod", ".avi", ".divx", ".dv"),
    *(".wmv", ".asf", ".flv", ".mxf", ".ogv", ".gif", ".y4m", ".nut", ".ivf"),
)
PICTURE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".bmp",
    ".webp",
    ".avif",
    ".tif",
    ".tiff",
    ".ppm",
    ".pgm",
)
# Any other file that is not read is counted, since no list of cameras' formats stays complete.
NO_FOOTAGE_SUFFIXES = (
    *(".lrv", ".lrf", ".thm", ".cpi", ".mpl", ".bdm", ".moi", ".aae", ".xmp", ".srt", ".gpx", ".db", ".ini"),
    *(".txt", ".md", ".pdf", ".docx", ".csv", ".tsv", ".xlsx", ".json", ".xml", ".yaml", ".html", ".url"),
    *(".wav", ".mp3", ".m4a", ".h5", ".safetensors", ".onnx", ".npz", ".py", ".sh", ".log", ".out"),
    *(".overlay.mp4", ".overlay.jpg"),  # our own, from `egopass predict`
)
# Thumbnails and deleted files, as cameras, Windows, Linux and NAS boxes keep them.
SKIPPED_FOLDERS = ("__macosx", "$recycle.bin", "system volume information", "lost+found", "@eadir", "thmbnl")
# egopass has written to a folder that holds this file. These folders in it hold videos of its own making.
OUTPUT_MARKER = ".egopass"
OWN_FOLDERS = ("builtin", "cache")

PassedOver = list[tuple[Path, str]]  # each with what it is, such as ".heic"


def footage_files(
    folder: Path, passed_over: PassedOver, parents: frozenset[Path] = frozenset()
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder at any depth, with the names of its videos and pictures."""
    real = folder.resolve()
    if real in parents:  # a link back up the tree
        return
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208
    except OSError as error:
        if not parents:
            raise
        passed_over.append((folder, f"folder that cannot be opened ({error.strerror})"))
        return
    is_ours, files = OUTPUT_MARKER in names, []
    for name in names:
        path, lower = folder / name, name.lower()
        if name.startswith(".") or lower in SKIPPED_FOLDERS or (is_ours and name in OWN_FOLDERS):
            continue
        # Unlike Path's, these answer False for whatever cannot be reached.
        if os.path.isdir(path):  # noqa: PTH112
            yield from footage_files(path, passed_over, parents | {real})
        elif lower.endswith(NO_FOOTAGE_SUFFIXES):
            continue
        elif is_ours and lower.endswith(".png"):
            passed_over.append((path, ".png in a work folder"))  # as `egopass show` draws them
        elif lower.endswith(VIDEO_SUFFIXES + PICTURE_SUFFIXES):
            files.append(name)
        elif os.path.exists(path):  # noqa: PTH110
            passed_over.append((path, path.suffix.lower() or "without a suffix"))
        else:
            passed_over.append((path, "link or file that cannot be reached"))
    yield folder, files


def passed_over_line(passed_over: Sequence[tuple[Path, str]], root: Path) -> str:
    """One line, however many there are; empty for none."""
    examples = {kind: path for path, kind in reversed(passed_over)}
    kinds = Counter(kind for _, kind in passed_over).most_common()
    parts = [
        f"{count} {kind} ({'such as ' * (count > 1)}{examples[kind].relative_to(root)})"
        for kind, count in kinds[:8]
    ]
    parts += [f"{sum(count for _, count in kinds[8:])} others"] * (len(kinds) > 8)
    line = f"Not read: {', '.join(parts)}. Convert any footage among them to MP4 or JPEG."
    return line.encode(errors="replace").decode() if parts else ""
