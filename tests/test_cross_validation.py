import csv
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from footage import build
from made_up_scores import made_up_frames
from test_docs import ROOT, run_examples

from models.errors import UserError
from models.evaluation.folds import choose_folds, pool
from models.records import Label, Source, Survey, VideoEntry
from models.split import units
from models.student.openvino_runtime import OpenVinoStudent
from pipeline import CrossValidate, TrainFCN
from pipeline.cli import main
from pipeline.command import Command
from pipeline.slurm.frozen import read_frozen, write_frozen
from tasks.cross_validation import PoolFolds


def footage(counts, groups=None, copies=()):
    """Units and labels, from each video's count of labels."""
    sources = [Source(name, Path(name), name, 60.0) for name in counts]
    table = {name: VideoEntry(group) for name, group in (groups or {}).items()}
    labels = [Label(name, float(at), (0, 0, 1, 1)) for name, count in counts.items() for at in range(count)]
    return units(sources, table, Survey(tuple(copies), {})), labels


def test_each_group_with_labels_is_held_out_once_with_its_copies():
    counts = {"a.mp4": 3, "b.mp4": 2, "c.mp4": 1, "copy.mp4": 0, "d.mp4": 0, "e.mp4": 4}
    groups = {"a.mp4": "Ann", "b.mp4": "Ann", "c.mp4": "all", "d.mp4": "Di"}
    folds = choose_folds(*footage(counts, groups, [("c.mp4", "copy.mp4")]))
    held_out = {name: list(split.test) for name, split in folds.items()}
    assert held_out == {"Ann": ["a.mp4", "b.mp4"], "all (a group)": ["c.mp4", "copy.mp4"], "e.mp4": ["e.mp4"]}
    assert all(sorted([*split.train, *split.test]) == sorted(counts) for split in folds.values())


def test_without_groups_whole_recordings_make_three_even_folds():
    some, labels = footage(
        {"GX010007.MP4": 3, "GX020007.MP4": 3, "a.mp4": 4, "b.mp4": 2, "c.mp4": 3, "d.mp4": 3}
    )
    folds = choose_folds(some, labels).values()
    assert [len(split.test_labels(labels)) for split in folds] == [6, 6, 6]
    assert ["GX010007.MP4", "GX020007.MP4"] in [list(split.test) for split in folds]
    with pytest.raises(UserError, match=r"at least two groups or recordings, and all lie in a\.mp4"):
        choose_folds(*footage({"a.mp4": 4, "b.mp4": 0}))


def test_the_pooled_interval_widens_where_wearers_differ():
    videos = [f"{wearer}{game}.mp4" for wearer in "ab" for game in range(10)]
    frames_of = {"a": made_up_frames(200, videos[:10], 3), "b": made_up_frames(200, videos[10:], 0.1)}
    counts, groups = dict.fromkeys(videos, 1), {name: name[0] for name in videos}
    by_wearer, by_video = (pool(frames_of, footage(counts, each)[0])["methods"] for each in (groups, None))
    assert np.diff(by_wearer["ranker"]["ci95"]) > 2 * np.diff(by_video["ranker"]["ci95"])


def test_a_slurm_job_finds_the_folds_that_were_submitted(project):
    command = Command.parse(CrossValidate, {"workdir": str(project / "run")}, cluster_gpus=False)
    write_frozen(project / "plan.json", command)
    thawed = read_frozen(project / "plan.json", "cpu")
    assert [each.path for each in thawed.needed] == [each.path for each in command.needed]
    trainings = [each for each in thawed.needed if isinstance(each, TrainFCN)]
    assert len(trainings) > 1 and all(each.project.shares_features for each in trainings)
    assert len({each.features_folder for each in trainings}) == 1


def once(monkeypatch, owner, name):
    """Runs the network on the first frame only. Gives the list of the frames that it is asked for."""
    real, asked, answers = getattr(owner, name), [], []

    def first_answer(model, pictures):
        asked.extend(each.tobytes() for each in pictures)
        answers[:] = answers or real(model, pictures[:1])
        return answers * len(pictures)

    monkeypatch.setattr(owner, name, first_answer)
    return asked


def in_this_process(command, check):
    program, *arguments = command
    if program.name == "egopass":
        return main(arguments)
    flags = {
        name[2:].replace("-", "_"): value for name, value in zip(*[iter(arguments[3:])] * 2, strict=True)
    }
    assert build(arguments[2], **flags)


def videos_behind(stage):
    return {stage.source_name, *(video for each in stage.inputs for video in videos_behind(each))} - {""}


def test_the_walk_through(project, monkeypatch, capsys):
    run = project / "run"
    (table,) = re.findall(r"```csv\n(.*?)```", (ROOT / "docs/research.md").read_text(), re.S)
    (project / "wearers.csv").write_text(re.sub(r"(?m)^(\w)\w*/", r"\1.mp4", table))
    featured = once(monkeypatch, OpenVinoStudent, "features")
    once(monkeypatch, OpenVinoStudent, "__call__")
    monkeypatch.setattr("test_docs.subprocess", type(subprocess)("in this process"))
    monkeypatch.setattr("test_docs.subprocess.run", in_this_process, raising=False)
    names = run_examples("research.md", project, monkeypatch)

    labels = list(csv.DictReader((project / "labels.csv").read_text().splitlines()))
    wearers = {"a.mp4": "Ann", "b.mp4": "Bo", "c.mp4": "Cy"}
    scored = names["model"]
    assert sorted(zip(scored.group, scored.time_s, strict=True)) == sorted(
        (wearers[each["video"]], float(each["time_s"])) for each in labels
    )
    rows = list(csv.DictReader((run / "cross_validation.csv").read_text().splitlines()))
    own = {row["group"]: row for row in rows if row["method"] == scored.method[0]}
    assert int(own["all"]["n"]) == len(labels)
    for group, accuracy in [*names["by_wearer"].items(), ("all", scored.right.mean())]:
        assert float(own[group]["accuracy"]) == pytest.approx(accuracy, abs=1e-6)

    for group, scores in PoolFolds(workdir=run).folds.items():
        learnt_from = videos_behind(scores.requires()["model"])
        assert learnt_from == {video for video, wearer in wearers.items() if wearer != group}
    assert len(featured) <= 2 * len(set(featured)) and not (run / "features").exists()  # once a command
    assert 'id="folds"' in (run / "report.html").read_text()
    compared = capsys.readouterr().out.split("on shared frames")[-1]
    assert compared.count("stage=CrossValidate") == 2 and "size_prior=true" in compared
