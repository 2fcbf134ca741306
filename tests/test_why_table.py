"""Reading RunWhy's table."""

import pytest
from PIL import Image

from models.errors import UserError
from pipeline import RunWhy
from pipeline.command import Command
from pipeline.luigi_setup import stage_classes
from storage.labels.why_table import read_why_table
from tasks.core.graph import walk

HEADER = "image,action,object,scene,motivation,split"
GOOD = "0.png,sitting,bench,park,wait,train"


@pytest.fixture
def table(tmp_path):
    for n in range(24):
        Image.new("RGB", (64, 64), (10 * n, 0, 0)).save(tmp_path / f"{n}.png")
    (tmp_path / "text.png").write_text("no picture")

    def write(*lines):
        (tmp_path / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / "labels.csv"

    return write


def test_cells_may_be_unknown_and_test_rows_need_a_picture_and_a_motivation(table):
    lines = [",Riding ,N/A,Tennis  Court,,", "1.png,,,,Wait,TEST", ",,,,wait,test", "2.png,sitting,,,,test"]
    read = read_why_table(table(HEADER, GOOD, *lines))
    assert [row.words for row in read.train][1:] == [("riding", "", "tennis court", "")]
    assert [row.picture.name for row in read.test] == ["1.png"]
    assert "2 test rows without a picture or a motivation are left out" in read.split


def test_without_a_split_column_a_picture_keeps_its_side_as_the_table_grows(table):
    def held_out(count):
        path = table("image,action,object,scene,motivation", *(f"{n}.png,,,,wait" for n in range(count)))
        return {int(row.picture.stem) for row in read_why_table(path).test}

    assert 0 < len(held_out(24)) < 16
    assert held_out(12) == {n for n in held_out(24) if n < 12}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("text.png,,,,wait,train", "text.png cannot be read"),
        ("gone.png,,,,wait,train", "gone.png is not a file"),
        (",,,,wiat,test", 'motivations.txt; add it there, or write "wait"'),
        (",sit\x1b[0m,,,wait,train", "control character"),
        (",,,,wait,val", "write train or test"),
        ("0.png,,,,wait,test", "also trains"),
        (f",{'very ' * 20}long,,,wait,train", "at most 60 characters"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(table, tmp_path, line, message):
    (tmp_path / "motivations.txt").write_text("wait\neat\n")
    with pytest.raises(UserError, match=r"labels\.csv, line 3, column") as error:
        read_why_table(table(HEADER, GOOD, line))
    assert message in str(error.value)


def test_a_missing_column_is_named(table):
    with pytest.raises(UserError, match=r'labels\.csv, line 1: .* no column "scene"'):
        read_why_table(table("image,action,object,motivation", "0.png,sitting,bench,wait"))


def test_a_picture_that_breaks_off_is_named_by_its_line_when_it_is_read(table, tmp_path):
    Image.effect_noise((200, 200), 50).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:5000])
    with pytest.raises(UserError, match=r"labels\.csv, line 2, .*cut\.jpg cannot be read"):
        read_why_table(table(HEADER, "cut.jpg,,,,wait,train")).train[0].pixels()


def test_a_vocabulary_too_large_for_memory_is_refused_before_any_work(table, tmp_path):
    path = table(HEADER, *(f",a{n},o{n},s{n},m{n},train" for n in range(200)))
    with pytest.raises(UserError, match=r"200 actions.*merge rare words"):
        RunWhy(workdir=tmp_path / "run", labels=path)


def test_editing_a_test_label_only_rescores(table, tmp_path):
    def planned(test_row):
        goal = RunWhy(workdir=tmp_path / "run", labels=table(HEADER, GOOD, test_row))
        return {(stage.title, stage.path) for stage in walk(goal.inputs)}

    changed = planned("1.png,,,,wait,test") - planned("1.png,flying,,,eat,test")
    assert {title for title, _ in changed} == {"ScoreWhy", "ReportWhy"}


def test_the_shared_table(shared_data):
    read = read_why_table(shared_data / "why" / "labels.csv")
    assert (len(read.train), len(read.test), len(read.motivations)) == (647, 120, 79)


def test_each_stage_runs_by_its_name_and_a_setting_of_the_footage_is_refused(table, tmp_path):
    flags = {"workdir": str(tmp_path / "run"), "labels": table(HEADER, GOOD, "1.png,,,,wait,test")}
    assert [each.side for each in Command.parse(stage_classes()["EmbedPictures"], flags).named] == [
        "train",
        "test",
    ]
    with pytest.raises(UserError, match="--seed would have no effect"):
        Command.parse(RunWhy, flags | {"seed": 3})
