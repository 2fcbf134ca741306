"""A few numbers for each player of a frame. None depends on a later frame."""

from typing import NamedTuple

import numpy as np

from models.evaluation.frame_scores import shares
from models.evaluation.scoring import player_scores
from models.ranker.head import lens_at, off_gaze_rad
from models.ranker.history import History
from models.records import PosedFrame
from models.tracking.clothes import clothes
from models.tracking.lens import polar


class Feature(NamedTuple):
    group: str
    only_helps: bool = True  # more of it cannot make a pass less likely


FEATURES = {
    "student": Feature("student"),
    "low": Feature("place", only_helps=False),
    "distance": Feature("size", only_helps=False),
    "odd_distance": Feature("size", only_helps=False),
    "dwell": Feature("head"),
    "gaze": Feature("head"),
    "kit": Feature("teams"),
    "clothes": Feature("teams"),
}
GLANCE_RAD = 0.2
SEATED_RAD = 0.2  # a head this far below the others' is of someone who sits
USUAL_M = 5.5
DOUBT = 0.02  # added to the student's shares, so that it cannot rule anyone out


def features(frame: PosedFrame, pixels: np.ndarray, heat: np.ndarray, history: History) -> np.ndarray:
    """(N, FEATURES). `heat` is the student's map of these pixels."""
    if not len(frame.people):
        return np.zeros((0, len(FEATURES)))
    # Outside play, which frames were looked at depends on what comes later.
    seen = history if history.in_play(frame.time_s) else History()
    heads_m = lens_at(seen.head, frame.time_s).heads_m(frame.people.boxes_xyxy, frame.source_size)
    _, down_rad, log_m = polar(heads_m).T
    looked_at = np.exp(-((off_gaze_rad(heads_m, frame.time_s, seen) / GLANCE_RAD) ** 2) / 2)
    boxes = frame.people.resized(frame.source_size, (pixels.shape[1], pixels.shape[0])).boxes_xyxy
    kit, worn = history.teams.evidence(frame.time_s, clothes(pixels, boxes)).T
    columns = {
        "student": np.log(shares(player_scores(heat, frame).astype(float)) + DOUBT),
        "low": (down_rad - np.median(down_rad)).clip(0, SEATED_RAD),
        "distance": log_m - np.log(USUAL_M),
        "odd_distance": (log_m - np.log(USUAL_M)) ** 2,
        "dwell": looked_at.mean(axis=0),
        "gaze": looked_at[0],
        "kit": kit,
        "clothes": worn,
    }
    return np.column_stack([columns[name] for name in FEATURES])
