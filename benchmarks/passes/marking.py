"""Compares found passes with the true ones."""

from collections import Counter
from collections.abc import Sequence

from benchmarks.passes.footage import Reel
from models.boxes import iou
from models.evaluation.scoring import MIN_IOU
from models.records import Pass

WITHIN_S = 0.5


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
