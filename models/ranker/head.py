"""Where the wearer has been looking."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from models.records import Frame, HeadMotion
from models.tracking.camera import Camera
from models.tracking.lens import Lens

HISTORY_S = 2.0
MAX_STEP_S = 0.55


class HeadRecorder:
    """Notes the head's turns in all frames that pass through it.

    The tracks have turns too, but only where a pass follows, which would give the future away.
    """

    def __init__(self) -> None:
        self._camera = Camera()
        self._rows: list[list[float]] = []

    def watching(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            rotation = self._camera.rotation(frame, np.zeros((0, 4)))
            turn_rad = [np.nan] * 3 if rotation is None else Rotation.from_matrix(rotation.T).as_rotvec()
            self._rows.append([frame.time_s, *turn_rad, self._camera.lens.focal, self._camera.lens.bend])
            yield frame

    def motion(self) -> HeadMotion:
        table = np.reshape(self._rows, (-1, 6))
        return HeadMotion(table[:, 0], table[:, 1:4].astype(np.float32), table[:, 4:].astype(np.float32))


def lens_at(motion: HeadMotion, time_s: float) -> Lens:
    last = np.searchsorted(motion.times_s, time_s, side="right") - 1
    return Lens(*motion.lens[last].tolist()) if last >= 0 else Lens()


def past_directions(directions: np.ndarray, motion: HeadMotion, time_s: float) -> np.ndarray:
    """(steps, N, 3): where these directions lay in the view, now and then at each frame back to a cut."""
    first, last = np.searchsorted(motion.times_s, [time_s - HISTORY_S, time_s], side="right")
    past, later_s = [directions], time_s
    for row in reversed(range(max(first, 1), last)):
        gap_s = max(later_s - motion.times_s[row], motion.times_s[row] - motion.times_s[row - 1])
        if gap_s > MAX_STEP_S or np.isnan(motion.turns_rad[row, 0]):
            break
        past.append(Rotation.from_rotvec(motion.turns_rad[row]).apply(past[-1]))
        later_s = motion.times_s[row]
    return np.array(past)
