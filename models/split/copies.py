"""Finds the sources that have a frame in common: remuxes, re-encodes, trims and stills.

Each frame's nearest neighbour in other footage is a candidate. Only the very same frame is proof, so where
that falls between two samples, the likeliest few seconds are decoded to look for it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from models.records import END_S, Signatures
from models.split.signatures import Decode, around, details, distinct, mismatch, thumbnail

SAME, ALIKE, NEAR = 0.2, 0.6, 0.8  # limits of `mismatch`
RECHECKS, SLACK_S = 3, 0.1
CANDIDATES, FRAMES_A_CANDIDATE = 20, 10  # a source has this many, and one more for every so many frames
DECODES, FRAMES_A_DECODE = 3, 200  # likewise, the seconds that may be decoded for it in vain
SEARCH_FPS, MAX_SEARCH_S = 120, 5.0
LEAF_FRAMES, TREES, BLOCK_FRAMES = 16_384, 3, 512


@dataclass(frozen=True, eq=False)
class Footage:
    signatures: Signatures
    decode: Decode | None  # pictures have nothing between them

    def around(self, time_s: float) -> list[np.ndarray]:
        return around(self.signatures, time_s, is_video=self.decode is not None)

    def beside(self, row: int) -> tuple[float, float]:
        """The times of the signed frames before and after it, or at most MAX_SEARCH_S away."""
        times_s, time_s = self.signatures.time_s, self.signatures.time_s[row]
        before_s = max(times_s[max(row - 1, 0)], time_s - MAX_SEARCH_S)
        return before_s, times_s[row + 1 : row + 2].min(initial=time_s + MAX_SEARCH_S)

    def thumbnails_between(self, start_s: float, end_s: float) -> Iterator[tuple[float, np.ndarray]]:
        """Of every frame, each with its time."""
        frames = (
            self.decode(np.arange(max(start_s, 0), end_s, 1 / SEARCH_FPS).tolist()) if self.decode else ()
        )
        return ((frame.time_s, thumbnail(frame)) for frame in distinct(frames))


def find_copies(footage: Mapping[str, Footage]) -> list[tuple[str, str]]:
    """Enough pairs to link every source to all that share frames with it."""
    names, sources = list(footage), list(footage.values())
    if len(sources) < 2:
        return []
    searches = [
        _Search(sources, [each.signatures.layouts for each in sources]),
        _Search(sources, [each.signatures.colours for each in sources]),
    ]
    sets = np.arange(len(names))  # equal for the sources that are linked
    pairs: list[tuple[str, str]] = []
    known = -1
    # A frame's nearest neighbour hides the next, so the search goes on with the linked sources as one.
    while known < len(pairs) < len(names) - 1:
        known = len(pairs)
        for search in searches:
            for own, row, other, other_row in search.candidates(sets):
                if sets[other] != sets[own] and search.confirms(own, row, other, other_row):
                    pairs.append((names[min(own, other)], names[max(own, other)]))
                    sets[sets == sets[other]] = sets[own]
                    search.decodes_left[own] += 2 * DECODES  # what copies one video may copy more
    return pairs


class _Search:
    """Proposes and checks candidates by one kind of vector, and rations the decoding."""

    def __init__(self, sources: list[Footage], vectors: list[np.ndarray]) -> None:
        counts = [len(each) for each in vectors]
        self.sources, self.vectors = sources, np.concatenate(vectors)
        self.owners, self.starts = np.repeat(np.arange(len(counts)), counts), np.cumsum([0, *counts])
        self.is_picture = np.array([each.decode is None for each in sources])[self.owners]
        self.to_video = np.full(len(self.vectors), np.inf)  # each picture's least distance so far
        self.decodes_left = [DECODES + count // FRAMES_A_DECODE for count in counts]
        self.guessed: set[int] = set()
        self.proposed: set[tuple[int, int]] = set()

    def candidates(self, sets: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
        """Each source's likeliest rows, with the other source and its row. None comes twice."""
        nearest, distances = nearest_in_other_set(self.vectors, sets[self.owners])
        # A picture that was nearer to a video which is now in its own set is probably from that one.
        stills = self.is_picture & ~self.is_picture[nearest]
        self.to_video[stills] = np.minimum(self.to_video, distances)[stills]
        distances[stills & (distances > self.to_video + 1e-5)] = np.inf
        for own, source in enumerate(self.sources):
            rows = self.starts[own] + np.flatnonzero(source.signatures.distinctive)
            rows = rows[np.argsort(distances[rows], kind="stable")]
            for row in rows[: CANDIDATES + len(rows) // FRAMES_A_CANDIDATE]:
                found, other = nearest[row], self.owners[nearest[row]]
                if np.isfinite(distances[row]) and (row, found) not in self.proposed:
                    self.proposed.add((row, found))
                    yield own, row - self.starts[own], other, found - self.starts[other]

    def confirms(self, own: int, row: int, other: int, other_row: int) -> bool:
        source, target = self.sources[own], self.sources[other]
        times_s = target.signatures.time_s
        best = _closest(source, row, target, [(times_s[other_row], target.signatures.thumbnails[other_row])])
        if best[0] < SAME or not (target.decode and self.decodes_left[own]):
            return best[0] < SAME
        if best[0] < NEAR or not source.decode:  # a picture may be far from any sample
            start_s, end_s = target.beside(other_row)
        elif own not in self.guessed and np.ptp(source.beside(row)) < 1:
            # A probe comes within a frame of its copy's sample, but in a fast turn that frame is not near.
            self.guessed.add(own)
            start_s, end_s = times_s[other_row] - SLACK_S, times_s[other_row] + SLACK_S
        else:
            return False
        best = min(best, _closest(source, row, target, target.thumbnails_between(start_s, end_s)))
        if best[0] < SAME or (
            best[0] < ALIKE and source.decode and _stays_alike(source, row, target, best[1])
        ):
            return True
        self.decodes_left[own] -= 1
        return False


def _closest(
    source: Footage, row: int, target: Footage, thumbnails: Iterable[tuple[float, np.ndarray]]
) -> tuple[float, float]:
    """The least mismatch between a frame and these of the target, and that one's time."""
    wanted, neighbours = (
        details(source.signatures.thumbnails[row]),
        source.around(source.signatures.time_s[row]),
    )
    best = (np.inf, END_S)
    for time_s, grey in thumbnails:
        best = min(best, (mismatch(wanted, details(grey), neighbours + target.around(time_s)), time_s))
        if best[0] < SAME:
            break
    return best


def _stays_alike(source: Footage, row: int, target: Footage, target_s: float) -> bool:
    """A graded or blurred copy is only alike. So is a view by chance, but not again a second or two away."""
    from_row_s = source.signatures.time_s - source.signatures.time_s[row]
    expected_s, apart_s = target_s + from_row_s, np.abs(from_row_s)
    in_target = (expected_s >= 0) & (expected_s <= target.signatures.time_s[-1])
    rows = np.flatnonzero(source.signatures.distinctive & in_target & (apart_s >= 1))
    # One from each of the nearest seconds, on either side.
    rows = rows[np.unique(np.round(from_row_s[rows]), return_index=True)[1]]
    for each in rows[np.argsort(apart_s[rows])[:RECHECKS]]:
        frames = target.thumbnails_between(expected_s[each] - SLACK_S, expected_s[each] + SLACK_S)
        if _closest(source, each, target, frames)[0] < ALIKE:
            return True
    return False


def nearest_in_other_set(vectors: np.ndarray, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each vector, its nearest in another set and the squared distance: infinite if none is found.

    Exact up to LEAF_FRAMES. Beyond that, random projection trees keep the cost near linear.
    """
    nearest, distances = np.zeros(len(sets), int), np.full(len(sets), np.inf, np.float32)
    random = np.random.default_rng(0)
    for _ in range(1 if len(sets) <= LEAF_FRAMES else TREES):
        for leaf in _leaves(vectors, np.arange(len(sets)), random):
            points, leaf_sets = vectors[leaf].astype(np.float32), sets[leaf]
            squares = (points**2).sum(1)
            for start in range(0, len(leaf), BLOCK_FRAMES):
                block = slice(start, start + BLOCK_FRAMES)
                apart = squares - 2 * points[block] @ points.T
                apart[leaf_sets[block, None] == leaf_sets] = np.inf
                best, least = apart.argmin(1), apart.min(1) + squares[block]
                nearer = least < distances[leaf[block]]
                nearest[leaf[block][nearer]], distances[leaf[block][nearer]] = (
                    leaf[best[nearer]],
                    least[nearer],
                )
    return nearest, distances


def _leaves(vectors: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    if len(rows) <= LEAF_FRAMES:
        yield rows
        return
    first, second = vectors[random.choice(rows, 2, replace=False)].astype(np.float32)
    for half in np.array_split(rows[np.argsort(vectors[rows] @ (first - second))], 2):
        yield from _leaves(vectors, half, random)
