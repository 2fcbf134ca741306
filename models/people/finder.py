"""From pictures to the candidates in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.boxes import resized_balls
from models.people.candidates import Candidates
from models.people.interfaces import Detector, KeypointModel
from models.people.nms import joined_balls
from models.people.pairs import facing_from_pairs
from models.records import Detections, Frame, People, PosedFrame


@dataclass(frozen=True)
class PeopleFinder:
    detector: Detector
    keypoint_model: KeypointModel
    candidates: Candidates

    def __call__(self, pictures: Sequence[np.ndarray]) -> list[People]:
        return self.candidates(pictures, self.everyone(pictures))

    def posed(self, frames: Sequence[Frame]) -> list[PosedFrame]:
        """The candidates and the balls of each frame."""
        pictures = [frame.pixels for frame in frames]
        found = self.detector(pictures)
        people = self.candidates(pictures, self._with_keypoints(pictures, found))
        return list(map(posed_frame, frames, people, found))

    def everyone(self, pictures: Sequence[np.ndarray]) -> list[People]:
        """All that the detector calls a person, with facing from the paper's pairs."""
        return self._with_keypoints(pictures, self.detector(pictures))

    def _with_keypoints(self, pictures: Sequence[np.ndarray], found: Sequence[Detections]) -> list[People]:
        keypoints = self.keypoint_model(pictures, [each.boxes_xyxy for each in found])
        return [
            People(each.boxes_xyxy, each.scores, points, facing_from_pairs(points))
            for each, points in zip(found, keypoints, strict=True)
        ]


@dataclass(frozen=True)
class BoxFinder:
    """The same without keypoints and facing, which tracking does not need."""

    detector: Detector
    zoom_detector: Detector  # for a tile around the ball, which needs no tiles of its own
    candidates: Candidates

    def posed(self, frames: Sequence[Frame]) -> list[PosedFrame]:
        pictures = [frame.pixels for frame in frames]
        found = self.detector(pictures)
        people = self.candidates(pictures, [People.of_boxes(each.boxes_xyxy, each.scores) for each in found])
        return list(map(posed_frame, frames, people, found))


def posed_frame(frame: Frame, people: People, found: Detections) -> PosedFrame:
    """From the frame's pixels to the source's."""
    balls = resized_balls(
        joined_balls(found.balls_xyxy, found.ball_scores, frame.size), frame.size, frame.source_size
    )
    people = people.resized(frame.size, frame.source_size)
    return PosedFrame(frame.time_s, people, frame.source_size, frame.name, balls=balls)
