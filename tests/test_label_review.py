"""Checking found passes, and picking among tracked players. The findings here are made up."""

import json
from dataclasses import replace

import numpy as np
import pytest
from browser import NARROW, scrolls_sideways, visit
from footage import build
from labelling import (
    BOX,
    SIZE,
    drag,
    film_blocks,
    listed,
    mark_at,
    press,
    saved_rows,
    write_hinted_page,
    write_label_page,
)

from models.records import CLOTHES_LENGTH, FoundPasses, Pass, People, PosedFrame, TrackedFrame
from pipeline import FindPasses, TrackPlayers
from storage.labels.matching import read_labels
from storage.results.passes import write_passes
from storage.results.tracks import write_tracks
from storage.video.sources import find_sources

PLAYERS = np.array([[150, 40, 190, 160], [20, 60, 60, 180], [240, 50, 280, 170]])  # the catcher first
PASSES = [Pass(release_s, 0.9, [release_s - 2.0], [PLAYERS]) for release_s in (4, 8, 12)]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return film_blocks(tmp_path_factory.mktemp("videos") / "a.mp4", 20, 10).parent


@pytest.fixture
def page(browser, videos, tmp_path):
    with visit(browser, write_hinted_page(videos, tmp_path / "out", passes=PASSES), NARROW) as page:
        press(page)
        yield page


def waiting(page):
    return int(page.inner_text("#pending").split()[0])


def test_one_key_confirms_corrects_or_rejects(page, videos, tmp_path):
    press(page, "c", "y", "x", "1", "Space")  # too early: the frame has not been shown
    assert waiting(page) == 3 and not scrolls_sideways(page)
    assert (page.locator(".digit").count(), page.locator(".proposed").count()) == (3, 1)
    for keys in (["y", "Space"], ["3", "Space"], ["y", "z", "Space"], ["x"]):
        press(page, *keys)
    page.reload()
    assert waiting(page) == 0
    saved_rows(page, tmp_path / "labels.csv")
    labels = read_labels(tmp_path / "labels.csv", find_sources(videos))
    assert [(each.time_s, each.box_xyxy, each.release_s, each.labelled_by) for each in labels] == [
        (2, tuple(PLAYERS[0]), 4, "confirmed"),
        (6, tuple(PLAYERS[2]), 8, "confirmed"),
    ]


def test_a_pass_has_one_label_however_it_is_answered(page, browser, videos, tmp_path):
    press(page, "c", "Space", "ArrowLeft", "ArrowLeft")
    drag(page, BOX, SIZE)  # 4 s before the first pass
    press(page, "Escape")
    for release_s in (8.6, 8.2):
        mark_at(page, release_s)
        drag(page, BOX, SIZE)
    assert waiting(page) == 1
    rows = saved_rows(page, tmp_path / "labels.csv")
    assert [(row["time_s"], row["release_s"]) for row in rows] == [("0", "4"), ("6", "8.2")]
    assert "labelled_by" not in rows[0]
    elsewhere = write_hinted_page(videos, tmp_path / "other", tmp_path / "labels.csv", passes=PASSES)
    with visit(browser, elsewhere) as other:
        assert waiting(other) == 1


def test_y_counts_only_while_the_models_box_is_shown(page):
    press(page, "c", "Space")
    press(page, ".")
    assert page.is_disabled("#confirm")
    press(page, "y", "Space", "y", "Space")  # on the next frame, and while it plays
    press(page, *["ArrowRight"] * 3)
    drag(page, BOX, SIZE)  # and no label lies after its pass
    assert not listed(page) and "before its pass" in page.inner_text("#instruction")
    press(page, *["ArrowLeft"] * 3)
    press(page, "Control+y")
    assert not listed(page) and page.is_visible(".proposed")
    press(page, "y", "Escape")
    assert listed(page) == ["0:02.00"]


def test_a_rejected_pass_is_listed_and_can_be_reopened(page):
    for keys in (["c", "Space"], ["x", "Space"], ["x", "Escape"]):
        press(page, *keys)
    page.reload()
    assert page.locator(".rejected .when").all_inner_texts() == ["0:02.00", "0:06.00"]
    page.locator(".rejected .open").first.click()
    press(page, "Space")
    press(page, "y", "Escape")
    page.click(".rejected .remove")
    assert (listed(page), page.locator(".rejected").count(), waiting(page)) == (["0:02.00"], 0, 2)


def test_what_the_released_page_confirmed_keeps_its_pass(page, tmp_path):
    edits = [
        {"video": "a.mp4", "time_s": 2, "box": PLAYERS[1].tolist(), "split": ""},
        {"video": "a.mp4", "time_s": 6, "box": None, "rejected_s": 8},
    ]
    page.evaluate("(kept) => localStorage.setItem(data.key, kept)", json.dumps({"edits": edits}))
    page.reload()
    (row,) = saved_rows(page, tmp_path / "labels.csv")
    assert (row["release_s"], row["labelled_by"], waiting(page)) == ("4", "confirmed", 1)


def test_near_misses_come_after_the_found_passes(browser, videos, tmp_path):
    path = write_hinted_page(videos, tmp_path / "out", passes=PASSES[1:2], near_misses=[Pass(4, 0.3, [], [])])
    with visit(browser, path) as page:
        assert (waiting(page), page.inner_text("#unsure")) == (1, "then 1 less sure")
        press(page, "c", "Space")
        press(page, "y", "Space")
        assert page.inner_text("#step") == "2.0 s before a possible pass"
        drag(page, BOX, SIZE)
        assert listed(page) == ["0:02.00", "0:06.00"] and page.is_disabled("#review")


def test_a_mark_goes_to_the_nearest_detections_before_the_pages_own_lead(browser, videos, tmp_path):
    posed = [PosedFrame(time_s, People.of_boxes(PLAYERS), SIZE) for time_s in (1, 2)]
    with visit(browser, write_hinted_page(videos, tmp_path / "out", lead_s=1.5, posed=posed)) as page:
        for release_s, lead_s, players in [(3.2, 1.2, 3), (9, 1.5, 0)]:
            mark_at(page, release_s)
            assert page.inner_text("#step") == f"{lead_s} s before the pass"
            assert page.locator(".digit").count() == players


def test_no_box_is_interpolated_while_the_head_turns(browser, videos, tmp_path):
    tracked = [(time_s, np.arange(3), PLAYERS + np.tile([x, 0], 2)) for time_s, x in [(1, 0), (1.2, 30)]]
    with visit(browser, write_hinted_page(videos, tmp_path / "out", lead_s=2.02, tracked=tracked)) as page:
        mark_at(page, 3.2)
        press(page, "1")
        (row,) = saved_rows(page, tmp_path / "labels.csv")
    assert (row["time_s"], row["x"]) == ("1.2", "50")


def tracked_frame(step):
    """Five a second, of players who walk 20 px a second. Their order changes, and the last is hidden."""
    order = np.roll([0, 1, 2], step)
    boxes, scores = PLAYERS[order] + np.tile([4 * step, 0], 2), np.array([1.0, 1, 0])[order]
    no_ball = np.full(4, np.nan), np.zeros((0, 5))
    clothes = np.zeros((3, CLOTHES_LENGTH))
    return TrackedFrame(
        step / 5, SIZE, boxes, scores, order, order, clothes, *no_ball, np.zeros(3), np.ones(2), 0
    )


def test_a_work_folder_offers_its_passes_and_its_tracked_players_at_the_exact_lead(browser, videos, tmp_path):
    assert build("ExtractFrames", tmp_path / "run", videos=videos)
    tracks, passes = (stage(workdir=tmp_path / "run", only="a.mp4") for stage in (TrackPlayers, FindPasses))
    write_tracks(tracks.path, tracks.provenance, map(tracked_frame, range(10)))
    found = [replace(each, clothes=np.zeros(CLOTHES_LENGTH)) for each in PASSES]
    write_passes(passes.path, passes.provenance, FoundPasses(found[:2], found[2:], []))
    with visit(browser, write_label_page(tmp_path / "run", tmp_path / "out")) as page:
        assert (waiting(page), page.inner_text("#unsure")) == (2, "then 1 less sure")
        mark_at(page, 2.7)
        assert page.locator(".digit").count() == 2
        press(page, "2")
        (row,) = saved_rows(page, tmp_path / "labels.csv")
    assert list(row.values()) == ["a.mp4", "0.7", "164", "40", "40", "120", "2.7"]
