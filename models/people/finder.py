"""From pictures to the candidates in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.people.candidates import Candidates
from models.people.interfaces import Detector, KeypointModel
from models.people.pairs import facing_from_pairs
from models.records import People


@dataclass(frozen=True)
class PeopleFinder:
    detector: Detector
    keypoint_model: KeypointModel
    candidates: Candidates

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[People]:
        return self.candidates(pictures, self.everyone(pictures))

    def everyone(self, pictures: Sequence[np.ndarray]) -> list[People]:
        """All that the detector calls a person, with facing from the paper's pairs."""
        detections = self.detector(pictures)
        keypoints = self.keypoint_model(pictures, [found.boxes_xyxy for found in detections])
        return [
            People(found.boxes_xyxy, found.scores, points, facing_from_pairs(points))
            for found, points in zip(detections, keypoints, strict=True)
        ]
