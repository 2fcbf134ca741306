"""What differs between browsers: storage for local files, and the videos that they play."""

import numpy as np
from browser import launch_options, visit
from footage import ffmpeg
from labelling import BOX, SIZE, drag, film_blocks, listed, mark_at, write_label_page

from pipeline.cli import main


def test_labels_outlast_the_browser(browser, tmp_path):
    path = write_label_page(film_blocks(tmp_path / "a.mp4", 6, 5), tmp_path / "out")
    kind, found = browser.browser_type, []
    for release_s in (3, 5):
        with kind.launch_persistent_context(tmp_path / "profile", **launch_options(kind.name)) as context:
            page = context.new_page()
            page.goto(path.as_uri())
            found.append(listed(page))
            mark_at(page, release_s)
            drag(page, BOX, SIZE)
    assert found == [[], ["0:01.00"]]


def test_the_overlay_plays_to_its_end(browser, finished_run, tmp_path):
    ffmpeg("-i", finished_run.parent / "videos/a.mp4", "-t", "1", tmp_path / "clip.mp4")
    main(
        [
            "predict",
            str(finished_run),
            str(tmp_path / "clip.mp4"),
            "--fps",
            "1",
            "--out",
            str(tmp_path / "out"),
        ]
    )
    (tmp_path / "watch.html").write_text(
        '<!doctype html><meta charset="utf-8"><video id="video" muted src="out/clip.overlay.mp4"></video>'
    )
    with visit(browser, tmp_path / "watch.html") as page:
        page.evaluate("() => video.play()")
        page.wait_for_function("() => video.ended")
        duration_s, width = page.evaluate("[video.currentTime, video.videoWidth]")
    assert np.isclose(duration_s, 1, atol=0.1) and width > 0
