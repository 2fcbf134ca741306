"""python -m benchmarks.speed [PART ...] prints the table of docs/performance.md. It needs ffmpeg."""

import sys
import tempfile
from pathlib import Path

from benchmarks.speed import commands, extraction, networks, play, student
from benchmarks.speed.timing import HEADER

PARTS = {
    "main_job": commands.main_job,
    "extraction": extraction.main,
    "detector": networks.detector,
    "openmmlab": networks.openmmlab,
    "teacher": networks.teacher,
    "student": student.main,
    "training": networks.training,
    "first_release": play.first_release,
    "growth": play.growth,
    "predict": play.predict,
    "many_videos": commands.many_videos,
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"There is no part called {unknown.pop()}; choose from {', '.join(PARTS)}.")
print(HEADER)
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[name](Path(scratch))
