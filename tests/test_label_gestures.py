"""One gesture does one thing, and the page holds still."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from browser import NARROW, WIDE, double_click, hold, visit
from labelling import (
    BOX,
    SIZE,
    blocks,
    drag,
    film_blocks,
    listed,
    look_alike,
    mark_at,
    on_screen,
    press,
    saved_rows,
    shown,
    write_hinted_page,
)
from PIL import Image

from models.records import Pass, People, PosedFrame

PLAYERS = People.of_boxes(np.array([[200, 40, 260, 160], BOX], np.float32))
POSED = [PosedFrame(time_s, PLAYERS, SIZE) for time_s in range(4)]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return film_blocks(tmp_path_factory.mktemp("videos") / "a.mp4", 60, 2).parent


@pytest.fixture
def long_list(videos, tmp_path):
    rows = "".join(f"a.mp4,{time_s},1,2,30,40\n" for time_s in range(0, 56, 2))
    (tmp_path / "start.csv").write_text("video,time_s,x,y,w,h\n" + rows)
    return write_hinted_page(videos, tmp_path / "out", tmp_path / "start.csv", passes=[Pass(12, 1, [], [])])


@pytest.fixture
def pictures(browser, tmp_path):
    (tmp_path / "shots").mkdir()
    for seed in range(4):
        Image.fromarray(blocks(seed)).save(tmp_path / "shots" / f"shot {seed}.png")
    with visit(browser, write_hinted_page(tmp_path / "shots", tmp_path / "out", posed=POSED)) as page:
        press(page)
        yield page


@pytest.mark.parametrize("size", [WIDE, NARROW])
def test_the_list_stays_and_shows_the_open_label(browser, long_list, size):
    with visit(browser, long_list, size) as page:
        mark_at(page, 59)
        drag(page, BOX, SIZE)
        newest, frame = (page.locator(each).last.bounding_box() for each in ("#labels li", "#labels"))
        assert frame["y"] < newest["y"] < frame["y"] + frame["height"]
        row = page.locator("#labels li").nth(5)
        row.scroll_into_view_if_needed()
        place = row.bounding_box()
        middle = place["y"] + place["height"] / 2
        page.mouse.click(place["x"] + 30, middle)
        press(page)
        assert row.bounding_box() == place and page.inner_text("[aria-current] .when") == "0:10.00"
        before = listed(page)
        double_click(page, place["x"] + place["width"] - 8, middle)
        assert listed(page) == before[:5] + before[6:] and row.bounding_box() == place


def test_a_held_key_acts_once_and_undo_has_a_redo(browser, long_list):
    with visit(browser, long_list) as page:
        for _ in range(4):
            press(page, "j")
            press(page, "Delete")
        press(page, "k")
        assert page.inner_text("[aria-current] .when") == "0:00.00" and len(listed(page)) == 24
        hold(page, "z")
        assert len(listed(page)) == 25
        undo = page.locator("#undo").bounding_box()
        double_click(page, undo["x"] + 9, undo["y"] + 9)
        assert len(listed(page)) == 26
        press(page, "Control+Shift+Z")
        assert len(listed(page)) == 25
        page.click("#redo")
        assert len(listed(page)) == 24 and page.is_disabled("#redo")


def test_a_double_click_labels_one_picture_whose_name_is_shown(pictures):
    assert pictures.inner_text("#step") == "shot 0.png"
    double_click(pictures, *on_screen(pictures, (80, 120), SIZE))
    press(pictures)
    assert (listed(pictures), pictures.inner_text("#step")) == (["shot 0.png"], "shot 1.png")
    hold(pictures, "2")
    assert listed(pictures) == ["shot 0.png", "shot 1.png"]


def test_a_whole_label_can_be_made_from_the_keyboard(browser, videos, tmp_path):
    with visit(browser, write_hinted_page(videos, tmp_path / "out", posed=POSED)) as page:
        press(page, *["ArrowRight"] * 3, "Enter")
        press(page, "1", "Shift+ArrowRight", "Enter")
        press(page, "b", "Shift+ArrowLeft", "Shift+ArrowUp", "Enter")
        press(page, *["Shift+ArrowRight"] * 2, *["Shift+ArrowDown"] * 4, "ArrowDown", "Enter")
        rows = saved_rows(page, tmp_path / "labels.csv")
    assert [list(row.values())[1:] for row in rows] == [
        ["1", "40", "50", "80", "150", "3"],
        ["11", "144", "108", "32", "49.2", "13"],
    ]


def test_a_second_mark_on_one_frame_says_what_it_replaced(browser, videos, tmp_path):
    with visit(browser, write_hinted_page(videos, tmp_path / "out", posed=POSED)) as page:
        for release_s, key in [(0.5, "1"), (2, "2")]:
            mark_at(page, release_s)
            press(page, key)
        assert listed(page) == ["0:00.00"] and "Replaced the label at 0:00.00" in page.inner_text("#note")


def test_no_hover_box_stays_behind(browser, videos, tmp_path):
    with visit(browser, write_hinted_page(videos, tmp_path / "out", posed=POSED)) as page:
        mark_at(page, 3)
        page.mouse.move(*on_screen(page, (80, 120), SIZE))
        page.wait_for_selector(".draft")
        press(page, "Escape")
        page.mouse.move(0, 0)
        press(page, "Enter")
        assert not page.locator(".draft, .guide").count()


def test_space_plays_after_the_video_menu(browser, long_list):
    with visit(browser, long_list) as page:
        page.focus("#reel")  # as a menu is left that closes with no change
        press(page, "Space")
        assert page.inner_text("#play") == "Pause"


def test_the_page_works_from_a_plain_static_server(browser, tmp_path):
    (tmp_path / "videos").mkdir()
    film_blocks(tmp_path / "videos/a.mp4", 8, 10)
    write_hinted_page(tmp_path / "videos", tmp_path / "out")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            with visit(browser, "out/label.html", server=f"http://127.0.0.1:{server.server_port}") as page:
                mark_at(page, 7)
                assert look_alike(shown(page), blocks(50))
                drag(page, BOX, SIZE)
                assert saved_rows(page, tmp_path / "labels.csv")[0]["time_s"] == "5"
        finally:
            server.shutdown()
