"""What differs between browsers: storage for local files, and the videos that they play."""

import numpy as np
import pytest
from browser import launch_options, visit
from labelling import BOX, SIZE, blocks, drag, film_blocks, listed, mark_at, write_label_page

from models.drawing.overlay import Overlay
from models.records import People, PosedFrame, Prediction
from storage.video.encoding import write_video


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


def test_an_overlay_plays_to_its_end(browser, tmp_path):
    frame = PosedFrame(0, People.of_boxes(np.array([BOX], np.float32)), SIZE)
    prediction, overlay = Prediction(frame, np.eye(12, 16), np.ones(1), 0), Overlay()
    painted = ((step / 10, overlay.draw(step / 10, blocks(step), prediction)) for step in range(10))
    write_video(tmp_path / "overlay.mp4", painted, 10, preset="ultrafast")  # as predict does
    (tmp_path / "watch.html").write_text('<meta charset="utf-8"><video id="video" muted src="overlay.mp4">')
    with visit(browser, tmp_path / "watch.html") as page:
        page.evaluate("() => video.play()")
        page.wait_for_function("() => video.ended")
        assert page.evaluate("[video.currentTime, video.videoWidth]") == pytest.approx([1, SIZE[0]], abs=0.11)
