"""Reading and scoring clicks. All of them here are scripted."""

from pathlib import Path

import numpy as np
import pytest

from models.errors import UserError
from models.evaluation.study import Question, disagreements, participant_scores
from models.records import Click, Label, Source
from storage.labels.clicks import read_study

HEADER = "video,time_s,x,y,participant\n"
SOURCES = [Source("a.mp4", Path("a.mp4"), "a"), Source(".", Path(), "p", pictures=("1.jpg", "2.jpg"))]
TESTS = [Label("a.mp4", 1.033333, (0, 0, 10, 10)), Label(".", 1.0, (0, 0, 10, 10))]
LEFT, RIGHT = np.array([0, 0, 10, 10]), np.array([20, 0, 30, 10])
QUESTIONS = {
    ("a.mp4", 0): Question(LEFT, LEFT + 1, student_right=True),
    ("a.mp4", 1): Question(LEFT, RIGHT, student_right=False),
    ("a.mp4", 2): Question(LEFT, None, student_right=False),
}


def clicks_of(name, *xs):
    return [Click(name, "a.mp4", time_s, (x, 5)) for time_s, x in enumerate(xs)]


def test_each_participant_is_compared_on_their_own_frames():
    ann, bo = participant_scores(clicks_of("Ann", 5, 5, 5) + clicks_of("Bo", 5, 25), QUESTIONS)
    assert (ann["n"], ann["accuracy"], ann["student"]) == (3, 1, pytest.approx(1 / 3))
    assert (bo["n"], bo["accuracy"], bo["student"]) == (2, 0.5, 0.5)


def test_frames_are_ranked_by_how_many_chose_otherwise():
    clicks = clicks_of("Ann", 0.5, 5, 5) + clicks_of("Bo", 5, 25, 5)
    assert [some[0].time_s for some in disagreements(clicks, QUESTIONS)] == [2, 1]


def test_files_are_merged_and_other_frames_left_out(tmp_path):
    (tmp_path / "half.csv").write_text(HEADER + "a.mp4,1.033,4,5,Ann\n")
    (tmp_path / "whole.CSV").write_text(HEADER + "a.mp4,1.033333,4,5,Ann\na.mp4,9,1,1,Ann\n2.jpg,,6,7,Ann\n")
    (tmp_path / "._half.csv").write_bytes(b"\xff")
    expected = [Click("Ann", ".", 1.0, (6, 7)), Click("Ann", "a.mp4", 1.033333, (4, 5))]
    assert read_study(tmp_path, SOURCES, TESTS) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "holds no .csv files"),
        ("video,time_s,x,y,w,h\n", 'no column "participant"'),
        (HEADER + "a.mp4,9,4,5,Ann\n", "no click on a test frame"),
        (HEADER + "a.mp4,,4,5,Ann\n", 'line 2, column "time_s"'),
        (HEADER + "2.jpg,,4,5,\n", 'line 2, column "participant"'),
        (HEADER + "2.jpg,,left,5,Ann\n", 'line 2, column "x"'),
        (HEADER + "b.mp4,1,4,5,Ann\n", "no video or picture"),
        (HEADER + "2.jpg,,4,5,Ann\n2.jpg,,9,5,Ann\n", "line 3: Ann clicked elsewhere"),
    ],
)
def test_mistakes_name_the_place(tmp_path, text, message):
    if text:
        (tmp_path / "ann.csv").write_text(text)
    with pytest.raises(UserError, match=message) as refusal:
        read_study(tmp_path, SOURCES, TESTS)
    assert str(tmp_path) in str(refusal.value)
