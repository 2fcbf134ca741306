"""Quickly drawn plays in one hall, from a head camera or a fixed one."""

import cv2
import numpy as np

from storage.video.encoding import write_video

WIDTH, HEIGHT, PLAYER = 256, 144, (10, 28)
HALL = cv2.resize(np.random.default_rng(0).integers(60, 220, (12, 90, 3), np.uint8), (4 * WIDTH, HEIGHT))


def scene(play, time_s, head_camera=True):
    """The picture, and its players' boxes."""
    random = np.random.default_rng(play)
    speed, phase = random.uniform(0.4, 0.8), random.uniform(0, 6)
    left = round(1.5 * WIDTH * (1 + np.sin(speed * time_s + phase))) if head_camera else 0
    pixels = HALL[:, left : left + WIDTH].copy()
    sway = np.sin(random.uniform(0.5, 1.2, (6, 2)) * time_s + random.uniform(0, 6, (6, 2)))
    corners = ((sway + 1) / 2 * np.subtract((WIDTH, HEIGHT), PLAYER)).astype(int)
    boxes = np.hstack([corners, corners + PLAYER])
    for index, (x1, y1, x2, y2) in enumerate(boxes):
        pixels[y1:y2, x1:x2] = (250, 250, 250) if index % 2 else (90, 0, 0)
    return pixels, boxes


def film(path, play, seconds=8, head_camera=True, fps=20):
    path.parent.mkdir(parents=True, exist_ok=True)
    times_s = np.arange(seconds * fps) / fps
    write_video(path, ((time_s, scene(play, time_s, head_camera)[0]) for time_s in times_s), fps)
    return path
