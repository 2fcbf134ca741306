from pathlib import Path

import numpy as np
import pytest

from models.errors import UserError
from models.records import Label, Source
from models.split import choose_split, within


def videos(*names, duration_s=100.0):
    return [Source(name, Path(name), f"id of {name}", duration_s) for name in names]


def label(name, time_s=1.0, split=""):
    return Label(name, time_s, (0, 0, 9, 9), split, "labels.csv, line 2")


def test_the_split_column_decides_and_unlabelled_videos_train():
    split = choose_split(videos("a", "b", "c", "d"), [label("a", split="train"), label("b", split="test")])
    assert (list(split.train), list(split.test)) == (["a", "c", "d"], ["b"])


def test_labelled_videos_are_the_test_set():
    assert list(choose_split(videos("a", "b", "c", "d"), [label("a"), label("d")]).test) == ["a", "d"]


def test_where_most_footage_is_labelled_it_is_split_by_a_stable_rule():
    names = [f"game{number}" for number in range(20)]
    before = choose_split(videos(*names), [label(name) for name in names])
    assert len(before.test) == len(before.train) == 10
    assert set(choose_split(videos(*names[::-1]), [label(name, 50) for name in names]).test) == set(
        before.test
    )
    after = choose_split(videos(*names, "new"), [label(name) for name in [*names, "new"]])
    assert len(set(before.test) - set(after.test)) <= 1


def test_without_labels_a_fifth_is_held_out():
    split = choose_split(videos(*"abcdefghij"), [])
    assert (len(split.train), len(split.test)) == (8, 2)


@pytest.mark.parametrize(
    ("labels", "last_train_s", "first_test_s"),
    [
        ([], 70, 80),
        ([label("a", 10), label("a", 60), label("a", 90)], 40, 50),
        ([label("a", 30, "train"), label("a", 35, "test")], 25, 35),
    ],
)
def test_a_lone_video_is_split_in_time_with_a_gap(labels, last_train_s, first_test_s):
    split, times_s = choose_split(videos("a"), labels), np.arange(100.0)
    assert times_s[within(split.train["a"], times_s)].max() == last_train_s
    assert times_s[within(split.test["a"], times_s)].min() == first_test_s


def test_a_lone_video_labelled_only_at_its_start_is_tested_there():
    labels = [label("a", 5), label("a", 20)]
    split = choose_split(videos("a"), labels)
    assert split.test_labels(labels) == labels and split.train["a"][0][0] == 60


@pytest.mark.parametrize("chapters", [["GX010042.MP4", "GX020042.MP4"], ["GOPR0042.MP4", "GP010042.MP4"]])
def test_gopro_chapters_stay_together(chapters):
    others = videos("GX010043.MP4", "GX010044.MP4", "other/GX020042.MP4")
    assert list(choose_split(videos(*chapters) + others, [label(chapters[1])]).test) == chapters


def test_a_copy_of_a_test_video_does_not_train():
    copy = Source("backup/a", Path("backup/a"), "id of a", 100.0)
    assert set(choose_split([*videos("a", "b", "c"), copy], [label("a")]).test) == {"a", "backup/a"}


def test_a_video_in_both_splits_is_refused():
    with pytest.raises(UserError, match="would leak"):
        choose_split(videos("a", "b"), [label("a", 1, "train"), label("a", 50, "test")])
    with pytest.raises(UserError, match="nothing to train on"):
        choose_split(videos("a"), [label("a", 1, "test")])


def test_pictures_are_split_one_by_one_where_the_column_says_so():
    folder = Source(".", Path(), "id", 6.0, pictures=tuple("abcdef"))
    split = choose_split([folder], [label(".", 0, "test"), label(".", 1, "train"), label(".", 3, "test")])
    assert np.flatnonzero(within(split.train["."], np.arange(6.0))).tolist() == [1, 2, 4, 5]
    assert np.flatnonzero(within(split.test["."], np.arange(6.0))).tolist() == [0, 3]


def test_chapters_stay_together_across_folders_and_copies():
    first, second = "card/100GOPRO/GX010042.MP4", "card/101GOPRO/GX020042.MP4"
    copy = Source("best/GX010042.MP4", Path(), f"id of {first}", 100.0)
    split = choose_split([copy, *videos(first, second, "a", "b", "c")], [label(second)])
    assert set(split.test) == {copy.name, first, second}


@pytest.mark.parametrize("labels", [[], [label("game", 3000)], [label("game", 3000), label("stray")]])
def test_a_stray_clip_does_not_stand_for_a_whole_part(labels):
    split = choose_split(videos("game", duration_s=3600) + videos("stray", duration_s=3), labels)
    assert (set(split.train), set(split.test)) == ({"game", "stray"}, {"game"})


def test_no_video_takes_the_place_of_an_unreadable_test_video():
    bad = Source("bad", Path("bad"), "id", failure="it is incomplete")
    split = choose_split([bad, *videos("a", "b")], [label("bad", split="test"), label("a", split="train")])
    assert (list(split.train), split.test) == (["a", "b"], {})
