"""Repairs time stamps that restart, as in files joined end to end, or that damage has thrown about."""

from itertools import pairwise

import numpy as np

MAX_REORDERED = 32  # H.264 and HEVC show a frame within 16 places of where they store it; fields double that
MAX_PAUSE_S = 3600


def repaired(
    stamps: np.ndarray, is_key: np.ndarray, tick_s: float
) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """For packets in the file's order: their stamps, which of them are trusted, and where the clock restarts.

    Frames between two restarts keep their distances, so a label after a damaged stretch keeps its frame.
    """
    trusted = np.ones(len(stamps), bool)
    if _is_healthy(stamps, is_key, tick_s):
        return stamps, trusted, []
    rises = np.diff(stamps)
    step = max(int(np.median([np.median(np.diff(np.sort(each))) for each in _windows(stamps)])), 1)
    breaks = (np.abs(rises) > MAX_REORDERED // 2 * step) | ((rises < 0) & is_key[1:])
    parts = [slice(*each) for each in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(stamps)])]
    stamps, restarts = stamps.copy(), []
    last, shift = parts[0], 0
    end = stamps[last].max()
    for part, following in zip(parts[1:], [*parts[2:], None], strict=True):
        # A stray stretch: the one after it goes on as if it had not been there.
        if following:
            expected = end + (following.start - last.stop) * step
            is_resumed = abs(stamps[following.start] + shift - expected) <= MAX_REORDERED // 2 * step
            is_stray = abs(stamps[part.start] + shift - end) > MAX_REORDERED // 2 * step
            if is_resumed and is_stray:
                trusted[part], stamps[part] = False, stamps[parts[0]].min() - step
                continue
        first = stamps[part].min() + shift
        # A short step back repeats some frames, unless it goes back to where the last part began.
        went_back = end - first > MAX_REORDERED // 2 * step or (
            is_key[part.start] and first <= stamps[last].min() + step
        )
        if went_back or (first - end) * tick_s > MAX_PAUSE_S:
            shift += end + step - first
            restarts.append(part.start)
        stamps[part] += shift
        last, end = part, max(end, stamps[part].max())
    return stamps, trusted, restarts


def _is_healthy(stamps: np.ndarray, is_key: np.ndarray, tick_s: float) -> bool:
    order = np.argsort(stamps, kind="stable")
    return bool(
        np.abs(order - np.arange(len(stamps))).max() <= MAX_REORDERED
        and not (stamps < np.maximum.accumulate(stamps))[is_key].any()
        and np.diff(stamps[order]).max(initial=0) * tick_s <= MAX_PAUSE_S
    )


def _windows(stamps: np.ndarray) -> list[np.ndarray]:
    """Short ones, since parts that overlap in time would halve the gaps between sorted stamps."""
    return np.array_split(stamps, max(len(stamps) // 6, 1))
