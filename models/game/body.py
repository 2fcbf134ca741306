"""Players as tapered capsules. A sphere is a capsule whose ends meet."""

from __future__ import annotations

import colorsys
import random
from dataclasses import dataclass

import numpy as np

from models.game.simulation import BALL_RADIUS_M, WEARER, Moment

Colour = tuple[float, ...]

SKINS = ((236, 190, 160), (218, 166, 130), (190, 136, 100), (150, 102, 72), (112, 76, 56))
HAIRS = ((24, 20, 20), (34, 26, 22), (62, 42, 28), (124, 90, 50))
# Points on the left of the head as forward, left and up in metres from its centre.
HEAD = {
    "brow_centre": (0.005, 0, 0.015),
    "chin": (0.03, 0, -0.06),
    "crown": (-0.018, 0, 0.036),
    "nape": (-0.035, 0, -0.015),
    "bridge": (0.095, 0, 0.005),
    "nose": (0.108, 0, -0.025),
    "eye": (0.088, 0.036, 0.008),
    "brow_in": (0.098, 0.018, 0.032),
    "brow_out": (0.085, 0.056, 0.032),
    "lip": (0.096, 0.02, -0.064),
    "ear": (0, 0.086, -0.008),
}
# From, to, the two radii in metres, and the material. A name with ~ is the point on the other side.
MIDDLE = (
    ("brow_centre", "chin", 0.096, 0.068, "skin"),
    ("crown", "nape", 0.102, 0.086, "hair"),
    ("neck", "nape", 0.056, 0.048, "skin"),
    ("shoulder", "~shoulder", 0.066, 0.066, "shirt"),
    ("bridge", "nose", 0.009, 0.016, "skin"),
    ("lip", "~lip", 0.008, 0.008, "lips"),
)
PAIRED = (
    ("chest", "waist", 0.122, 0.114, "shirt"),
    ("shoulder", "sleeve", 0.064, 0.058, "sleeve"),
    ("sleeve", "elbow", 0.05, 0.042, "skin"),
    ("elbow", "wrist", 0.044, 0.027, "skin"),
    ("wrist", "fingers", 0.034, 0.026, "skin"),
    ("hip", "hem", 0.102, 0.086, "shorts"),
    ("hem", "knee", 0.07, 0.056, "legs"),
    ("knee", "ankle", 0.06, 0.035, "legs"),
    ("heel", "toe", 0.052, 0.038, "shoes"),
    ("eye", "eye", 0.013, 0.013, "eyes"),
    ("brow_in", "brow_out", 0.007, 0.006, "hair"),
    ("ear", "ear", 0.02, 0.02, "skin"),
)
PARTS = [(side, *part) for side, parts in ((0, MIDDLE), (0, PAIRED), (1, PAIRED)) for part in parts]
IS_FOREARM = np.array([part[1] in ("elbow", "wrist") for part in PARTS])
BALL = -1  # as the owner of a capsule


@dataclass(frozen=True, eq=False)
class Looks:
    """What stays the same about P players all game."""

    scales: np.ndarray  # (P,): 1 for a height of 1.8 m
    radii_m: np.ndarray  # (P, parts, 2)
    colours: np.ndarray  # (P, parts, 3)


@dataclass(frozen=True, eq=False)
class Capsules:
    ends_xyz: np.ndarray  # (N, 2, 3)
    radii_m: np.ndarray  # (N, 2)
    colours: np.ndarray  # (N, 3)
    owners: np.ndarray  # (N,): a player or BALL


def _cloth(rng: random.Random, saturation: float, value: float) -> Colour:
    return colorsys.hsv_to_rgb(rng.random(), saturation, 255 * value)


def _outfit(rng: random.Random) -> list[Colour]:
    skin = rng.choice(SKINS)
    shirt = _cloth(rng, *rng.choice(((0.03, 0.95), (0.1, 0.22), (0.7, 0.75), (0.75, 0.5), (0.5, 0.8))))
    shorts = _cloth(rng, rng.uniform(0, 0.6), rng.uniform(0.14, 0.42))
    materials: dict[str, Colour] = {
        "skin": skin,
        "hair": rng.choice(HAIRS),
        "eyes": (30, 24, 24),
        "lips": (0.75 * skin[0], 0.5 * skin[1], 0.55 * skin[2]),
        "shirt": shirt,
        "sleeve": shirt if rng.random() < 0.7 else skin,
        "shorts": shorts,
        "legs": shorts if rng.random() < 0.2 else skin,
        "shoes": _cloth(rng, 0.08, rng.choice((0.15, 0.95))),
    }
    return [materials[part[-1]] for part in PARTS]


def dress(rng: random.Random, count: int) -> Looks:
    scales = np.array([rng.uniform(0.94, 1.07) for _ in range(count)])
    radii_m = scales[:, None, None] * np.array([part[3:5] for part in PARTS])
    return Looks(scales, radii_m, np.array([_outfit(rng) for _ in range(count)]))


def _axes(angle: np.ndarray) -> np.ndarray:
    """(P, 2, 3, 3): forward, outward and up, for each player's left and right side."""
    axes = np.zeros((len(angle), 2, 3, 3))
    cos, sin, outward = np.cos(angle)[:, None], np.sin(angle)[:, None], np.array([1, -1])
    axes[..., 0, 0], axes[..., 0, 1], axes[..., 2, 2] = cos, sin, 1
    axes[..., 1, 0], axes[..., 1, 1] = -sin * outward, cos * outward
    return axes


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(-1, keepdims=True)) + 1e-9


def _bend(root: np.ndarray, tip: np.ndarray, limb_m: float, toward: np.ndarray) -> np.ndarray:
    """The elbow or knee, which sticks out further as the limb's ends come closer."""
    slack_m = np.sqrt(np.maximum(limb_m**2 - _length(tip - root) ** 2, 0)) / 2
    return (root + tip) / 2 + slack_m * toward


def _joints(moment: Moment, ball_xyz: np.ndarray) -> dict[str, np.ndarray]:
    """Each joint as (P, 2 sides, 3), from the floor under a player 1.8 m tall."""
    _, _, _, _, body, head, stride, reach, guard = moment.players.T[..., None, None]
    forward, outward, up = np.moveaxis(_axes(body.ravel()), 2, 0)
    velocity = moment.players[:, None, 2:5] * (1, 1, 0)
    phase = stride + np.array([[0], [np.pi]])
    pace = np.minimum(_length(velocity) / 2, 1)
    swing = np.sin(phase) * pace

    pelvis = up * (0.94 - 0.1 * guard - 0.05 * pace) - 0.06 * guard * forward
    spine = 0.5 * up + (0.04 + 0.12 * guard) * forward + 0.03 * velocity
    hip, shoulder = pelvis + 0.076 * outward, pelvis + spine + 0.175 * outward
    ankle = (0.14 + 0.18 * guard * (1 - 0.6 * pace)) * outward + 0.36 * swing * velocity / _length(velocity)
    ankle += up * (0.09 + 0.2 * pace * np.maximum(np.cos(phase), 0))
    knee = _bend(hip, ankle, 0.87, forward + 0.2 * outward)

    wrist = shoulder + (0.08 + 0.22 * guard) * outward + (0.12 + 0.1 * pace - 0.2 * swing) * forward
    wrist += up * (-0.5 + 0.16 * pace + (0.12 + 0.08 * np.sin(0.3 * stride + phase / 3)) * guard)
    grip = ball_xyz[:, None] + 0.13 * outward - 0.08 * forward - shoulder
    wrist += reach * (shoulder + grip * np.minimum(0.54 / _length(grip), 1) - wrist)
    elbow = _bend(shoulder, wrist, 0.57, 0.4 * outward - 0.6 * forward - 0.6 * up)

    skull = pelvis + spine + 0.235 * up + 0.03 * forward
    on_head = skull[:, :, None] + np.array(list(HEAD.values())) @ _axes(head.ravel())
    return dict(zip(HEAD, np.moveaxis(on_head, 2, 0), strict=True)) | {
        "neck": pelvis + 1.08 * spine,
        "chest": pelvis + 0.88 * spine + 0.062 * outward,
        "waist": pelvis + 0.16 * spine + 0.05 * outward,
        "shoulder": shoulder,
        "sleeve": shoulder + 0.42 * (elbow - shoulder),
        "elbow": elbow,
        "wrist": wrist,
        "fingers": wrist + 0.4 * (wrist - elbow),
        "hip": hip,
        "hem": hip + 0.66 * (knee - hip),
        "knee": knee,
        "ankle": ankle,
        "heel": ankle - 0.035 * up - 0.02 * forward,
        "toe": ankle - 0.05 * up + 0.16 * forward + 0.04 * outward,
    }


def pose(moment: Moment, looks: Looks) -> Capsules:
    """Everything that moves, with the ball last. Of the wearer there are only forearms and hands."""
    feet_xyz = moment.players[:, :3] * (1, 1, 0)
    joints = _joints(moment, (moment.ball_xyz - feet_xyz) / looks.scales[:, None])
    joints |= {f"~{name}": joints[name][:, ::-1] for name in ("shoulder", "lip")}
    ends = np.array([(joints[start][:, side], joints[end][:, side]) for side, start, end, *_ in PARTS])
    ends = ends.transpose(2, 0, 1, 3) * looks.scales[:, None, None, None] + feet_xyz[:, None, None]
    shown = np.ones(ends.shape[:2], bool)
    shown[WEARER] = IS_FOREARM
    return Capsules(
        np.concatenate([ends[shown], [[moment.ball_xyz] * 2]]),
        np.concatenate([looks.radii_m[shown], [[BALL_RADIUS_M] * 2]]),
        np.concatenate([looks.colours[shown], [[226, 108, 40]]]),
        np.append(np.nonzero(shown)[0], BALL),
    )
