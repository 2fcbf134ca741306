"""The records of scoring, and the names of the methods."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

STUDENT, TEACHER, RANKER = "cmes", "pseudo_gt", "ranker"
BASELINES = ("centre", "largest")  # rules, which give no probability
METHOD_NAMES = {
    RANKER: "ranker",
    STUDENT: "student",
    TEACHER: "teacher",
    "centre": "nearest the centre",
    "largest": "largest box",
}
# Why a pick is wrong. Teams are told apart by their clothes.
NOT_DETECTED, OTHER_KIT, SAME_KIT, OTHER_PLAYER = CAUSES = (
    "not detected",
    "opponent or onlooker",
    "another team-mate",
    "another player",  # where the clothes are not known
)
NO_BOX = np.full(4, np.nan, np.float32)


def headline_method(methods: Collection[str]) -> str:
    """The method that is meant by "the model"."""
    return RANKER if RANKER in methods else STUDENT


def in_order(by_method: Mapping[str, Any]) -> dict[str, Any]:
    """As people read them, with the headline method first."""
    return {name: by_method[name] for name in METHOD_NAMES if name in by_method}


@dataclass(frozen=True, eq=False)
class Pick:
    player: int  # an index into the frame's people, or NOBODY
    box_xyxy: np.ndarray  # NaN for nobody
    probability: float  # NaN for a baseline
    right: bool
    top2: bool  # whether the first or the second choice is right
    cause: str  # one of CAUSES, or "" if it is right


@dataclass(frozen=True, eq=False)
class FrameScore:
    video: str
    row: int  # in the video's files of frames and poses
    time_s: float
    picture: str  # its name, in a folder of pictures
    answer_xyxy: np.ndarray
    players: int
    chance: float  # how often a player drawn at random is right
    detected: bool  # whether any detected player is the answer
    picks: dict[str, Pick]
    peak_inside: dict[str, bool]  # for the methods that draw a map

    @property
    def headline(self) -> Pick:
        return self.picks[headline_method(self.picks)]

    @property
    def place(self) -> str:
        return self.picture or f"{self.video} at {self.time_s:.1f} s"
