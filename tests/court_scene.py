"""A head camera's view of a few players and a ball, from geometry, with a detector that knows it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from models.records import Detections, Frame, People, PosedFrame
from models.tracking.passes import find_passes
from models.tracking.tracks import track

SIZE = (480, 270)
RED, BLUE, GREEN, BALL = (200, 40, 40), (40, 40, 200), (40, 180, 40), (220, 110, 30)
# Metres to the right and ahead, and a shirt. The guard stands nearly in line with the mate.
MATE, GUARD, FAR = (1.0, 6.0, RED), (0.1, 3.0, BLUE), (-3.0, 7.0, GREEN)
HANDS = np.array([0, 0.5, 1.5])
RELEASE_S = 3.05


def chest(player):
    return np.array([player[0], player[1] - 0.4, 1.3])


def thrown(start, end, flight_s):
    def place(time_s):
        part = np.clip((time_s - RELEASE_S) / flight_s, 0, 1)
        return start + (end - start) * part + [0, 0, 9.81 / 2 * flight_s**2 * part * (1 - part)]

    return place


@dataclass
class Scene:
    ball_at: object = lambda time_s: HANDS
    players_at: object = lambda time_s: (FAR, MATE, GUARD)
    yaw_at: object = lambda time_s: 0.0
    focal_px: float = 240
    fisheye: bool = False
    lamp: bool = False
    duration_s: float = 5.5
    detected_s: list = field(default_factory=list)

    def box(self, x, y, low_m, high_m, half_width_m, time_s):
        yaw = self.yaw_at(time_s)
        right, ahead = x * np.cos(yaw) - y * np.sin(yaw), x * np.sin(yaw) + y * np.cos(yaw)
        if self.fisheye:
            range_m, bearing = np.hypot(right, ahead), np.arctan2(right, ahead)
            corners = np.arctan(
                np.array([-half_width_m, 1.72 - high_m, half_width_m, 1.72 - low_m]) / range_m
            )
            corners[::2] += bearing
        else:
            corners = np.array([right - half_width_m, 1.72 - high_m, right + half_width_m, 1.72 - low_m])
            corners /= max(ahead, 0.01)
        return (corners * self.focal_px + np.tile(SIZE, 2) / 2).clip(0, SIZE * 2).astype(np.float32)

    def player_box(self, player, time_s):
        return self.box(*player[:2], 0, 1.85, 0.25, time_s)

    def _seen(self, time_s):
        people = [(self.player_box(each, time_s), each[2]) for each in self.players_at(time_s)]
        x, y, z = self.ball_at(time_s)
        ball = self.box(x, y, z - 0.12, z + 0.12, 0.12, time_s)
        return [each for each in people if each[0][2] - each[0][0] > 4], [ball] * int(
            min(ball[2:] - ball[:2]) > 3
        )

    def frames(self):
        for time_s in np.arange(0, self.duration_s, 0.2).round(1).tolist():
            pixels, (people, balls) = np.full((*SIZE[::-1], 3), 128, np.uint8), self._seen(time_s)
            for box, shirt in people:
                x1, y1, x2, y2 = box.astype(int)
                pixels[y1:y2, x1:x2] = shirt
            for box in balls:
                centre, radius = (box[:2] + box[2:]) / 2, max(box[2:] - box[:2]) / 2
                cv2.circle(pixels, centre.astype(int).tolist(), round(radius), BALL, cv2.FILLED)
            yield Frame(time_s, pixels, (2 * SIZE[0], 2 * SIZE[1]))

    def posed(self, frames):
        found = []
        for frame in frames:
            self.detected_s.append(frame.time_s)
            people, balls = self._seen(frame.time_s)
            boxes = 2 * np.array([box for box, _ in people], np.float32).reshape(-1, 4)
            rows = [[*2 * box, 0.95] for box in balls] + [[750, 450, 780, 480, 0.95]] * self.lamp
            balls = np.array(rows, np.float32).reshape(-1, 5)
            found.append(PosedFrame(frame.time_s, People.of_boxes(boxes), frame.source_size, balls=balls))
        return found

    def zoom_detector(self, tiles):
        """It sees nothing in a tile."""
        return [Detections(*[np.zeros((0, 4), np.float32), np.zeros(0, np.float32)] * 2) for _ in tiles]

    def tracks(self, lead_s=None):
        self.detected_s.clear()
        return list(track(self.frames(), self, self.posed(list(self.frames())[::5]), lead_s))

    def passes(self):
        return find_passes(self.tracks())
