"""What people wear, as colour histograms, and the kits into which that groups them."""

import cv2
import numpy as np

from models.records import CLOTHES_LENGTH

PATCH = (8, 24)  # columns and rows, over the middle of a standing body
MIDDLE = 0.56  # of a box's width
SHIRT, SHORTS, HEAD_AND_LEGS = PARTS = slice(4, 11), slice(11, 16), np.r_[1:4, 17:22]  # rows
BINS = 4  # to an axis of CIELAB
CHROMA = 28.0  # colours this strong fall into the outer bins
KIT = slice(2 * BINS**3)  # the shirt and the shorts
STANDING_ASPECT = 2.5
SAME_KIT, MAX_KITS, KIT_MEMORY = 0.85, 32, 300


def clothes(pixels: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    """(N, CLOTHES_LENGTH) unit vectors for the people of an RGB picture. Give all: some hide others."""
    if not len(boxes_xyxy):
        return np.zeros((0, CLOTHES_LENGTH), np.float32)
    x1, y1, x2, y2 = boxes_xyxy.astype(np.float32).T[:, :, None, None]
    cut_off = y2 > 0.985 * len(pixels)
    body_px = np.maximum(y2 - y1, STANDING_ASPECT * (x2 - x1) * cut_off)
    across, down = np.meshgrid(*((np.arange(count, dtype=np.float32) + 0.5) / count for count in PATCH))
    x, y = (x1 + x2) / 2 + MIDDLE * (across - 0.5) * (x2 - x1), y1 + down * body_px
    maps = (each.reshape(-1, PATCH[0]).astype(np.float32) - 0.5 for each in (x, y))
    samples = cv2.remap(pixels, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    lab = cv2.cvtColor(samples, cv2.COLOR_RGB2Lab).reshape(*x.shape, 3).astype(np.float32)
    levels = np.concatenate(
        [lab[..., :1] / 230, 0.5 + 0.55 * np.tanh((lab[..., 1:] - 128) / CHROMA)], axis=-1
    )
    # Soft bins, so that a change of light moves the histogram only a little.
    bins = np.maximum(1 - np.abs(levels.clip(0, 1)[..., None] * (BINS - 1) - np.arange(BINS)), 0)
    cells = bins[..., 0, :, None, None] * bins[..., 1, None, :, None] * bins[..., 2, None, None, :]
    weights = (1.1 - np.abs(2 * across - 1)) * np.where(_hidden(x, y, boxes_xyxy) | (y > y2), 0.1, 1)
    weighted = cells.reshape(*x.shape, -1) * weights[..., None]
    parts = np.stack([weighted[:, rows].sum(axis=(1, 2)) for rows in PARTS], axis=1)
    return (
        np.sqrt(parts / parts.sum(axis=2, keepdims=True) / len(PARTS))
        .reshape(-1, CLOTHES_LENGTH)
        .astype(np.float32)
    )


def shirts(boxes_xyxy: np.ndarray) -> np.ndarray:
    """(N, 4) the parts of these people's boxes that give their shirts' colours."""
    shares = [(1 - MIDDLE) / 2, SHIRT.start / PATCH[1], (1 + MIDDLE) / 2, SHIRT.stop / PATCH[1]]
    return np.tile(boxes_xyxy[:, :2], 2) + np.tile(boxes_xyxy[:, 2:] - boxes_xyxy[:, :2], 2) * shares


def _hidden(x: np.ndarray, y: np.ndarray, boxes_xyxy: np.ndarray) -> np.ndarray:
    """Which of each person's samples lie on the trunk of someone whose feet are lower, and so nearer."""
    x1, y1, x2, y2 = boxes_xyxy.T[:, :, None, None, None]
    nearer = (boxes_xyxy[:, None, 3] > boxes_xyxy[:, 3])[..., None, None]
    return (nearer & (np.abs(x - (x1 + x2) / 2) < 0.35 * (x2 - x1)) & (y > y1) & (y < y2)).any(axis=0)


def likeness(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(A, B): 1 for the same colours, and 0 for none in common. Sums and means of vectors will do too."""
    return unit(some) @ unit(others).T


def kit_likeness(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The same for shirt and shorts alone, which team-mates share."""
    return likeness(some[:, KIT], others[:, KIT])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


class Kits:
    """Clusters clothes as they come. The number of kits is not known: there may be two, or one each."""

    def __init__(self) -> None:
        self._sums = np.zeros((0, CLOTHES_LENGTH))
        self._numbers = np.zeros(0, int)
        self._count = 0

    def __call__(self, worn: np.ndarray) -> np.ndarray:
        """(N,) the kit of each person in the next frame."""
        self._sums *= 1 - 1 / KIT_MEMORY
        for vector in worn:
            alike = kit_likeness(vector[None], self._sums)[0]
            if alike.max(initial=0) < SAME_KIT:
                self._sums, self._numbers = (
                    np.vstack([self._sums, vector]),
                    np.append(self._numbers, self._count),
                )
                self._count += 1
            else:
                self._sums[alike.argmax()] += vector
        self._merge()
        return (
            self._numbers[kit_likeness(worn, self._sums).argmax(axis=1)] if len(worn) else self._numbers[:0]
        )

    def _merge(self) -> None:
        """Kits that have drifted together become the commonest of them, and the rarest are forgotten."""
        order = np.argsort(-np.linalg.norm(self._sums, axis=1), kind="stable")[:MAX_KITS]
        sums, kept = self._sums[order], np.ones(len(order), bool)
        alike = kit_likeness(sums, sums) >= SAME_KIT
        for row in range(len(order)):
            if (earlier := np.flatnonzero(alike[row, :row] & kept[:row])).size:
                sums[earlier[0]] += sums[row]
                kept[row] = False
        self._sums, self._numbers = sums[kept], self._numbers[order][kept]
