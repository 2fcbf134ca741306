"""The labelling page as a user works it."""

import shutil

import numpy as np
import pytest
from browser import NARROW, scrolls_sideways, visit
from labelling import (
    BOX,
    SIZE,
    blocks,
    choose,
    click,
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
from storage.video.sources import exact_frames, find_sources

START = "video,time_s,x,y,w,h,split\na.mp4,0.51,10,20,30,40,train\nb.mp4,1,10,20,30,40,test\n"


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    film_blocks(folder / "a.mp4", 12, 10)
    film_blocks(folder / "b.mp4", 6, 10)
    return folder


def label_a_pass(page, seconds_on):
    press(page, *["ArrowRight"] * seconds_on, "Enter")
    drag(page, BOX, SIZE)


def places(rows):
    return [(row["video"], float(row["time_s"])) for row in rows]


def test_undo_and_delete_survive_a_reload(browser, videos, tmp_path):
    with visit(browser, write_label_page(videos, tmp_path / "out")) as page:
        for _ in range(3):
            label_a_pass(page, 3)
        page.locator("#labels .remove").first.click()
        page.reload()
        assert page.inner_text("#time").startswith("0:09.00")
        assert places(saved_rows(page, tmp_path / "1.csv")) == [("a.mp4", 4), ("a.mp4", 7)]
        press(page, "z", "z")
        assert page.is_visible("#unsaved")
        assert places(saved_rows(page, tmp_path / "2.csv")) == [("a.mp4", 1), ("a.mp4", 4)]
        page.locator("#labels .open").last.click()
        press(page)
        drag(page, (200, 20, 260, 100), SIZE)
        page.locator("#labels .open").first.click()
        press(page)
        press(page, "Delete")
        (row,) = saved_rows(page, tmp_path / "3.csv")
        assert (float(row["time_s"]), round(float(row["x"]))) == (4, 200)


def test_two_clicks_on_nobody_are_corners(browser, videos, tmp_path):
    with visit(browser, write_label_page(videos, tmp_path / "out"), NARROW) as page:
        click(page, (80, 120), SIZE)  # no pass is marked yet
        page.click("#mark")
        press(page)
        click(page, BOX[2:], SIZE)
        assert "corner" in page.inner_text("#instruction") and page.inner_text("#count") == "0 labels"
        click(page, BOX[:2], SIZE)
        saved_rows(page, tmp_path / "labels.csv")
        assert not scrolls_sideways(page)
    (label,) = read_labels(tmp_path / "labels.csv", find_sources(videos))
    assert np.allclose(label.box_xyxy, BOX, atol=1)


def test_a_pass_marked_while_playing_goes_on_playing(browser, videos, tmp_path):
    with visit(browser, write_label_page(videos, tmp_path / "out")) as page:
        press(page, "ArrowUp", "ArrowRight", "ArrowRight", "Space")
        assert page.evaluate("video.playbackRate") == 2
        page.locator("#time", has_not_text="0:02.").wait_for()
        press(page, "Enter")
        assert page.inner_text("#step") == "2.0 s before the pass"
        time = page.inner_text("#time")
        press(page, "ArrowUp", "Space")
        page.locator("#play", has_text="Replay").wait_for()
        press(page)
        assert page.inner_text("#time") == time
        screen = shown(page)
        press(page, "ArrowDown", "ArrowDown")
        drag(page, BOX, SIZE)
        assert page.inner_text("#play") == "Pause"
        (row,) = saved_rows(page, tmp_path / "labels.csv")
    (frame,) = exact_frames(find_sources(videos)[0], [float(row["time_s"])], 540, 1)
    assert look_alike(screen, frame.pixels)


def test_continuing_keeps_rows_splits_and_unsaved_work(browser, videos, tmp_path):
    start, saved = tmp_path / "start.csv", tmp_path / "saved.csv"
    start.write_text(START + "elsewhere.mp4,7,1,2,30,40,test\n")
    with visit(browser, write_label_page(videos, tmp_path / "out", "--labels", start)) as page:
        label_a_pass(page, 4)
        rows = saved_rows(page, saved)
        assert set(start.read_text().splitlines()[1:]) < {
            line[:-1] for line in saved.read_text().splitlines()
        }
        assert (places(rows)[1], rows[1]["split"]) == (("a.mp4", 2), "train")

        choose(page, "b.mp4")
        label_a_pass(page, 5)
        saved.write_text(saved.read_text().replace("a.mp4,2,", "a.mp4,2.5,"))  # corrected in an editor
        write_label_page(videos, tmp_path / "out", "--labels", saved)
        page.reload()
        rows = saved_rows(page, tmp_path / "last.csv")
    assert places(rows) == [("a.mp4", 0.51), ("a.mp4", 2.5), ("b.mp4", 1), ("b.mp4", 3), ("elsewhere.mp4", 7)]
    assert [row["split"] for row in rows] == ["train", "train", "test", "test", "test"]


def test_odd_names_are_only_text_and_round_trip(browser, videos, tmp_path):
    # The slash in the first makes a folder, so the page is given the whole of it.
    names = ["<script>alert(1)</script>.mp4", "<img src=x onerror=alert(1)>.mp4", "=1+1.mp4"]
    names += ['Köln; "50%", ?.mp4', "# 1.mp4"]
    for name in names:
        (tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(videos / "b.mp4", tmp_path / "videos" / name)
    saved = tmp_path / "labels.csv"
    with visit(browser, write_label_page(tmp_path / "videos", tmp_path / "out")) as page:
        for name in names:
            choose(page, name)
            label_a_pass(page, 3)
        assert sorted(page.locator("#labels .name").all_inner_texts()) == sorted(names)
        assert "'=1+1.mp4" in [row["video"] for row in saved_rows(page, saved)]
    assert {label.source for label in read_labels(saved, find_sources(tmp_path / "videos"))} == set(names)
    with visit(browser, write_label_page(tmp_path / "videos", tmp_path / "again", "--labels", saved)) as page:
        saved_rows(page, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == saved.read_bytes()


def test_an_unreadable_video_is_left_out_and_keeps_its_rows(browser, videos, tmp_path):
    shutil.copytree(videos, tmp_path / "videos")
    (tmp_path / "videos/b.mp4").write_bytes(b"cut off")
    (tmp_path / "start.csv").write_text(START)
    path = write_label_page(tmp_path / "videos", tmp_path / "videos/out", "--labels", tmp_path / "start.csv")
    with visit(browser, path) as page:
        assert page.locator("#reel option").all_inner_texts() == ["a.mp4"]
        saved_rows(page, tmp_path / "saved.csv")
    assert (tmp_path / "saved.csv").read_text() == START
    assert (tmp_path / "videos/out/.egopass").exists()


def test_an_unreadable_picture_keeps_its_place_and_its_row(browser, tmp_path):
    (tmp_path / "shots").mkdir()
    (tmp_path / "shots/1.jpg").write_bytes(b"")
    Image.fromarray(blocks(2)).save(tmp_path / "shots/2.jpg")
    (tmp_path / "start.csv").write_text("video,x,y,w,h\n1.jpg,1,2,30,40\n")
    path = write_label_page(tmp_path / "shots", tmp_path / "out", "--labels", tmp_path / "start.csv")
    with visit(browser, path) as page:
        assert "damaged" in page.inner_text("#instruction")
        press(page, "ArrowRight")
        drag(page, BOX, SIZE)
        assert [row["video"] for row in saved_rows(page, tmp_path / "saved.csv")] == ["1.jpg", "2.jpg"]


def test_mistakes_name_the_file_and_write_nothing(videos, tmp_path):
    (tmp_path / "label.html").write_text("mine")
    (tmp_path / "late.csv").write_text("video,time_s,x,y,w,h\na.mp4,99,1,2,30,40\n")
    mistakes = {
        "did not write; give --out": (videos, tmp_path),
        "gone does not exist": (tmp_path / "gone", tmp_path / "out"),
        "late.csv, line 2": (videos, tmp_path / "out", "--labels", tmp_path / "late.csv"),
        "is not a work folder": (videos, tmp_path / "out", "--study"),
    }
    for message, arguments in mistakes.items():
        with pytest.raises(SystemExit, match=message):
            write_label_page(*arguments)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["label.html", "late.csv"]
    assert (tmp_path / "label.html").read_text() == "mine"
