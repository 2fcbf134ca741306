"""The frame on screen is the one that the pipeline reads for the saved label, whatever the file."""

import numpy as np
import pytest
from browser import visit
from footage import ffmpeg, file_times
from labelling import (
    blocks,
    choose,
    drag,
    film_blocks,
    look_alike,
    press,
    saved_rows,
    shown,
    write_label_page,
)
from PIL import Image

from storage.labels.matching import read_labels
from storage.pages.label.media import read_playback
from storage.video.sources import exact_frames, find_sources

FAST = "-preset veryfast"  # the fastest that still reorders frames
VARIABLE = r"-vf select=lt(t\,1)+not(mod(n\,3)) -fps_mode vfr"
VIDEOS = {  # ffmpeg's options before and after the input, and how the page gets to play the result
    "plain.mp4": ("", f"-f lavfi -i sine=d=4 -timecode 01:00:00:00 {FAST}", "original"),
    "rotated.mov": ("", "-c copy -metadata:s:v rotate=90", "original"),
    "variable.mp4": ("", f"{VARIABLE} {FAST}", "original"),
    "anamorphic.mp4": ("", f"-vf setsar=4/3 {FAST}", "original"),
    "trimmed.mp4": ("-ss 0.51", "-c copy -metadata:s:v rotate=270", "rewrap"),
    "late.mp4": ("", "-c copy -output_ts_offset 5", "rewrap"),
    "recorded.mkv": ("", "-c copy", "rewrap"),
    "progressive.ts": ("", "-c copy", "rewrap"),
    "interlaced.mts": ("", f"-vf interlace -flags +ildct+ilme {FAST}", "proxy"),
    "hevc.mp4": (
        "",
        f"{VARIABLE} -c:v libx265 -preset ultrafast -x265-params log-level=0",
        "proxy",
    ),
    "odd.avi": ("", "-vf scale=321:241,setsar=1 -c:v mjpeg", "proxy"),
}
# The last frame that can be reached, one picked by seconds and frames, and the first.
WAYS_TO_A_PASS = (
    ["Shift+ArrowRight", "Enter", "ArrowRight", "ArrowRight"],
    ["ArrowLeft", ",", "Enter", ",", ","],
    ["Shift+ArrowLeft", "Enter"],
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    base = film_blocks(folder / "base.mp4")
    (folder / "videos").mkdir()
    for name, (before, after, _) in VIDEOS.items():
        ffmpeg(*before.split(), "-i", base, *after.split(), folder / "videos" / name)
    write_label_page(folder / "videos", folder / "out")
    return folder


@pytest.mark.parametrize("name", VIDEOS)
def test_the_frame_on_screen_is_the_labelled_one(browser, folder, name, tmp_path):
    (source,) = find_sources(folder / "videos" / name)
    assert read_playback(source, folder / "out/cache").route == VIDEOS[name][2]
    assert (source.size[0] < source.size[1]) == ("rotate" in VIDEOS[name][1])
    screens = []
    with visit(browser, folder / "out/label.html", (900, 560)) as page:
        choose(page, name)
        for keys in WAYS_TO_A_PASS:
            press(page, *keys)
            screens.insert(0, shown(page))
            drag(page, (40, 50, 120, 200), source.size)
        saved_rows(page, tmp_path / "labels.csv")
    labels = read_labels(tmp_path / "labels.csv", [source])
    frames = list(exact_frames(source, [label.time_s for label in labels], 540, 1))
    assert [label.time_s for label in labels] == [frame.time_s for frame in frames]
    assert [look_alike(screen, frame.pixels) for screen, frame in zip(screens, frames, strict=True)] == [
        True
    ] * 3
    assert not look_alike(screens[0], frames[1].pixels)
    assert np.allclose([label.box_xyxy for label in labels], (40, 50, 120, 200), atol=1)


def test_copies_are_made_once_and_only_where_needed(folder):
    before = file_times(folder)
    write_label_page(folder / "videos", folder / "out")
    assert file_times(folder) == before
    assert len(list(folder.glob("out/cache/*.mp4"))) == sum(
        route != "original" for *_, route in VIDEOS.values()
    )


def test_pictures_are_shown_upright(browser, tmp_path):
    (tmp_path / "shots").mkdir()
    on_its_side = Image.Exif()
    on_its_side[274] = 6
    names = ["1.jpg", "2.png", "3.tif", "10.png"]
    for seed, name in enumerate(names):
        Image.fromarray(blocks(seed)).save(
            tmp_path / "shots" / name, **({"exif": on_its_side} if seed < 2 else {})
        )
    (source,) = find_sources(tmp_path / "shots")
    with visit(browser, write_label_page(tmp_path / "shots", tmp_path / "out")) as page:
        for frame in exact_frames(source, range(len(names)), 540, 1):
            press(page)
            assert look_alike(shown(page), frame.pixels), frame.name
            drag(page, (40, 50, 120, 200), frame.source_size)
        assert [row["video"] for row in saved_rows(page, tmp_path / "labels.csv")] == names
    boxes = [label.box_xyxy for label in read_labels(tmp_path / "labels.csv", [source])]
    assert np.allclose(boxes, (40, 50, 120, 200), atol=1)
