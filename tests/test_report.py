import json
import shutil

import numpy as np
import pytest
from browser import WIDE, scrolls_sideways, visit
from footage import build
from made_up_scores import made_up_frames, made_up_report, made_up_summary

from models.evaluation import mistakes, verdict
from storage.pages.report import pictures
from storage.pages.report.charts import apart

NARROW = (360, 800)
NAME = "<img src=x onerror=alert(1)><script>alert(1).mp4"


def test_the_report_in_a_browser(project, browser):
    (project / "videos" / "c.mp4").rename(project / "videos" / NAME)
    (project / "labels.csv").write_text((project / "labels.csv").read_text().replace("c.mp4", NAME))
    assert build("RunAll", project / "run")
    scores, path = json.loads((project / "run" / "scores.json").read_text()), project / "run" / "report.html"
    assert path.stat().st_size < 10_000_000 and str(project) not in path.read_text()
    for size in (WIDE, NARROW):
        with visit(browser, path, size) as page:
            headline = page.inner_text("h1")
            assert f"{scores['methods']['cmes']['accuracy']:.0%} of {scores['n']}" in headline
            assert "simulated" in headline and "95% interval" in headline
            assert page.locator("td", has_text=NAME).count() == 1
            assert page.locator("#grid figure").count() == scores["n"]
            assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
            assert not scrolls_sideways(page)


def test_every_frame_can_be_reached_filtered_and_enlarged(tmp_path, monkeypatch, browser):
    monkeypatch.setattr(pictures, "EMBEDDED_BYTES", 5000)
    frames = made_up_frames(40, ["a.mp4", NAME], skill=1)
    stored = made_up_report(tmp_path, frames, np.zeros((36, 64, 3), np.uint8))
    top = shutil.copy(stored, tmp_path / "report.html")
    wrong = [each for each in frames if each.video == NAME and not each.headline.right]
    loaded = "[...document.querySelectorAll('#grid .picture')].every(each => each.firstChild.naturalWidth)"
    assert 0 < len(list(tmp_path.glob("report/pictures/*/*.jpg"))) < 40
    for path in (stored, top):
        with visit(browser, path, NARROW) as page:
            seen = []
            for _ in range(4):
                page.wait_for_function(f"() => {loaded}")
                seen += page.eval_on_selector_all("#grid img", "all => all.map(each => each.alt)")
                page.evaluate("document.getElementById('later').click()")
            assert sorted(seen) == sorted(each.place for each in frames) and not scrolls_sideways(page)
    with visit(browser, top) as page:
        page.select_option("#video", NAME)
        page.select_option("#result", "wrong")
        assert page.inner_text("#shown").endswith(f" of {len(wrong)}")
        page.click("#grid button")
        worst = max(wrong, key=lambda each: each.headline.probability)
        assert worst.place in page.inner_text("#large")
        whole, pick = (page.locator(f"#large .{name}").bounding_box() for name in ("picture", "pick"))
        left = (pick["x"] - whole["x"]) / whole["width"] * 640
        assert whole["width"] > 1000 and left == pytest.approx(worst.headline.box_xyxy[0], abs=1)


@pytest.mark.parametrize(
    ("count", "skill", "claim"),
    [(200, 2, "It beats "), (200, 0.01, "It is not shown to beat "), (3, 5, "It is not shown to beat ")],
)
def test_the_verdict_claims_only_what_is_shown(count, skill, claim):
    found = verdict.findings(made_up_summary(made_up_frames(count, skill=skill)))
    assert [each["claim"] for each in found] == [f"{claim}the best simple guess.", f"{claim}chance."]


def test_the_verdict_names_each_limit():
    def limits(frames, found_passes=None, **more):
        return " ".join(limit for limit, _ in verdict.limits(made_up_summary(frames, **more), found_passes))

    plenty = made_up_frames(100, list("abcde"))
    assert not limits(plenty, found_passes=3)
    assert limits(plenty[:4]) == "It rests on only 4 frames. The frames come from 4 videos."
    assert "simulated" in limits(plenty, simulated=True) and "7 of the 100" in limits(plenty, confirmed=7)
    assert "No pass" in limits(plenty, found_passes=0) and "not accuracy" in limits(plenty, labelled=False)


def test_mistakes_by_cause_and_by_confidence():
    frames = made_up_frames(100, skill=1)
    places_off = [(each.headline.box_xyxy[0] - each.answer_xyxy[0]) / 150 for each in frames if each.detected]
    assert mistakes.by_cause(frames) == {
        "not detected": 10,
        "opponent or onlooker": sum(off % 2 == 1 for off in places_off),
        "another team-mate": sum(abs(off) == 2 for off in places_off),
    }
    bands = mistakes.by_confidence(frames)
    assert sum(each["n"] for each in bands) == 100 and sum(
        each["hits"] for each in bands
    ) == places_off.count(0)
    assert all(each["band"][0] <= each["confidence"] <= each["band"][1] for each in bands)


def test_study_markers_do_not_hide_each_other():
    places_px = apart(np.full((20, 2), 0.5), (640, 360)) * (300, 169)
    gaps_px = np.linalg.norm(places_px[:, None] - places_px, axis=2)[np.triu_indices(20, 1)]
    assert gaps_px.min() > 22 and np.abs(places_px - (150, 85)).max() < 60
