"""No slip loses, doubles or revives a label."""

import json
import random

import pytest
from browser import second_tab, visit
from labelling import BOX, SIZE, drag, film_blocks, listed, mark_at, press, saved_rows, write_label_page

HEADER = "video,time_s,x,y,w,h"


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    return film_blocks(tmp_path_factory.mktemp("videos") / "a.mp4", 20, 5).parent


@pytest.fixture
def restart(videos, tmp_path):
    """Runs `egopass label` again, and reloads these tabs."""

    def again(labels, *tabs):
        path = write_label_page(videos, tmp_path / "out", *(["--labels", labels] if labels else []))
        for tab in tabs:
            tab.reload()
        return path

    return again


def label_at(page, release_s, box=BOX):
    mark_at(page, release_s)
    drag(page, box, SIZE)


def test_saved_labels_stay_whatever_file_the_page_starts_from(browser, restart, tmp_path):
    with visit(browser, restart(None)) as page:
        for release_s in (3, 6):
            label_at(page, release_s)
            saved_rows(page, tmp_path / f"{release_s}.csv")
        for labels, kept in [
            (tmp_path / "6.csv", ""),
            (tmp_path / "3.csv", "This browser keeps 1 label that 3.csv lacks."),
            (None, "This browser keeps 2 labels of its own."),
            ("none", "This browser keeps 2 labels of its own."),
        ]:
            restart(labels, page)
            assert (listed(page), page.inner_text("#kept")) == (["0:01.00", "0:04.00"], kept)


def test_an_undo_after_saving_holds(browser, restart, tmp_path):
    with visit(browser, restart(None)) as page:
        label_at(page, 3)
        label_at(page, 6)
        saved_rows(page, tmp_path / "saved.csv")
        press(page, "z")
        restart(tmp_path / "saved.csv", page)
        assert listed(page) == ["0:01.00"] and page.is_visible("#unsaved")
        press(page, "Shift+Z")
        assert listed(page) == ["0:01.00", "0:04.00"] and not page.is_visible("#unsaved")


def test_other_columns_are_carried_through(browser, restart, tmp_path):
    start, saved = tmp_path / "start.csv", tmp_path / "saved.csv"
    start.write_text(
        f'Notes,{HEADER},2,1\n"lob, =high",a.mp4,1,1,2,30,40,-5,=x\nkeep,gone.mp4,1,1,2,30,40,,\n'
    )
    with visit(browser, restart(start)) as page:
        label_at(page, 3.4)  # the same pass, on another frame
        label_at(page, 9)
        rows = saved_rows(page, saved)
        assert list(rows[0]) == [*HEADER.split(","), "release_s", "Notes", "2", "1"]
        assert [(row["time_s"], row["Notes"], row["2"], row["1"]) for row in rows] == [
            ("1.4", "lob, =high", "-5", "'=x"),
            ("7", "", "", ""),
            ("1", "keep", "", ""),
        ]
        saved.write_text(saved.read_text().replace(",9,,,", ",9,typed later,,"))
        restart(saved, page)
        assert saved_rows(page, tmp_path / "last.csv")[1]["Notes"] == "typed later"


def test_the_newer_of_a_files_correction_and_a_browsers_edit_stands(browser, restart, tmp_path):
    saved = tmp_path / "saved.csv"
    with visit(browser, restart(None)) as page:
        label_at(page, 3)
        label_at(page, 6)
        saved_rows(page, saved)
        label_at(page, 6, (200, 20, 260, 100))
        saved.write_text(f"{HEADER},release_s\na.mp4,1,11,2,30,40,3\na.mp4,4,12,2,30,40,6\n")
        restart(saved, page)
        assert "differed on 2 labels" in page.inner_text("#note")
        assert [round(float(row["x"])) for row in saved_rows(page, tmp_path / "1.csv")] == [11, 200]
        press(page, "z")
        page.reload()
        assert [round(float(row["x"])) for row in saved_rows(page, tmp_path / "2.csv")] == [40, 12]


def test_a_browser_that_keeps_nothing_says_so_and_still_saves(browser, restart, tmp_path):
    with visit(browser, restart(None)) as page:
        page.evaluate("Storage.prototype.setItem = () => { throw new Error('full') }; 0")
        label_at(page, 3)
        label_at(page, 6)
        press(page, "z")
        assert page.is_visible("#forgetful") and len(saved_rows(page, tmp_path / "labels.csv")) == 1


def test_edits_that_the_released_page_kept_are_still_there(browser, restart, tmp_path):
    start = tmp_path / "start.csv"
    start.write_text(f"{HEADER}\na.mp4,1,1,2,30,40\na.mp4,4,1,2,30,40\n")
    changes = [(7, BOX), (1, None), (4, (9, 9, 50, 50)), (7, (8, 8, 50, 50)), (10, BOX)]
    edits = [{"video": "a.mp4", "time_s": time_s, "box": box, "split": ""} for time_s, box in changes]
    edits.append({"video": "a.mp4", "time_s": 13, "box": None, "rejected_s": 15.1})
    kept = json.dumps({"startId": "f00d", "edits": edits, "savedEdits": 2, "unsaved": True})
    with visit(browser, restart(start)) as page:
        page.evaluate("(kept) => localStorage.setItem(data.key, kept)", kept)
        page.reload()
        rows = saved_rows(page, tmp_path / "labels.csv")
        assert [(row["time_s"], row["x"]) for row in rows] == [("4", "9"), ("7", "8"), ("10", "40")]
        assert page.locator(".rejected .when").all_inner_texts() == ["0:13.00"]
        press(page, "z", "z")
        page.reload()  # and they enter only once
        assert listed(page) == ["0:04.00", "0:07.00"]


def test_after_random_work_the_page_holds_what_a_plain_list_would(browser, restart, tmp_path, seed=1):
    """The list maps each pass's release to its label's time and left edge. Undo goes back a copy."""
    dice, first = random.Random(seed), tmp_path / "first.csv"
    first.write_text(f"{HEADER},release_s\na.mp4,1,10,2,30,40,3\na.mp4,4,20,2,30,40,6\n")
    past, future, files = [{3: (1, 10), 6: (4, 20)}], [], [first]
    moves = ["label"] * 4 + ["delete", "undo", "redo", "save", "restart"] * 2 + ["reload", "tab", "tab"]
    with visit(browser, restart(first)) as page:
        tabs = [page]
        for move in dice.sample(moves * 3, 3 * len(moves)):
            labels = dict(past[-1])
            if move == "label":
                release_s, earlier, x = dice.choice([3, 6, 9, 12]), dice.randrange(2), dice.choice([10, 60])
                mark_at(page, release_s)
                press(page, *["ArrowLeft"] * earlier)
                drag(page, (x, 50, 120, 200), SIZE)
                past, future = [*past, labels | {release_s: (release_s - 2 - earlier, x)}], []
            elif move == "delete" and labels:
                index = dice.randrange(len(labels))
                page.locator("#labels .remove").nth(index).click()
                del labels[sorted(labels)[index]]
                past, future = [*past, labels], []
            elif move == "undo":
                press(page, "z")
                future += [past.pop()] if len(past) > 1 else []
            elif move == "redo":
                press(page, "Control+Shift+Z")
                past += [future.pop()] if future else []
            elif move == "save" and labels:
                files.append(tmp_path / f"{len(files)}.csv")
                rows = saved_rows(page, files[-1])
                found = [
                    (int(row["release_s"]), (int(row["time_s"]), round(float(row["x"])))) for row in rows
                ]
                assert found == sorted(labels.items())
            elif move == "restart":
                restart(dice.choice(files), page)  # the other tab goes on from its older file
            elif move == "reload":
                page.reload()
            elif move == "tab":
                tabs = [tabs[1] if tabs[1:] else second_tab(page), page]
                page = tabs[0]
                page.bring_to_front()
            expected = [[release_s, *label] for release_s, label in sorted(past[-1].items())]
            for tab in tabs:
                tab.wait_for_function(
                    "(expected) => expected === String(book.rows.map("
                    "(row) => [row.release_s, row.time_s, Math.round(row.box[0])]))",
                    arg=",".join(str(value) for label in expected for value in label),
                    polling=20,
                )
            assert listed(page) == [f"0:{time_s:02}.00" for _, time_s, _ in expected]
