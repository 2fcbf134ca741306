"""Compares found passes and tracks with the true ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.passes.footage import Reel
from benchmarks.people import matches
from models.boxes import iou
from models.evaluation.scoring import MIN_IOU
from models.records import Pass, TrackedFrame
from models.settings import Settings

WITHIN_S, ROW_WITHIN_S = 0.5, 0.6
SAME_FRAME_S = 0.101
IDENTITY_S = 2.6
MIN_BALL_IOU = 0.2  # labels often box only the part that the hands leave free


@dataclass(frozen=True, eq=False)
class TruePass:
    release_s: float
    receiver_xyxy: np.ndarray | None  # 2 s before, where they show


def marks(reel: Reel, found: Sequence[Pass]) -> Counter:
    """A found pass answers one true pass at most."""
    counts, left = Counter(), list(found)
    for truth in reel.passes():
        near = [each for each in left if abs(each.release_s - truth.release_s) <= WITHIN_S][:1]
        left = [each for each in left if each not in near]
        if truth.is_whole:
            counts.update(true=1, found=len(near))
            for each in (each for each in near if each.times_s):
                overlap = iou(each.players_xyxy[0][:1], reel.receiver_xyxy(truth, each.times_s[0])[None])
                counts.update(boxed=1, right=int(overlap[0, 0] >= MIN_IOU))
    counts.update(false=len(left))
    return counts


def shares(counts: Counter) -> list[float]:
    """Found; precision; with a box, of all true passes; right, of those with a box and of all found."""
    true, found, false, boxed, right = (counts[name] for name in ("true", "found", "false", "boxed", "right"))
    parts = (found, true), (found, found + false), (boxed, true), (right, boxed), (right, found)
    return [part / max(whole, 1) for part, whole in parts]


def pass_marks(truth: Sequence[TruePass], found: Sequence[Pass]) -> Counter:
    """For footage with one box to a pass. The receiver is right only if the catcher's box fits that one."""
    counts, left = Counter(rows=sum(bool(each.times_s) for each in found)), list(found)
    for true in truth:
        near = [each for each in left if abs(each.release_s - true.release_s) <= ROW_WITHIN_S + 1e-6][:1]
        left = [each for each in left if each not in near]
        counts.update(true=1, found=len(near), boxed=int(true.receiver_xyxy is not None))
        for each in (each for each in near if each.times_s):
            counts["true rows"] += 1
            away_s = np.abs(np.array(each.times_s) - (true.release_s - Settings.lead_s))
            if true.receiver_xyxy is not None and away_s[0] <= ROW_WITHIN_S + 1e-6:
                overlap = iou(each.players_xyxy[away_s.argmin()][:1], true.receiver_xyxy[None])[0, 0]
                counts.update(listed=1, right=int(overlap >= MIN_IOU))
    return counts


def track_marks(truth: Mapping[float, Mapping[str, np.ndarray]], frames: Sequence[TrackedFrame]) -> Counter:
    """`truth` has boxes by time and by who: Ball, Referee..., or a kit and a number such as Red_7."""
    counts, kits, tracks_at = Counter(), Counter(), {}
    times_s = np.array([frame.time_s for frame in frames])
    for time_s, boxes in truth.items():
        frame = frames[np.abs(times_s - time_s).argmin()]
        if abs(frame.time_s - time_s) > SAME_FRAME_S:
            continue
        players = [who for who in boxes if not who.lower().startswith(("ball", "ref"))]
        rows = matches(np.reshape([boxes[who] for who in players], (-1, 4)), frame.boxes_xyxy)
        tracks_at[round(time_s, 2)] = {players[row]: frame.track[found] for row, found in rows.items()}
        kits.update((players[row].rpartition("_")[0], frame.kit[found]) for row, found in rows.items())
        balls = np.reshape([box for who, box in boxes.items() if who.lower() == "ball"], (-1, 4))
        hit = bool((iou(balls, frame.ball_xyxy[None]) > MIN_BALL_IOU).any())
        counts.update(frames=1, players=len(players), found=len(rows), balls=len(balls), ball=int(hit))
        counts["wrong"] += not hit and not np.isnan(frame.ball_xyxy[0])
    for time_s, before in tracks_at.items():
        after = tracks_at.get(round(time_s + IDENTITY_S, 2), {})
        same = [before[who] == after[who] for who in before.keys() & after.keys()]
        counts.update(pairs=len(same), same=int(sum(same)))
    counts["kit"] = _paired(kits)
    return counts


def _paired(kits: Counter) -> int:
    """The boxes that agree when each true kit is paired with one of ours."""
    true, ours = ({pair[side] for pair in kits} for side in (0, 1))
    table = np.reshape([kits[a, b] for a in true for b in ours], (len(true), len(ours)))
    return int(table[linear_sum_assignment(table, maximize=True)].sum())
