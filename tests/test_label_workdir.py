"""From a work folder, through the pages, and back into its scores and its report."""

import json
import shutil

import numpy as np
from browser import NARROW, download, scrolls_sideways, visit
from footage import file_times, h5_files, run_luigi
from labelling import choose, click, press, saved_rows, write_label_page

from models.boxes import areas
from storage.labels.matching import read_labels
from storage.results.poses import read_poses
from storage.video.sources import find_sources


def test_three_clicked_passes_are_scored(browser, project):
    steady = max(map(read_poses, h5_files(project / "run", "poses", "c.mp4")), key=len)
    frames = [frame for frame in steady if len(frame.people) and frame.time_s < 15][:3]
    boxes = [frame.people.boxes_xyxy[areas(frame.people.boxes_xyxy).argmin()] for frame in frames]
    with visit(browser, write_label_page(project / "run", project / "out")) as page:
        assert (
            page.locator("#labels li").count() == len((project / "labels.csv").read_text().splitlines()) - 1
        )
        while page.locator("#labels li").count():
            page.locator("#labels .remove").first.click()
        choose(page, "c.mp4")
        for frame, box in zip(frames, boxes, strict=True):
            press(page, *["Shift+ArrowLeft"] * 2, *["ArrowRight"] * (round(frame.time_s) + 2), "Enter")
            click(page, (box[:2] + box[2:]) / 2, frame.source_size)
        page.reload()
        saved_rows(page, project / "mine.csv")
    labels = read_labels(project / "mine.csv", find_sources(project / "videos"))
    assert [label.time_s for label in labels] == [frame.time_s for frame in frames]
    assert np.allclose([label.box_xyxy for label in labels], boxes, atol=0.1)

    done = run_luigi("ScoreTest", "--workdir", project / "run", "--labels", project / "mine.csv")
    assert done.returncode == 0, done.stderr
    scores = json.loads((project / "run/scores.json").read_text())
    assert (scores["n"], scores["detector"]["recall"]) == (3, 1)


def take_part(page, name, point_of, folder):
    """Answers every frame, with a slip that is taken back and a reload on the way."""
    page.fill("#participant", name)
    page.keyboard.press("Enter")
    page.click("#stage")
    page.reload()
    page.locator("#names button", has_text=name).click()
    page.click("#back")
    while page.is_visible("#quiz"):
        asked = page.evaluate("questions[order[position]]")
        click(page, point_of(asked["time_s"]), asked["size"])
    given_name = download(page, "#save", folder / "download")
    (folder / "download").rename(folder / given_name)
    page.click("#leave")


def test_a_study_is_scored_by_rebuilding_only_the_report(browser, project, tmp_path):
    run, answers = project / "run", tmp_path / "answers"
    labels = read_labels(project / "labels.csv", find_sources(project / "videos"))
    boxes = {label.time_s: np.array(label.box_xyxy) for label in labels if label.split == "test"}
    write_label_page(run, tmp_path / "out", "--study")
    alone = shutil.move(tmp_path / "out/study.html", tmp_path / "sent.html")

    # Other answers give the very same page, so it holds none.
    moved = "".join(f"c.mp4,{time_s},1,2,30,40,test\n" for time_s in boxes)
    (tmp_path / "moved.csv").write_text("video,time_s,x,y,w,h,split\n" + moved)
    write_label_page(run, tmp_path / "out", "--study", "--labels", tmp_path / "moved.csv")
    assert (tmp_path / "out/study.html").read_bytes() == alone.read_bytes()

    with visit(browser, alone) as page:
        take_part(page, "=Ann", lambda time_s: (boxes[time_s][:2] + boxes[time_s][2:]) / 2, answers)
        take_part(page, "<b>Bo</b>", lambda time_s: (3, 3), answers)
    assert ",'=Ann\n" in (answers / "study-_Ann.csv").read_text()

    before = file_times(run)
    done = run_luigi("RunAll", "--workdir", run, "--study", answers)
    assert done.returncode == 0, done.stderr
    changed = {name.split("/")[0] for name, time in file_times(run).items() if before.get(name) != time}
    assert {name for name in changed if name[0] != "."} == {"goals", "report", "report.html", "settings.json"}
    with visit(browser, run / "report.html", NARROW) as page:
        rows = [row.locator("td").all_inner_texts()[:3] for row in page.locator("#study tr").all()[1:3]]
        assert rows == [["1 <b>Bo</b>", str(len(boxes)), "0.0%"], ["2 =Ann", str(len(boxes)), "100.0%"]]
        assert page.locator("#study figure").count() and not scrolls_sideways(page)
