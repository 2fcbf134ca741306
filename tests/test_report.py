import json

from browser import NARROW, WIDE, chromium, scrolls_sideways, visit
from footage import build

NAME = "<img src=x onerror=alert(1)><script>alert(1).mp4"


def test_the_report_in_a_browser(project):
    (project / "videos" / "c.mp4").rename(project / "videos" / NAME)
    (project / "labels.csv").write_text((project / "labels.csv").read_text().replace("c.mp4", NAME))
    assert build("RunAll", project / "run")
    scores, path = json.loads((project / "run" / "scores.json").read_text()), project / "run" / "report.html"
    assert path.stat().st_size < 10_000_000 and str(project) not in path.read_text()
    with chromium() as browser:
        for size in (WIDE, NARROW):
            with visit(browser, path, size) as page:
                headline = page.inner_text("h1")
                assert f"{scores['methods']['cmes']['accuracy']:.0%} of {scores['n']}" in headline
                assert "simulated" in headline and "95% interval" in headline
                assert page.locator("td", has_text=NAME).count() == 1
                assert page.locator(".strip").count() == scores["n"]
                assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
                assert not scrolls_sideways(page)
