"""Which of the things that look like a ball is the one in play."""

from collections import deque

import numpy as np

from models.records import Size
from models.tracking.lens import BALL_M, Lens

MAX_BALLS = 5
SEEN = 0.3  # a score that is more than noise
NEAR_M = 3.6  # every pass shows a ball this near
DRIBBLE_M = 1.9  # a ball that gets no further has not left the wearer
HISTORY = 8  # frames
MAX_STEP_M = 2.0  # from one frame to the next, sideways
SHORTS = 0.42  # of a player's height from the top: nobody holds a ball still below it


def nearest_m(balls: np.ndarray, size: Size) -> float:
    """How far off the nearest likely ball is, through a usual lens. Infinite where there is none."""
    places_m = Lens().balls_m(balls[balls[:, 4] > SEEN, :4], size)
    return float(np.linalg.norm(places_m, axis=1).min(initial=np.inf))


class BallTracker:
    """Give it the frames in order."""

    def __init__(self) -> None:
        # For each of the last frames, its balls' directions, and their places on each tracked person.
        self._history: deque[tuple[np.ndarray, dict[int, np.ndarray]]] = deque(maxlen=HISTORY)
        self._played, self._belief = np.zeros(3), 0.0

    def follow(
        self,
        balls: np.ndarray,
        people: dict[int, np.ndarray],
        rotation: np.ndarray | None,
        lens: Lens,
        size: Size,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest balls with new scores, and the box of the one in play, or NaN."""
        if rotation is None:
            self._history.clear()
            self._belief = 0.0
        else:
            self._played = rotation @ self._played
            for directions, _ in self._history:
                directions[:] = directions @ rotation.T
        balls_xyxy, scores = balls[:, :4], balls[:, 4]
        places_m = lens.balls_m(balls_xyxy, size)
        distances_m = np.linalg.norm(places_m, axis=1)
        directions, centres = places_m / distances_m[:, None], (balls_xyxy[:, :2] + balls_xyxy[:, 2:]) / 2
        on_people = {
            track: (centres - box[:2]) / np.maximum(box[2:] - box[:2], 1) for track, box in people.items()
        }
        scores = scores * (1 - self._stillness(directions, distances_m, on_people)) ** 2
        self._history.append((directions.copy(), on_people))
        steps_m = np.linalg.norm(directions - self._played, axis=1) * distances_m
        beliefs = scores * (1 + 2 * self._belief * np.exp(-((steps_m / MAX_STEP_M) ** 2)))
        self._belief /= 2
        in_play = np.full(4, np.nan, np.float32)
        if beliefs.max(initial=0) > SEEN:
            best = beliefs.argmax()
            in_play, self._played, self._belief = balls_xyxy[best], directions[best], min(beliefs[best], 1)
        rows = np.argsort(-scores, kind="stable")[:MAX_BALLS]
        return np.column_stack([balls_xyxy, scores])[rows].astype(np.float32), in_play

    def _stillness(
        self, directions: np.ndarray, distances_m: np.ndarray, on_people: dict[int, np.ndarray]
    ) -> np.ndarray:
        """From 0 to 1: how often each ball was in the same place before, in the hall or on someone's legs."""
        lying, worn = np.zeros((2, len(directions)))
        held = distances_m < NEAR_M / 2
        for x, y in (places.T for places in on_people.values()):
            held |= (np.abs(x - 0.5) < 0.7) & (y > -0.15) & (y < SHORTS + 0.15)
        for earlier, on_earlier in self._history:
            moved_m = np.linalg.norm(directions[:, None] - earlier, axis=2) * distances_m[:, None]
            lying += (moved_m < 0.6 * BALL_M).any(axis=1) & ~held
            same = np.zeros(len(directions), bool)
            for track in on_people.keys() & on_earlier.keys():
                now = on_people[track]
                on_legs = (np.abs(now[:, 0] - 0.5) < 0.35) & (now[:, 1] > SHORTS) & (now[:, 1] < 1)
                same |= on_legs & (np.abs(now[:, None] - on_earlier[track]) < [0.15, 0.05]).all(axis=2).any(
                    axis=1
                )
            worn += same
        return np.interp(np.maximum(lying, worn), [1, HISTORY - 2], [0, 1]) * (distances_m > NEAR_M / 2)
