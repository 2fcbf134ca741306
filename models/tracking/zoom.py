"""A second pass of the detector for the ball. Once thrown it is a few pixels wide, and easily lost."""

import numpy as np

from models.people.interfaces import Detector
from models.people.nms import joined_balls
from models.people.tiles import tile_around, with_tiles
from models.records import Detections, Frame
from models.tracking.ball import NEAR_M, nearest_m

LIKELY, PLAIN = 0.4, 0.85  # a ball's score
LOST_S = 1.25
NEAR_TILE, FAR_TILE = 0.5, 0.35  # of the frame's width and height
CHEST_SHARE = 0.25  # of a player's box, from its top


class Zoom:
    """For where the ball's colour is no help. Give it one video's frames in order."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._seen_s, self._ball = -np.inf, np.zeros((1, 5))

    def __call__(self, frame: Frame, people_xyxy: np.ndarray, balls: np.ndarray) -> np.ndarray:
        """The frame's balls. Inside the tile only what that shows counts, which drops false ones."""
        if frame.time_s - self._seen_s <= LOST_S and len(people_xyxy) and not (balls[:, 4] > PLAIN).any():
            found = Detections(balls[:0, :4], balls[:0, 4], balls[:, :4], balls[:, 4])
            (closer,) = with_tiles(
                self._detector, [frame.pixels], [found], [[self._tile(frame, people_xyxy)]]
            )
            balls = joined_balls(closer.balls_xyxy, closer.ball_scores, frame.size)
        if (balls[:, 4] > LIKELY).any():
            self._seen_s, self._ball = frame.time_s, balls[:1]
        return balls

    def _tile(self, frame: Frame, people_xyxy: np.ndarray) -> np.ndarray:
        """Around the ball's last place, or where it would be caught if it was with the wearer."""
        centre, share = self._ball[0, :4].reshape(2, 2).mean(axis=0), FAR_TILE
        if nearest_m(self._ball, frame.size) < NEAR_M / 2:
            centre[1], share = np.median(people_xyxy[:, 1::2] @ [1 - CHEST_SHARE, CHEST_SHARE]), NEAR_TILE
        return tile_around(centre, np.multiply(frame.size, share).round().astype(int), frame.size)
