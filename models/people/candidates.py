"""From everything that was called a person to those who could get a pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.people.appearance import FEATURES, Appearance, head, probability
from models.people.facing import facing_from_appearance
from models.people.nms import nms
from models.people.wearer import is_wearer, may_be_wearer
from models.records import People


@dataclass(frozen=True)
class Candidates:
    """Drops the wearer and duplicates, and may judge facing anew. The people can come from anywhere."""

    appearance: Appearance
    facing_by_appearance: bool

    def __call__(self, pictures: Sequence[np.ndarray], people: Sequence[People]) -> list[People]:
        """Each picture's people must be in that picture's pixels."""
        suspects = [
            may_be_wearer(picture, some.boxes_xyxy) for picture, some in zip(pictures, people, strict=True)
        ]
        features = [np.zeros((len(some), FEATURES), np.float32) for some in people]
        self._fill(features, suspects, pictures, people)
        kept = [_kept(*frame) for frame in zip(pictures, people, features, strict=True)]
        if self.facing_by_appearance:
            unseen = [rows & ~seen for rows, seen in zip(kept, suspects, strict=True)]
            self._fill(features, unseen, pictures, people)
            people = [
                replace(some, facing=facing_from_appearance(appearance, some.boxes_xyxy, some.keypoints))
                for some, appearance in zip(people, features, strict=True)
            ]
        return [some[rows] for some, rows in zip(people, kept, strict=True)]

    def _fill(
        self,
        features: list[np.ndarray],
        wanted: list[np.ndarray],
        pictures: Sequence[np.ndarray],
        people: Sequence[People],
    ) -> None:
        """The network is the cost here, so it sees a box only when that is needed, and only once."""
        boxes = [some.boxes_xyxy[rows] for some, rows in zip(people, wanted, strict=True)]
        for table, rows, found in zip(features, wanted, self.appearance(pictures, boxes), strict=True):
            table[rows] = found


def _kept(picture: np.ndarray, people: People, features: np.ndarray) -> np.ndarray:
    # The wearer goes first, or the box of an arm could oust that of the player behind it.
    others = ~is_wearer(picture, people.boxes_xyxy, probability(head("body"), features))
    kept = np.zeros(len(people), bool)
    kept[others] = nms(people.boxes_xyxy[others], people.scores[others])
    return kept
