"""A few numbers for each player of a frame. None depends on a later frame."""

from dataclasses import dataclass, field

import numpy as np

from models.evaluation.scoring import player_scores
from models.ranker.head import lens_at, past_directions
from models.ranker.play import Play
from models.ranker.teams import Teams
from models.records import HeadMotion, PosedFrame
from models.tracking.clothes import clothes
from models.tracking.lens import polar

# For each feature, whether more of it can only make a pass likelier.
FEATURES = {
    "student": True,
    "centre": True,
    "aside": False,
    "low": False,
    "distance": False,
    "odd_distance": False,
    "facing": True,
    "dwell": True,
    "turning_to": True,
    "open": True,
    "kit": True,
    "clothes": True,
}
GLANCE_RAD, DWELL_RAD = 0.2, 0.3
USUAL_M, OPEN_M = 5.5, 4.0


@dataclass(frozen=True)
class History:
    """What a video has shown. Each part answers for a time, from what was known by then."""

    play: Play = field(default_factory=Play)
    head: HeadMotion = field(default_factory=HeadMotion)
    teams: Teams = field(default_factory=Teams)


def features(frame: PosedFrame, pixels: np.ndarray, heat: np.ndarray, history: History) -> np.ndarray:
    """(N, FEATURES). `heat` is the student's map of these pixels."""
    if not len(frame.people):
        return np.zeros((0, len(FEATURES)))
    # Outside play, which frames were looked at depends on what comes later.
    head = history.head if history.play.at(frame.time_s) else HeadMotion()
    heads_m = lens_at(head, frame.time_s).heads_m(frame.people.boxes_xyxy, frame.source_size)
    right_rad, down_rad, log_m = polar(heads_m).T
    past_rad = polar(past_directions(heads_m, head, frame.time_s))[..., 0]
    next_rad = right_rad + (right_rad - past_rad[min(1, len(past_rad) - 1)]) / 2
    apart_m = np.linalg.norm(heads_m[:, None, ::2] - heads_m[:, ::2], axis=2) + OPEN_M * np.eye(len(heads_m))
    scores = np.maximum(player_scores(heat, frame), 1e-12)
    boxes = frame.people.resized(frame.source_size, (pixels.shape[1], pixels.shape[0])).boxes_xyxy
    kit, worn = history.teams.evidence(frame.time_s, clothes(pixels, boxes)).T
    columns = {
        "student": np.log(scores / scores.sum()),
        "centre": _near(right_rad, GLANCE_RAD),
        "aside": np.abs(right_rad),
        "low": (down_rad - np.median(down_rad)).clip(0, 0.2),  # as of someone who sits
        "distance": log_m - np.log(USUAL_M),
        "odd_distance": (log_m - np.log(USUAL_M)) ** 2,
        "facing": frame.people.facing,
        "dwell": _near(past_rad, DWELL_RAD).mean(axis=0),
        "turning_to": _near(next_rad, GLANCE_RAD),
        "open": np.minimum(apart_m.min(axis=1), OPEN_M),
        "kit": kit,
        "clothes": worn,
    }
    return np.column_stack([columns[name] for name in FEATURES])


def _near(angles_rad: np.ndarray, width_rad: float) -> np.ndarray:
    return np.exp(-((angles_rad / width_rad) ** 2) / 2)
