"""The survey and the video table in the task layer. A stand-in finds the people, so no network runs."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from footage import build, changed_kinds, ffmpeg, file_times, h5_files, posed_frame, run_tasks
from scenes import HALL, HEIGHT, WIDTH, film

from models.errors import UserError
from pipeline import AggregatePrior, InferPoses, ScoreTest, TrainFCN
from pipeline.command import Command, main_goal
from pipeline.commands.clean import unused
from pipeline.slurm.dividing import new_jobs
from storage.results.frames import read_frames
from storage.results.poses import write_poses
from storage.video.encoding import write_video

HEADER = "video,time_s,x,y,w,h,split\n"


@pytest.fixture
def season(tmp_path, monkeypatch):
    """videos/ holds three plays, and labels.csv a label in a.mp4."""

    def find_people(stage):
        frames = read_frames(stage.requires().path)
        found = ((each, [[10, 10, 20, 40]] * int(each.pixels.max() > 240)) for each in frames)
        posed = (replace(posed_frame(boxes, size=each.size), time_s=each.time_s) for each, boxes in found)
        write_poses(stage.path, stage.provenance, posed)

    monkeypatch.setattr(InferPoses, "run", find_people)
    monkeypatch.setattr(InferPoses, "prepare", lambda stage: None)
    monkeypatch.chdir(tmp_path)
    for play, name in enumerate("abc"):
        film(tmp_path / f"videos/{name}.mp4", play, 4, fps=10)
    (tmp_path / "labels.csv").write_text(f"{HEADER}a.mp4,1,10,10,10,30,\n")
    return tmp_path


def split_of(run):
    split = main_goal(run).project.split
    return list(split.train), list(split.test)


def test_a_command_gives_copies_one_split_and_stops_where_the_marks_part_them(season):
    ffmpeg("-ss", 0.5, "-i", "videos/a.mp4", "-vf", "scale=iw/2:-2", "videos/small.mp4")
    assert build("AggregatePrior", "run", videos="videos", labels="labels.csv")
    assert split_of("run") == (["b.mp4", "c.mp4"], ["a.mp4", "small.mp4"])
    prior = AggregatePrior(workdir="run")
    assert list(season.glob("run/prior/*")) == [prior.path]
    assert "a.mp4 and small.mp4 show the same scenes" in prior.project.note
    (season / "labels.csv").write_text(f"{HEADER}a.mp4,1,10,10,10,30,test\nsmall.mp4,1,5,5,9,9,train\n")
    with pytest.raises(UserError, match=r"marks a\.mp4 as test, but .* marks small\.mp4 as train"):
        build("AggregatePrior", "run")


def test_a_plan_that_was_fixed_before_the_survey_stops_once(season):
    ffmpeg("-i", "videos/a.mp4", "-c", "copy", "videos/remux.mkv")
    flags = {"workdir": "run", "videos": "videos", "labels": "labels.csv"}
    command = Command(AggregatePrior(**flags))
    jobs = list(new_jobs(season / "run/slurm/1", "AggregatePrior", command.needed, command.needed, [], ""))
    assert [job.title for job in jobs][2:5] == ["SignFrames", "SurveyFootage", "AggregatePrior"]
    assert jobs[3].batches[0][0] in jobs[4].needs
    assert not run_tasks(command.stage) and not list(season.glob("run/prior/*"))
    with pytest.raises(UserError, match=r"change the split of remux\.mkv.*repeat the command"):
        command.stage.run()
    assert run_tasks(AggregatePrior(**flags))
    assert [each.source_name for each in AggregatePrior(**flags).inputs] == ["b.mp4", "c.mp4"]


def test_a_video_of_nobody_is_not_the_test_set(season):
    provisional = AggregatePrior(workdir="run", videos="videos").project.split
    (held,) = provisional.test
    write_video(season / "videos" / held, ((step / 10, HALL[:HEIGHT, :WIDTH] // 2) for step in range(40)), 10)
    assert build("AggregatePrior", "run", videos="videos")
    assert split_of("run")[1] not in ([], [held])


def test_new_test_footage_does_not_retrain(season):
    assert build("AggregatePrior", "run", videos="videos", labels="labels.csv")
    model, before = TrainFCN(workdir="run").path, file_times(season / "run")
    film(season / "videos/d.mp4", 3, 3, fps=10)
    (season / "labels.csv").write_text(f"{HEADER}a.mp4,1,10,10,10,30,\nd.mp4,1,10,10,10,30,\n")
    assert build("AggregatePrior", "run")
    assert changed_kinds(before, season / "run") == ["frames", "poses", "signatures", "survey"]
    assert TrainFCN(workdir="run").path == model


def test_a_skipped_video_costs_nothing_and_loses_nothing(season):
    run, table = season / "run", season / "table.csv"
    shutil.copy(season / "labels.csv", season / "videos/broken.mp4")
    table.write_text("video,split\nb,skip\nbroken,skip\n")
    assert build("AggregatePrior", run, videos="videos", labels="labels.csv", video_table=table)
    assert split_of(run) == (["c.mp4"], ["a.mp4"]) and not h5_files(run, "frames", "b.mp4")
    table.write_text("video,split,start_s\nc,skip,\nbroken,skip,\nb,,2\n")
    assert build("AggregatePrior", run)
    frames = [frame.time_s for frame in AggregatePrior(workdir=run).training_frames()]
    assert frames == [2, 3]
    main = main_goal(run)
    assert "Missing" not in str(Command(main).notes())
    assert {each.path.parent.name for each in unused(main, [], [])} == {"prior", "survey"}


def test_labels_outside_the_stretches_are_not_scored_and_cost_no_frames(project):
    whole = ScoreTest(workdir=project / "run")
    times_s = [frame.time_s for _, _, frame, *_ in whole.test_frames()]
    (project / "table.csv").write_text(f"video,start_s\nc.mp4,{times_s[0] + 0.1}\n")
    some = ScoreTest(workdir=project / "run", video_table=project / "table.csv")
    assert all(each.complete() for each in some.prerequisites) and not some.complete()
    scored = [frame.time_s for _, _, frame, *_ in some.test_frames()]
    assert scored and np.array_equal(scored, times_s[1:])
