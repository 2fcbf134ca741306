"""From pictures to the candidates in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.people.facing import facing_from_looks
from models.people.interfaces import Detector, KeypointModel
from models.people.looks import Looks
from models.people.pairs import facing_from_pairs
from models.records import People


@dataclass(frozen=True)
class PeopleFinder:
    detector: Detector
    keypoint_model: KeypointModel
    looks: Looks
    facing_by_looks: bool

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[People]:
        detections = self.detector(pictures)
        boxes = [found.boxes_xyxy for found in detections]
        people = [
            People(found.boxes_xyxy, found.scores, points, facing_from_pairs(points))
            for found, points in zip(detections, self.keypoint_model(pictures, boxes), strict=True)
        ]
        if not self.facing_by_looks:
            return people
        return [
            replace(some, facing=facing_from_looks(features, some.boxes_xyxy, some.keypoints))
            for some, features in zip(people, self.looks(pictures, boxes), strict=True)
        ]
