"""Small footage for tests, and ways to run the product on it."""

import subprocess
import sys
from pathlib import Path

import h5py

BIN = Path(sys.executable).parent
QUICK = ["--steps", "6", "--batch-size", "4"]


def luigi_command(goal, *flags):
    return [str(BIN / "luigi"), "--module", "pipeline", goal, *map(str, flags)]


def run_luigi(goal, *flags, **options):
    return subprocess.run(luigi_command(goal, *flags), capture_output=True, text=True, check=False, **options)


def run_egopass(*arguments, **options):
    command = [str(BIN / "egopass"), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def file_times(folder):
    """Tells whether anything under the folder was written again."""
    return {
        str(path.relative_to(folder)): path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()
    }


def h5_files(workdir, kind, source=None):
    found = []
    for path in sorted(workdir.glob("*/*.h5")):
        with h5py.File(path) as file:
            if file.attrs["kind"] == kind and source in (None, file.attrs.get("source")):
                found.append(path)
    return found
