"""Labels at another lead than the one they were made for."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from models.boxes import iou
from models.evaluation.scoring import MIN_IOU
from models.records import Label, TrackedFrame

SAME_LEAD_S = 0.25
LEAD_SLACK_S = 0.9  # a catcher who is out of view at the lead is taken from a frame this near to it


def lead_slack_s(lead_s: float) -> float:
    return min(LEAD_SLACK_S, max(lead_s / 2, 0.2))


def at_lead(labels: Sequence[Label], lead_s: float) -> list[Label]:
    """Moves those whose release is known to `lead_s` before it, or drops them if the video starts later."""
    leads_s = [each.release_s - each.time_s for each in labels if each.release_s is not None]
    is_their_lead = not leads_s or abs(median(leads_s) - lead_s) <= SAME_LEAD_S
    slack_s = SAME_LEAD_S + lead_slack_s(lead_s) * is_their_lead
    moved = [
        replace(each, time_s=round(each.release_s - lead_s, 6), drawn_s=each.time_s)
        if each.release_s is not None and abs(each.release_s - each.time_s - lead_s) > slack_s
        else each
        for each in labels
    ]
    order = {name: place for place, name in enumerate(dict.fromkeys(each.source for each in labels))}
    return sorted(
        (each for each in moved if each.time_s >= 0), key=lambda each: (order[each.source], each.time_s)
    )


def followed_box(label: Label, tracked: Sequence[TrackedFrame]) -> np.ndarray | None:
    """The box, at the label's time, of the player around whom it was drawn. None if they were lost."""
    drawn, wanted = (
        next((frame for frame in tracked if frame.time_s == time_s), None)
        for time_s in (label.drawn_s, label.time_s)
    )
    if not drawn or not wanted or not len(drawn.track):
        return None
    overlaps = iou(drawn.boxes_xyxy, np.array([label.box_xyxy]))[:, 0]
    same = (wanted.track == drawn.track[overlaps.argmax()]) & (wanted.scores > 0)
    return wanted.boxes_xyxy[same][0] if overlaps.max() >= MIN_IOU and same.any() else None
