"""Draws tracks and passes on frames of any size."""

import numpy as np

from models.drawing import paint
from models.records import Pass, Size, TrackedFrame

KIT_COLOURS = (paint.GREEN, paint.BLUE, (255, 110, 200), (250, 225, 70), (90, 230, 230), (190, 150, 255))


def draw_tracks(pixels: np.ndarray, frame: TrackedFrame) -> None:
    """Each person's track and kit, in the kit's colour, and the ball in play."""
    scale = _scale(pixels, frame.source_size)
    for box, track, kit in zip(frame.boxes_xyxy * scale, frame.track, frame.kit, strict=True):
        paint.draw_box(pixels, box, KIT_COLOURS[kit % len(KIT_COLOURS)], 1, f"{track}/{kit}")
    if not np.isnan(frame.ball_xyxy).any():
        paint.draw_box(pixels, frame.ball_xyxy * scale + [-3, -3, 3, 3], paint.ORANGE)
    _caption(pixels, f"{frame.time_s:.2f} s")


def draw_pass(pixels: np.ndarray, found: Pass, time_s: float, source_size: Size) -> None:
    """On the frame at that time. Where that is one of the pass's own, the catcher is orange."""
    if time_s in found.times_s:
        catcher, *others = found.players_xyxy[found.times_s.index(time_s)] * _scale(pixels, source_size)
        for box in others:
            paint.draw_box(pixels, box, paint.WHITE, 1)
        paint.draw_box(pixels, catcher, paint.ORANGE)
    _caption(pixels, f"pass at {found.release_s:.2f} s, shown at {time_s:.2f} s")


def _scale(pixels: np.ndarray, source_size: Size) -> np.ndarray:
    return np.tile(np.divide(pixels.shape[1::-1], source_size), 2)


def _caption(pixels: np.ndarray, text: str) -> None:
    paint.draw_text(pixels, text, (0, len(pixels)), paint.WHITE, 0.45)
