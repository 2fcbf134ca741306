"""Scored frames, and a report of them, that need no network."""

from dataclasses import replace

import numpy as np
from footage import posed_frame

from models.evaluation.frame_scores import judge
from models.evaluation.summary import summarise
from models.records import Frame, Provenance
from storage.results.frames import write_frames
from tasks.report.contents import write_report

BOXES = [[40 + 150 * place, 100, 100 + 153 * place, 260] for place in range(4)]
STAMP = "0123456789abcdef"


def made_up_frames(count, videos=("a.mp4", "b.mp4"), skill=2.0, labelled=True):
    """The ranker adds `skill` to the receiver's logit. Every tenth receiver is not detected."""
    rng, frames = np.random.default_rng(0), []
    for index in range(count):
        row, video = divmod(index, len(videos))
        receiver, posed = rng.integers(4), replace(posed_frame(BOXES), time_s=3.0 * row)
        odds = np.exp(skill * (rng.normal(size=4) + skill * (np.arange(4) == receiver)))
        label = np.array(BOXES[receiver] if index % 10 else [0, 0, 20, 40]) if labelled else None
        maps = {name: rng.random((9, 16)) for name in ("cmes", "pseudo_gt")}
        same_kit = np.arange(4) % 2 == receiver % 2
        frames.append(judge(videos[video], row, posed, label, maps, {"ranker": odds / odds.sum()}, same_kit))
    return frames


def made_up_summary(frames, labelled=True, **more):
    split = {"description": "Made up.", "unused_labels": 0, "train": [], "test": []}
    return summarise(frames, labelled) | {"simulated": False, "split": split, "settings": {}} | more


def made_up_report(workdir, frames, pixels, labelled=True, **sections):
    files = {}
    for number, video in enumerate(dict.fromkeys(each.video for each in frames)):
        files[video] = workdir / "frames" / f"{number}-{STAMP}.h5"
        some = (Frame(each.time_s, pixels, (640, 360)) for each in frames if each.video == video)
        write_frames(files[video], Provenance("frames", "ExtractFrames", STAMP, {}, []), some)
    path, provenance = workdir / "report" / f"report-{STAMP}.html", Provenance("report", "", STAMP, {}, [])
    write_report(path, provenance, made_up_summary(frames, labelled), frames, files, **sections)
    return path
