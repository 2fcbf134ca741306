"""The study's page as participants work it."""

import json

import pytest
from browser import NARROW, double_click, scrolls_sideways, second_tab, visit
from labelling import SIZE, blocks, click, on_screen, saved_rows

from models.records import Frame
from storage.pages.study.page import write_study_page


@pytest.fixture
def page(browser, tmp_path):
    write_study_page(
        tmp_path, (("a.mp4", time_s, Frame(time_s, blocks(time_s), SIZE)) for time_s in range(12)), 2
    )
    with visit(browser, tmp_path / "study.html", NARROW) as page:
        yield page


def begin(page, name):
    page.fill("#participant", name)
    page.keyboard.press("Enter")


def answer(page, *xs):
    for x in xs:
        page.wait_for_function("() => picture.complete")
        click(page, (x, 100), SIZE)


def saved(page, tmp_path):
    """Each answer's frame, x to the nearest 10 px, and name."""
    rows = saved_rows(page, tmp_path / "clicks.csv")
    return [(int(row["time_s"]), round(float(row["x"]), -1), row["participant"]) for row in rows]


def test_going_back_changes_one_answer_and_loses_none(page, tmp_path):
    begin(page, "Ann")
    answer(page, *range(10, 110, 10))
    before = saved(page, tmp_path)
    for _ in range(6):
        page.click("#back")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#step") == "6 of 12" and page.locator(".dot").count() == 1
    double_click(page, *on_screen(page, (300, 100), SIZE))
    assert page.inner_text("#step") == "11 of 12" and page.is_disabled("#forward")
    assert saved(page, tmp_path) == [*before[:5], (before[5][0], 300, "Ann"), *before[6:]]
    assert len(before) == 10 and not scrolls_sideways(page)


def test_a_click_in_an_older_tab_adds_to_the_others(page, tmp_path):
    begin(page, "Ann")
    answer(page, 10)
    newer = second_tab(page)
    newer.click("#names button")
    answer(newer, 20, 30, 40)
    page.bring_to_front()
    page.locator("#step", has_text="5 of 12").wait_for()
    answer(page, 50)
    assert [x for _, x, _ in saved(page, tmp_path)] == [10, 20, 30, 40, 50]


def test_the_next_person_is_asked_who_they_are(page, tmp_path):
    begin(page, "<b>Ann</b>")
    answer(page, 10, 20)
    page.reload()
    assert not page.is_visible("#quiz") and page.inner_text("#names") == "I am <b>Ann</b> (2 of 12 done)"
    begin(page, "Bo")
    answer(page, 30)
    assert page.inner_text("#name") == "Bo" and [row[1:] for row in saved(page, tmp_path)] == [(30, "Bo")]
    page.click("#leave")
    page.locator("#names button").first.click()
    assert (page.inner_text("#name"), page.inner_text("#step")) == ("<b>Ann</b>", "3 of 12")


def test_clicks_that_the_released_page_kept_are_still_there(page, tmp_path):
    page.evaluate("(kept) => localStorage.setItem(`${key}-clicks-Ann`, kept)", json.dumps([[10, 5], [20, 5]]))
    page.reload()
    page.click("#names button")
    page.click("#back")
    answer(page, 90)
    page.reload()
    page.click("#names button")
    # Version 0.1 asked Ann about these two frames first.
    assert saved(page, tmp_path) == [(5, 10, "Ann"), (7, 90, "Ann")]
