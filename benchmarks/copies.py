"""Are copies recognised, and at what cost?  python -m benchmarks.copies SCRATCH FOLDER...

Each video of the folders gets a half-size re-encode, a 10 s trim and 20 stills, and all are surveyed
together. Every frame is taken to show people. InferPoses is timed on one trim from each folder.
"""

import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import luigi
import numpy as np

from models.records import People, PosedFrame, Source
from pipeline import ExtractFrames, InferPoses, Stage, SurveyFootage
from storage.results.frames import frame_times
from storage.results.poses import write_poses
from storage.results.survey import read_survey
from storage.video.decoding import Video
from storage.video.sources import find_sources

TRIM_S, STILLS = 10, 20
KINDS = ("half.mp4", "trim.mp4", "stills")


class Somebody(InferPoses):
    def prepare(self) -> None:
        pass

    def run(self) -> None:
        somebody = People.of_boxes(np.array([[0, 0, 1, 1]], np.float32))
        times_s = frame_times(self.requires().path)
        write_poses(self.path, self.provenance, (PosedFrame(each, somebody, (1, 1)) for each in times_s))


class SurveyEverything(SurveyFootage):
    substitutes = (Somebody,)


class TimedPoses(InferPoses):
    s_a_frame = 0.0

    def run(self) -> None:
        self.networks()
        start_s = time.process_time()
        super().run()
        TimedPoses.s_a_frame = (time.process_time() - start_s) / self.amount()


def make_copies(source: Source, folder: Path) -> None:
    """The trim and the stills fall as far from the original's samples as its frames allow."""
    (folder / "stills").mkdir(parents=True)
    (folder / f"original{source.path.suffix}").symlink_to(source.path.resolve())
    timeline = Video(source.path).timeline
    times_s = np.floor(np.linspace(0, 2 * int(source.duration_s) - 1, STILLS)) / 2
    times_s = times_s // 1 + 0.4 + times_s % 1 * 0.4
    select = "+".join(f"eq(n,{number})" for number in timeline.numbers_at(times_s))
    start_s = int(0.6 * max(source.duration_s - TRIM_S, 0)) + 0.4
    outputs = [
        *("-vf", "scale=trunc(iw/4)*2:-2", "-crf", 28, "-preset", "veryfast", folder / "half.mp4"),
        *("-ss", start_s, "-t", TRIM_S, "-preset", "veryfast", folder / "trim.mp4"),
        *("-vf", f"select='{select}'", "-fps_mode", "vfr", "-q:v", 4, folder / "stills/%d.jpg"),
    ]
    subprocess.run(["ffmpeg", "-v", "error", "-i", source.path, *map(str, outputs)], check=True)


def cpu_s(stage: Stage) -> float:
    start_s = time.process_time()
    if not luigi.build([stage], local_scheduler=True, log_level="WARNING"):
        sys.exit(1)
    return time.process_time() - start_s


def main(scratch: Path, folders: list[Path]) -> None:
    videos, flags = (
        scratch / "videos",
        {"workdir": scratch / "run", "videos": scratch / "videos", "device": "cpu"},
    )
    originals = {
        f"{index}/{number}": source
        for index, folder in enumerate(folders)
        for number, source in enumerate(find_sources(folder))
    }
    for name, source in originals.items():
        if not (videos / name).exists():
            make_copies(source, videos / name)
    survey = SurveyEverything(**flags)
    cpu_s(survey.clone(InferPoses))
    survey_s = cpu_s(SurveyEverything(**flags, force=True))

    frames: Counter[str] = Counter()
    for each in survey.clone(ExtractFrames).members:
        frames[each.source_name.partition("/")[0]] += len(frame_times(each.path))
    poses_s = 0.0
    for index, count in frames.items():
        cpu_s(TimedPoses(**flags, only=f"{index}/0/trim.mp4", force=True))
        poses_s += count * TimedPoses.s_a_frame

    # The pairs form trees, so three among a video and its copies join all four.
    pairs = read_survey(survey.path).copies
    false = [pair for pair in pairs if Path(pair[0]).parent != Path(pair[1]).parent]
    print(
        f"Recognised {len(pairs) - len(false)} of {len(KINDS) * len(originals)} copies. False pairs: {false}"
    )
    print(
        f"The survey of {frames.total()} frames took {survey_s:.1f} CPU s, "
        f"{survey_s / poses_s:.1%} of InferPoses' projected {poses_s:.0f}."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [Path(each) for each in sys.argv[2:]])
