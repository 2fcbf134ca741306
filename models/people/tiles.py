"""Runs the detector again on tiles of the source's pixels, where people are too small for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.boxes import iou
from models.people.interfaces import Detector
from models.records import Detections, Size

MAX_TILES = 3
TILE_SHARES = (0.25, 0.32, 0.4, 0.5)  # of the frame's width and height
# A person's height over the root of a picture's area: too small for the detector, and ample.
SMALL_SHARE, PERSON_SHARE = 0.09, 0.26
NEAREST = 5  # these people decide whether a frame needs tiles; benches are always small
MARGIN = 0.15  # around a person, in their heights
EDGE = 0.01  # of a tile: a box this near to its edge may be cut by it
SAME_IOU = 0.5


@dataclass(frozen=True)
class TiledDetector:
    """The whole picture first, and then tiles if its nearest people are small. It keeps no state."""

    detector: Detector

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[Detections]:
        found = self.detector(pictures)
        tiles = [
            _tiles(each.boxes_xyxy, (picture.shape[1], picture.shape[0]))
            for picture, each in zip(pictures, found, strict=True)
        ]
        return with_tiles(self.detector, pictures, found, tiles)


def _tiles(boxes_xyxy: np.ndarray, size: Size) -> list[np.ndarray]:
    """The smallest that hold everyone who is small, or else as many of them as can be."""
    heights = (boxes_xyxy[:, 3] - boxes_xyxy[:, 1]) / np.sqrt(size[0] * size[1])
    if not len(heights) or (usual := np.median(np.sort(heights)[-NEAREST:])) >= SMALL_SHARE:
        return []
    small = heights < 2 * SMALL_SHARE
    margins = MARGIN * (boxes_xyxy[:, 3:] - boxes_xyxy[:, 1:2]) * [-1, -1, 1, 1]
    wanted = (boxes_xyxy + margins).clip(0, size * 2)[small]
    for share in (share for share in TILE_SHARES if share >= usual / PERSON_SHARE):
        tiles, left = _cover(wanted, heights[small] ** 2, size, share)
        if left < 0.05:
            break
    return tiles


def _cover(
    boxes_xyxy: np.ndarray, weights: np.ndarray, size: Size, share: float
) -> tuple[list[np.ndarray], float]:
    """Tiles placed greedily, and the share of the weight that they leave out."""
    sides = np.maximum(np.multiply(size, share).round().astype(int), 1)
    corners = np.stack(np.meshgrid(boxes_xyxy[:, 0], boxes_xyxy[:, 1]), axis=-1).reshape(-1, 1, 2)
    holds = ((boxes_xyxy[:, :2] >= corners) & (boxes_xyxy[:, 2:] <= corners + sides)).all(axis=2)
    tiles: list[np.ndarray] = []
    left = weights / max(weights.sum(), 1e-12)
    while len(tiles) < MAX_TILES and (gains := holds @ left).max(initial=0) > 0.02:
        held = holds[gains.argmax()] & (left > 0)
        centre = (boxes_xyxy[held, :2].min(axis=0) + boxes_xyxy[held, 2:].max(axis=0)) / 2
        tiles.append(tile_around(centre, sides, size))
        left = left * ~held
    return tiles, float(left.sum())


def tile_around(centre_xy: np.ndarray, sides: np.ndarray, size: Size) -> np.ndarray:
    corner = (centre_xy - sides / 2).clip(0, size - sides).astype(int)
    return np.concatenate([corner, corner + sides])


def with_tiles(
    detector: Detector,
    pictures: Sequence[np.ndarray],
    found: Sequence[Detections],
    tiles_xyxy: Sequence[Sequence[np.ndarray]],
) -> list[Detections]:
    """What was found in each picture, with what its tiles show in place of what lay inside them."""
    crops = [
        picture[y1:y2, x1:x2]
        for picture, tiles in zip(pictures, tiles_xyxy, strict=True)
        for x1, y1, x2, y2 in tiles
    ]
    closer, results = iter(detector(crops) if crops else ()), []
    for picture, whole, tiles in zip(pictures, found, tiles_xyxy, strict=True):
        size, parts = (picture.shape[1], picture.shape[0]), [next(closer) for _ in tiles]
        people = [(each.boxes_xyxy, each.scores) for each in (whole, *parts)]
        balls = [(each.balls_xyxy, each.ball_scores) for each in (whole, *parts)]
        results.append(Detections(*_merged(people, tiles, size), *_merged(balls, tiles, size)))
    return results


def _merged(
    found: list[tuple[np.ndarray, np.ndarray]], tiles_xyxy: Sequence[np.ndarray], size: Size
) -> tuple[np.ndarray, np.ndarray]:
    """`found` has the boxes and scores of the whole picture, and then of each tile."""
    whole, whole_scores = found[0]
    boxes, scores = whole[:0], whole_scores[:0]
    outside = np.ones(len(whole), bool)
    for tile, (some, their_scores) in zip(tiles_xyxy, found[1:], strict=True):
        some = some + np.tile(tile[:2], 2).astype(np.float32)
        new = _inside(some, tile, size) & (iou(some, boxes) < SAME_IOU).all(axis=1)
        boxes, scores = np.vstack([boxes, some[new]]), np.append(scores, their_scores[new])
        outside &= ~_inside(whole, tile, size, 3 * EDGE)
    outside &= (iou(whole, boxes) < SAME_IOU).all(axis=1)
    return np.vstack([boxes, whole[outside]]), np.append(scores, whole_scores[outside])


def _inside(boxes_xyxy: np.ndarray, tile_xyxy: np.ndarray, size: Size, edge: float = EDGE) -> np.ndarray:
    clear = (boxes_xyxy - tile_xyxy) * [1, 1, -1, -1] > edge * np.tile(tile_xyxy[2:] - tile_xyxy[:2], 2)
    return (clear | (tile_xyxy == (0, 0, *size))).all(axis=1)
