"""Small signatures of frames, by which the very same frame is known however it was scaled and saved."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

import cv2
import numpy as np

from models.records import Frame, Signatures, Spans

THUMBNAIL_SIZE, LAYOUT_SIZE, COLOUR_SIZE = (96, 54), (16, 9), (32, 18)
BLACK_LEVEL, USUAL_CONTRAST = 32, 50.0
NOISE_LEVELS, NOISE_SHARE = 2.0, 0.25  # what compression changes: in grey, and of the details nearby
MIN_MOTION = 40.0  # summed over the pixels; about one far player
PROBE_EVERY_S, PROBE_FRAMES, MAX_PROBE_S = 180.0, 32, 10.0

Decode = Callable[[Sequence[float]], Iterable[Frame]]  # the frames shown at these rising times


def people_spans(times_s: np.ndarray, shows_people: np.ndarray, duration_s: float) -> Spans:
    """Each sample stands for the time until the next."""
    edges_s = np.append(times_s, max(duration_s, times_s[-1]))
    changes = np.flatnonzero(np.diff(shows_people, prepend=False, append=False))
    return tuple(map(tuple, edges_s[changes].reshape(-1, 2).tolist()))


def sign(samples: Iterable[Frame], shows_people: np.ndarray, decode: Decode | None) -> Signatures:
    """A video's samples, and its probes. Pictures have no `decode`.

    A trim's samples can all fall between those of its original. A probe is every frame from one sample to the
    next, so it holds one of the original's. The first lies as early as it can: of two cuts that overlap, one
    starts inside the other.
    """
    rows = [(frame.time_s, *_small(frame)) for frame in samples]
    found = _signatures(rows, shows_people, is_video=decode is not None)
    if decode is None or not (probes_s := _probe_times_s(found)):
        return found
    sampled_s = set(found.time_s.tolist())
    rows += [
        (each.time_s, *_small(each)) for each in distinct(decode(probes_s)) if each.time_s not in sampled_s
    ]
    rows.sort(key=lambda row: row[0])
    sample_before = np.searchsorted(found.time_s, np.array([row[0] for row in rows]), side="right") - 1
    return _signatures(rows, shows_people[sample_before], is_video=True)


def distinct(frames: Iterable[Frame]) -> Iterable[Frame]:
    return (next(repeats) for _, repeats in groupby(frames, lambda frame: frame.time_s))


def _probe_times_s(samples: Signatures) -> list[float]:
    rows = np.flatnonzero(samples.distinctive[:-1])
    firsts = rows[np.unique(samples.time_s[rows] // PROBE_EVERY_S, return_index=True)[1]]
    starts_s = samples.time_s[firsts]
    ends_s = np.minimum(samples.time_s[firsts + 1], starts_s + MAX_PROBE_S)
    return np.linspace(starts_s, ends_s, PROBE_FRAMES, endpoint=False, axis=1).ravel().tolist()


def thumbnail(frame: Frame) -> np.ndarray:
    return _small(frame)[0]


def _without_bars(pixels: np.ndarray) -> np.ndarray:
    """An editor pads a picture of another shape with black, on two opposite sides."""
    lit = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) > BLACK_LEVEL
    top, left = (min(each.argmax(), np.flip(each).argmax()) for each in (lit.any(1), lit.any(0)))
    return pixels[top : len(pixels) - top, left : pixels.shape[1] - left]


def _shrunk(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


def _small(frame: Frame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    pixels = _without_bars(frame.pixels)
    grey = _shrunk(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), THUMBNAIL_SIZE)
    layout = _shrunk(grey.astype(np.float32), LAYOUT_SIZE).ravel()
    layout -= layout.mean()
    return grey, layout / (np.linalg.norm(layout) + 1e-6), _histogram(pixels)


def _histogram(pixels: np.ndarray) -> np.ndarray:
    """Each pixel is shared between the bins on either side of it, so that a slight tint changes little."""
    y, cr, cb = cv2.cvtColor(_shrunk(pixels, COLOUR_SIZE), cv2.COLOR_RGB2YCrCb).reshape(-1, 3).T / 255
    luma, red, blue = (
        np.maximum(0, 1 - np.abs(place.clip(0, bins - 1)[:, None] - np.arange(bins)))
        for place, bins in ((3 * y, 4), (13 * cr - 3.5, 7), (13 * cb - 3.5, 7))
    )
    counts = (luma[:, :, None] * red[:, None]).reshape(len(y), -1).T @ blue
    return np.sqrt(counts.ravel() / len(y))


def _signatures(rows: list[tuple], shows_people: np.ndarray, is_video: bool) -> Signatures:
    time_s, thumbnails, layouts, colours = map(np.array, zip(*rows, strict=True))
    found = Signatures(time_s, thumbnails, layouts.astype("f2"), colours.astype("f2"), shows_people.copy())
    for row in np.flatnonzero(shows_people):
        _, weights = _peculiar(details(thumbnails[row]), around(found, time_s[row], is_video))
        found.distinctive[row] = weights.sum() >= MIN_MOTION
    return found


def details(grey: np.ndarray) -> np.ndarray:
    """Edges and small shapes, without the broad light and shade that any view of one hall has."""
    pixels = grey.astype(np.float32)
    pixels *= USUAL_CONTRAST / max(pixels.std(), USUAL_CONTRAST / 2)
    return cv2.GaussianBlur(pixels, (3, 3), 0.6) - cv2.blur(pixels, (7, 7))


def around(signatures: Signatures, time_s: float, is_video: bool) -> list[np.ndarray]:
    """The details of the frames about a second before and after. Pictures may be any time apart."""
    times_s = signatures.time_s
    step_s = 0.5 if is_video else max(1, len(times_s) // 10)
    rows = (
        np.searchsorted(times_s, time_s - step_s, side="right") - 1,
        np.searchsorted(times_s, time_s + step_s),
    )
    return [details(signatures.thumbnails[row]) for row in rows if 0 <= row < len(times_s)]


def _peculiar(own: np.ndarray, others: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """How much of each detail is in this frame alone, and how much of that is more than compression does.

    On a fixed camera that leaves the players, and on a title card nothing.
    """
    motion = np.min([np.abs(own - other) for other in others] or [np.abs(own)], axis=0)
    return motion, np.maximum(motion - NOISE_LEVELS - NOISE_SHARE * cv2.blur(np.abs(own), (5, 5)), 0)


def mismatch(first: np.ndarray, second: np.ndarray, neighbours: list[np.ndarray]) -> float:
    """How two frames' details differ, as a share of how they differ from the frames around either.

    It is near 0 for the very same frame, and 1 or more for another play in the same place.
    """
    motion, weights = _peculiar((first + second) / 2, neighbours)
    if weights.sum() < MIN_MOTION / 2:
        return np.inf
    # Squared, so that a few players count even where the whole view is the same.
    return float(np.sqrt((weights * (first - second) ** 2).sum() / (weights * motion**2).sum()))
