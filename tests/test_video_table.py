from pathlib import Path

import pytest

from models.errors import UserError
from models.records import WHOLE, Source
from storage.labels.video_table import read_video_table

NAMES = ("anna/day1/game.mp4", "anna/day1/walk.mp4", "anna/x.mp4", "ben/day1/game.mp4", "loose.mp4")
ROOT = Path("/data/season")
SOURCES = [
    *(Source(name, ROOT / name, name, 1200.0) for name in NAMES),
    Source("ben/stills", ROOT / "ben/stills", "id", 1.0, pictures=("ben/stills/1.jpg",)),
]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "table.csv").write_text(text)
        entries = read_video_table(tmp_path / "table.csv", SOURCES)
        return {name: (each.group, each.split, each.stretches) for name, each in entries.items()}

    return read


def test_a_folder_covers_all_under_it_and_a_file_goes_before_its_folder(read):
    assert read(
        "video,group,split,start_s,end_s,notes\n"
        "walk,,skip,,,to the gym\n"
        "anna/,Anna,train,,\n"
        "anna/day1/game.mp4,,,10:00,\n"
        "anna/day1/game.mp4,anna,,60,120\n"
        "anna/day1/game.mp4,,,100,130.5\n"
        "season\\BEN,Ben,Test,,\n"
    ) == {
        "anna/day1/game.mp4": ("Anna", "train", ((60, 130.5), (600, 1e9))),
        "anna/day1/walk.mp4": ("Anna", "skip", WHOLE),
        "anna/x.mp4": ("Anna", "train", WHOLE),
        "ben/day1/game.mp4": ("Ben", "test", WHOLE),
        "ben/stills": ("Ben", "test", WHOLE),
    }


def test_a_skipped_stretch_is_cut_out(read):
    found = read("File;Wearer;Set;Start;End\nloose;;test;0;100\nloose;;skip;20,5;30\nx.mp4;;skip;0;\n")
    _, split, (first, second) = found["loose.mp4"]
    assert split == "test" and [*first, *second] == pytest.approx([0, 20.5, 30, 100])
    assert first[1] < 20.5 and second[0] > 30 and found["anna/x.mp4"][1] == "skip"


def test_a_dot_is_all_the_footage(read):
    found = read("video,split\n.,skip\nben,train\n")
    assert [name for name in found if found[name][1] == "skip"] == [*NAMES[:3], "loose.mp4"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,split\nlose.mp4,skip", "did you mean loose.mp4"),
        ("video,split\ngame.mp4,skip", "fits both"),
        ("video,split\nday1,skip", "fits both anna/day1 and ben/day1"),
        ("video,split\n1.jpg,skip", "name its folder, ben/stills"),
        ("video,split\nloose,val", "write train, test or skip"),
        ("video,split,start_s\nloose,train,0\nloose,test,600", 'line 3.*"train" in .*line 2'),
        ("video,group\nloose,a\nloose,b", "give each video one group"),
        ("video,start_s,end_s\nloose,0,9\n,20,30", "line 3.*it is empty"),
        ("video,start_s,end_s\nloose,30,20", "not after"),
        ("video,start_s\nloose,1300", "past the end of loose.mp4"),
        ("video,end_s\nloose,10:15:00", "Excel"),
        ("video,end_s\nloose,0.000694444", "fraction of a day"),
        ("video,end_s\nben,10", "ben/stills holds pictures"),
        ("video,start_s,duration\nloose,10,20", '"duration" would be passed over'),
        ("video,group,start_min\nloose,a,2", '"start_min" would be passed over'),
        ("video,split,gruop\nloose,test,a", '"gruop" would be passed over'),
        ("video,group,role\nloose,a,test", '"role" would be passed over'),
        ("video,opponent\nloose,Leeds", "says nothing"),
        ("video,group", "lists no videos"),
    ],
)
def test_mistakes_are_refused_with_their_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text + "\n")
