from pathlib import Path

import numpy as np
import pytest

from models.errors import UserError
from models.records import WHOLE, Label, Source, Survey, VideoEntry
from models.split import choose_split, recordings, units, within


def videos(*names, duration_s=100.0):
    return [Source(name, Path(name), f"id of {name}", duration_s) for name in names]


def label(name, time_s=1.0, split=""):
    return Label(name, time_s, (0, 0, 9, 9), split, "labels.csv, line 2")


def many_labels(name, count):
    return [label(name, 1 + index / 4) for index in range(count)]


def survey(sources, *copies, **people):
    return Survey(copies, {source.name: people.get(source.name, WHOLE) for source in sources})


def seconds_of(part, sources):
    return {
        each.name: int(within(part[each.name], np.arange(each.duration_s)).sum())
        for each in sources
        if each.name in part
    }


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


@pytest.mark.parametrize(
    "chapters",
    [
        ["GX010042.MP4", "GX020042.MP4"],
        ["GOPR0042.MP4", "GP010042.MP4"],
        ["GX010042 final.MP4", "GX020042 final.MP4"],
        ["0312_GH010042 first half.mp4", "0312_GH020042_2nd.mov"],
        ["DJI_0001_001.MP4", "DJI_0001_002.MP4"],
        ["100MEDIA/DJI_0001.MP4", "101MEDIA/DJI_0001_002 (cut).MP4"],
        ["VID_20260312_181500_00_009.mp4", "VID_20260312_181500_00_010.mp4"],
        ["Final, part 2.mp4", "final_part10.mp4"],
    ],
)
def test_chapters_are_one_recording_in_order(chapters):
    others = ["GX010043.MP4", "other/GX020042.MP4", "DJI_0002_001.MP4", "clip_001.mp4", "clip_002.mp4"]
    found = recordings(videos(*chapters[::-1], *others))
    assert [[each.name for each in some] for some in found] == [chapters, *([name] for name in others)]
    assert list(choose_split(videos(*chapters, *others), [label(chapters[1])]).test) == chapters
    alone = choose_split(videos(*chapters), [label(chapters[1], 0)])
    assert (alone.train, alone.test) == ({chapters[0]: ((0, 90),)}, {chapters[1]: WHOLE})


def test_two_cameras_that_gave_the_same_numbers_are_two_recordings():
    names = ["anna_GX010042.MP4", "ben_GX010042.MP4", "anna_GX020042.MP4"]
    assert [[each.name for each in some] for some in recordings(videos(*names))] == [names[::2], names[1:2]]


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


@pytest.mark.parametrize("names", ["abc", "bca", "cab"])
def test_a_short_clip_is_not_the_test_set_and_a_fifth_is(names):
    sources = videos(*names[:2], duration_s=60) + videos(names[2], duration_s=1)
    split = choose_split(sources, [])
    ((name, held_s),) = seconds_of(split.test, sources).items()
    assert held_s == 24 and seconds_of(split.train, sources)[name] == 60 - 24 - 6 + 1


def test_any_lengths_give_about_a_fifth_and_never_a_frame_on_both_sides():
    random = np.random.default_rng(0)
    for _ in range(200):
        lengths = random.choice([1, 3, 40, 60, 200, 900], random.integers(1, 9)).tolist()
        sources = [videos(f"v{random.integers(10**9)}", duration_s=each)[0] for each in [60, *lengths]]
        split = choose_split(sources, [])
        assert 0.09 <= sum(seconds_of(split.test, sources).values()) / (60 + sum(lengths)) <= 0.41
        for name in split.train.keys() & split.test.keys():
            assert split.train[name][-1][1] < split.test[name][0][0]


@pytest.mark.parametrize("useful", ["abcde", "fghij", "acegi"])
def test_footage_that_shows_nobody_counts_for_nothing(useful):
    sources = videos(*"abcdefghij")
    seen = survey(sources, **{name: () for name in "abcdefghij" if name not in useful})
    (held,) = choose_split(sources, [], survey=seen).test
    assert held in useful
    # Nor can it stand for the training set.
    seen = survey(sources, **dict.fromkeys("bcdefghij", ()))
    split = choose_split(sources, [label("a", 70)], survey=seen)
    assert (split.train["a"], split.test) == (((0, 40),), {"a": ((50, 1e9),)})


def test_a_lone_video_is_cut_where_it_shows_people():
    sources = videos("a", duration_s=1000)
    assert choose_split(sources, [], survey=survey(sources, a=((100, 300),))).test == {"a": ((260, 1e9),)}
    nearly_all = survey(sources, a=((3, 400), (420, 990)))
    assert choose_split(sources, [], survey=nearly_all) == choose_split(sources, [])


@pytest.mark.parametrize(("many", "one"), ["ab", "ba"])
@pytest.mark.parametrize("other_s", [1, 55, 60, 65])
def test_the_split_goes_by_the_labels(many, one, other_s):
    sources = videos(many, duration_s=60) + videos(one, duration_s=other_s)
    given = [*many_labels(many, 200), label(one, 0.5)]
    assert len(choose_split(sources, given).test_labels(given)) >= 100


def test_another_label_in_the_test_set_moves_no_video():
    random = np.random.default_rng(1)
    for _ in range(100):
        sources = [videos(name, duration_s=float(random.integers(20, 99)))[0] for name in "abcdef"]
        given = [each for name in "abcde" for each in many_labels(name, random.integers(1, 30))]
        before = choose_split(sources, given)
        assert choose_split(sources, [*given, label(random.choice(list(before.test)), 15)]) == before


def test_copies_share_a_split_and_count_once():
    sources = videos("game", "small", "a", "b") + videos("trim", duration_s=10)
    seen = survey(sources, ("game", "small"), ("small", "trim"))
    assert list(choose_split(sources, [label("trim")], survey=seen).test) == ["game", "small", "trim"]
    assert [(each.name, each.people_s) for each in units(sources, {}, seen)] == [
        ("game", 100),
        ("a", 100),
        ("b", 100),
    ]


def test_marks_that_part_two_copies_are_refused_with_both_names():
    sources = videos("game", "small", "a")
    seen, given = survey(sources, ("game", "small")), [label("game", split="test")]
    with pytest.raises(
        UserError, match=r"table.csv, line 3 marks small as train, and game and small show the"
    ):
        choose_split(sources, given, {"small": VideoEntry(split="train", origin="table.csv, line 3")}, seen)
    assert list(choose_split(sources, given, {"small": VideoEntry(split="skip")}, seen).train) == ["a"]


def test_the_copies_of_a_lone_video_are_left_out_and_its_stills_stop_the_run():
    sources = [*videos("game", "small"), Source("stills", Path(), "id", 2.0, pictures=("1.jpg", "2.jpg"))]
    seen = survey(sources, ("game", "small"), ("game", "stills"))
    split = choose_split(sources, [label("small", 70)], survey=seen)
    assert (split.train, split.test) == ({"small": ((0, 40),)}, {"small": ((50, 1e9),)})
    with pytest.raises(UserError, match="game and stills show the same scenes"):
        choose_split(sources, [label("stills", 0)], survey=seen)
    with pytest.raises(UserError, match="game and small show the same scenes"):
        choose_split(sources, [label("game", 10, "train"), label("small", 90, "test")], survey=seen)


def test_a_group_never_lies_on_both_sides():
    sources = videos("a1", "a2", "b1", "b2", "c")
    table = {name: VideoEntry(group=name[0]) for name in ("a1", "a2", "b1", "b2")}
    assert [(each.name, list(each.part)) for each in units(sources, table, None)] == [
        ("a", ["a1", "a2"]),
        ("b", ["b1", "b2"]),
        ("c", ["c"]),
    ]
    assert list(choose_split(sources, [label("b2")], table).test) == ["b1", "b2"]
    assert list(choose_split(sources[:4], [], table).test) in (["a1", "a2"], ["b1", "b2"])
    with pytest.raises(UserError, match="both in the group a"):
        choose_split(sources, [label("a1", split="train"), label("a2", split="test")], table)
    with pytest.raises(UserError, match="group a is all the footage"):
        choose_split(sources[:1], [label("a1")], table)


def test_the_table_holds_out_and_skips_videos_with_or_without_labels():
    sources, table = videos(*"abcde"), {"a": VideoEntry(split="test"), "b": VideoEntry(split="skip")}
    split = choose_split(sources, [label("b", split="test")], table)
    assert (list(split.train), list(split.test)) == (["c", "d", "e"], ["a"])
    assert list(choose_split(sources, [label("c")], table).test) == ["a", "c"]
    assert list(choose_split(sources, [label(name) for name in "acde"], table).test) == ["a"]
    with pytest.raises(UserError, match="would leak"):
        choose_split(sources, [label("a", split="train")], table)
    with pytest.raises(UserError, match="nothing to hold out"):
        choose_split(sources, [], dict.fromkeys("abcde", VideoEntry(split="train")))


def test_only_the_listed_stretches_are_used():
    stretches = ((10, 30), (60, 80))
    table = dict.fromkeys("ab", VideoEntry(stretches=stretches))
    given = [label("a", 20), label("a", 45), label("b", 5)]
    split = choose_split(videos("a", "b"), given, table)
    assert (split.train, split.test) == ({"b": stretches}, {"a": stretches})
    assert (split.train_labels(given), split.test_labels(given)) == ([], given[:1])
    lone = choose_split(videos("a"), [], table)
    assert (lone.train, lone.test) == ({"a": ((10, 30), (60, 68))}, {"a": ((72, 80),)})
