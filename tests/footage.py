"""Small footage for tests, and ways to run the product on it."""

import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

from models.records import People, PosedFrame

BIN = Path(sys.executable).parent
QUICK = ["--steps", "6", "--batch-size", "4", "--ranker", "false"]  # test_ranker_runs.py has it on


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


def build(goal, workdir, **flags):
    """A command line's work in this process, which saves importing torch. Says whether it succeeded."""
    from pipeline.luigi_setup import stage_classes, start

    try:
        return run_tasks(start(stage_classes()[goal], {"workdir": str(workdir), **flags}))
    except SystemExit:  # a task failed before the split was known
        return False


def run_tasks(*tasks, workers=1):
    import luigi

    result = luigi.build(
        tasks, local_scheduler=True, log_level="WARNING", workers=workers, detailed_summary=True
    )
    return result.status == luigi.LuigiStatusCode.SUCCESS


def changed_kinds(before, workdir):
    """The stages' folders that have a new or rewritten file since `before = file_times(workdir)`."""
    changed = [name for name, time in file_times(workdir).items() if before.get(name) != time]
    return sorted(name.split("/")[0] for name in changed if "/" in name and "goals/" not in name)


def pattern_video(path, *options, size="320x240", seconds=4):
    """FFmpeg's test pattern at 30 frames a second. No two frames are alike."""
    path.parent.mkdir(parents=True, exist_ok=True)
    ffmpeg("-f", "lavfi", "-i", f"testsrc2=s={size}:r=30:d={seconds}", *options, path)
    return path


def posed_frame(boxes, scores=None, facing=None, size=(640, 360)):
    n = len(boxes)
    people = People(
        np.array(boxes, np.float32).reshape(n, 4),
        np.array([1.0] * n if scores is None else scores, np.float32),
        np.zeros((n, 17, 3), np.float32),
        np.array([1.0] * n if facing is None else facing, np.float32),
    )
    return PosedFrame(0.0, people, size)
