"""Footage whose frames can be told apart, and a user's moves on the labelling page."""

import csv
import io

import numpy as np
from browser import download
from PIL import Image

from pipeline.cli import main
from storage.pages.label import page as label_page
from storage.video.encoding import write_video
from storage.video.sources import find_sources

BLOCKS = (8, 6)
SIZE, BOX = (320, 240), (40, 50, 120, 200)


def blocks(seed, size=SIZE):
    """Grey blocks, unlike those of any other seed and unlike themselves when turned."""
    levels = np.random.default_rng(seed).integers(0, 256, BLOCKS[::-1], np.uint8)
    return np.array(Image.fromarray(levels).resize(size, Image.Resampling.NEAREST).convert("RGB"))


def film_blocks(path, duration_s=4, fps=30):
    write_video(path, ((index / fps, blocks(index)) for index in range(duration_s * fps)), fps)
    return path


def write_label_page(path, out, *flags):
    main(["label", str(path), "--out", str(out), *map(str, flags)])
    return out / "label.html"


def write_hinted_page(videos, out, labels=None, lead_s=2, **hints):
    """As from a work folder, with made-up findings in every source."""
    out.mkdir(exist_ok=True)
    sources = find_sources(videos)
    reels = [label_page.reel(source, label_page.Hints(**hints), out) for source in sources]
    rows = label_page.starting_rows(labels, sources) if labels else []
    label_page.write_label_page(out, videos, reels, labels, rows, lead_s)
    return out / "label.html"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("#stage[aria-busy=false]")


def choose(page, name):
    page.select_option("#reel", label=name)
    press(page)


def mark_at(page, time_s):
    page.locator("#seek").evaluate("(seek, time_s) => { seek.value = time_s; seek.oninput() }", time_s)
    press(page, "Enter")


def listed(page):
    """Each row's time, or its picture's name."""
    return page.locator("#labels .open > :last-child").all_inner_texts()


def on_screen(page, xy, size):
    stage = page.locator("#stage").bounding_box()
    across, down = np.divide(xy, size).tolist()
    return stage["x"] + across * stage["width"], stage["y"] + down * stage["height"]


def click(page, xy, size):
    page.mouse.click(*on_screen(page, xy, size))


def drag(page, box_xyxy, size):
    page.mouse.move(*on_screen(page, box_xyxy[:2], size))
    page.mouse.down()
    page.mouse.move(*on_screen(page, box_xyxy[2:], size))
    page.mouse.up()


def shown(page):
    page.mouse.move(0, 0)
    shot = page.screenshot(clip=page.locator("#stage").bounding_box(), type="jpeg")
    return np.array(Image.open(io.BytesIO(shot)))


def look_alike(a, b):
    small = [
        np.array(Image.fromarray(each).convert("L").resize((24, 24), Image.Resampling.BOX)) for each in (a, b)
    ]
    same_shape = abs(a.shape[0] / a.shape[1] * b.shape[1] / b.shape[0] - 1) < 0.01
    return same_shape and np.corrcoef(small[0].ravel(), small[1].ravel())[0, 1] > 0.97


def saved_rows(page, path):
    download(page, "#save", path)
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
