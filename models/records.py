"""The record types that every layer shares.

Boxes are float32 x1, y1, x2, y2 in pixels. Sizes are (width, height). Pictures are RGB uint8.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

Size = tuple[int, int]
Spans = tuple[tuple[float, float], ...]  # rising and apart; each from start_s to end_s, both included

END_S = 1e9
WHOLE: Spans = ((0.0, END_S),)

CLOTHES_LENGTH = 192
MAP_SIZE = (160, 90)  # a map covers the whole frame with this many cells

KEYPOINT_NAMES = (
    "nose",
    *(
        f"{side}_{part}"
        for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)


@dataclass(frozen=True, eq=False)
class Detections:
    """The N person boxes in one picture, and the B boxes that may be a ball. Either may be 0."""

    boxes_xyxy: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,)
    balls_xyxy: np.ndarray  # (B, 4)
    ball_scores: np.ndarray  # (B,)


@dataclass(frozen=True, eq=False)
class People:
    """The N people in one upright frame. N may be 0."""

    boxes_xyxy: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,)
    keypoints: np.ndarray  # (N, 17, 3): x, y, score in COCO's order; 0, 0, 0 where unseen
    facing: np.ndarray  # (N,): 0 away from the camera, 1 toward it

    def __post_init__(self) -> None:
        n = len(self)
        shapes = {"boxes_xyxy": (n, 4), "scores": (n,), "keypoints": (n, 17, 3), "facing": (n,)}
        for name, expected in shapes.items():
            found = getattr(self, name).shape
            if found != expected:
                raise ValueError(f"{name} has shape {found}; {n} people need {expected}.")

    def __len__(self) -> int:
        return len(self.boxes_xyxy)

    def __getitem__(self, rows: np.ndarray | slice) -> People:
        return People(self.boxes_xyxy[rows], self.scores[rows], self.keypoints[rows], self.facing[rows])

    @classmethod
    def nobody(cls) -> People:
        return cls(*(np.zeros(shape, np.float32) for shape in ((0, 4), (0,), (0, 17, 3), (0,))))

    @classmethod
    def of_boxes(cls, boxes_xyxy: np.ndarray, scores: np.ndarray | None = None) -> People:
        """With no keypoint seen, and so no known facing."""
        n = len(boxes_xyxy)
        scores = np.ones(n, np.float32) if scores is None else scores
        return cls(boxes_xyxy, scores, np.zeros((n, 17, 3), np.float32), np.full(n, 0.5, np.float32))

    def resized(self, old: Size, new: Size) -> People:
        """The same people in a copy of the frame at another size."""
        x, y = new[0] / old[0], new[1] / old[1]
        return replace(
            self,
            boxes_xyxy=self.boxes_xyxy * np.array([x, y, x, y], np.float32),
            keypoints=self.keypoints * np.array([x, y, 1], np.float32),
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright frame with square pixels."""

    time_s: float  # from the first frame shown; a picture's place in its folder
    pixels: np.ndarray  # (rows, columns, 3), perhaps smaller than the source
    source_size: Size  # as a player shows it
    name: str = ""  # a picture's path under the videos folder
    number: int = 0  # a video's frames count from 0, in the order shown

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]


@dataclass(frozen=True, eq=False)
class PosedFrame:
    """The people in one frame, in the pixels of source_size."""

    time_s: float
    people: People
    source_size: Size
    name: str = ""
    processed: bool = True  # False where poses computed elsewhere leave this frame out
    balls: np.ndarray | None = None  # (B, 5): a box and a score, the surest first; None where none was sought
    in_play: bool | None = None  # whether a ball game is going on; None counts as one, and cannot be judged


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    """The N people and the ball in one frame, in the pixels of source_size. No later frame affects them."""

    time_s: float
    source_size: Size
    boxes_xyxy: np.ndarray  # (N, 4)
    scores: np.ndarray  # (N,): the detector's; 0 for someone who has just gone behind another
    track: np.ndarray  # (N,): one number for each person; it changes at a cut or a skipped stretch
    kit: np.ndarray  # (N,): one number for each set of like clothes in the video
    clothes: np.ndarray  # (N, CLOTHES_LENGTH)
    ball_xyxy: np.ndarray  # (4,): the ball in play, or NaN
    balls: np.ndarray  # (B, 5): a box and a score for all that may be the ball
    turn_rad: (
        np.ndarray
    )  # (3,): the head's rotation vector (up, right, clockwise) since the last frame, or NaN
    lens: np.ndarray  # (2,): the focal length and bend of a Lens, as far as they are known by now
    known_s: float  # when it became clear that this frame is worth tracking

    @property
    def after_cut(self) -> bool:
        return bool(np.isnan(self.turn_rad[0]))


@dataclass(frozen=True, eq=False)
class HeadMotion:
    """The head's turns in the frames of a video, whether or not their people are tracked."""

    times_s: np.ndarray = field(default_factory=lambda: np.zeros(0))
    turns_rad: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))  # as TrackedFrame.turn_rad
    lens: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))  # as TrackedFrame.lens


@dataclass(frozen=True)
class Label:
    """The receiver's box in the frame about the lead before a pass."""

    source: str  # the video's path under the videos folder, or the picture's folder
    time_s: float
    box_xyxy: tuple[float, float, float, float]
    split: str = ""  # train, test, or not stated
    origin: str = ""  # the file and line, for messages
    release_s: float | None = None  # when the ball leaves the wearer's hands, where that is known
    labelled_by: str = ""  # "confirmed" where the frame and the box came from a found pass
    drawn_s: float | None = None  # where it was moved to another lead: the time to which its box belongs


@dataclass(frozen=True, eq=False)
class Pass:
    """A pass by the wearer that a model found, and the frames about 2 s before it that show its catcher.

    The first of those is the nearest to 2 s. There are none where the catcher could not be followed back.
    """

    release_s: float
    confidence: float
    times_s: list[float]
    players_xyxy: list[np.ndarray]  # each frame's (N, 4) boxes, the catcher's first
    # Files of the first release lack these.
    known_s: float = np.inf  # a video that ends then or later gives this very pass
    track: int = -1  # the catcher's
    clothes: np.ndarray | None = None  # the catcher's, over the frames around the catch


@dataclass(frozen=True, eq=False)
class FoundPasses:
    """Each list is in order of time."""

    thrown: list[Pass]
    near_misses: list[Pass]  # likely ones with too little evidence, for a person to judge
    received: list[
        Pass
    ]  # passes to the wearer: `track` and `clothes` are the thrower's, and there are no frames


@dataclass(frozen=True, eq=False)
class Batch:
    """B training examples."""

    inputs: np.ndarray  # (B, rows, columns, channels): pictures, or a frozen backbone's features of them
    maps: np.ndarray  # (B, rows, columns)
    unit_boxes: list[np.ndarray]  # each frame's players, in coordinates from 0 to 1


@dataclass(frozen=True)
class Click:
    """Where a participant of the human study pointed in a test frame."""

    participant: str
    source: str
    time_s: float  # of the frame's label
    xy: tuple[float, float]


@dataclass(frozen=True)
class Source:
    """One video, or the pictures of one folder."""

    name: str  # its path under the videos folder; "." for that folder's own pictures
    path: Path
    content_id: str
    duration_s: float = 0.0  # each picture counts as a second
    size: Size = (0, 0)  # a video's, upright
    pictures: tuple[str, ...] = ()  # their paths under the videos folder, in natural order
    simulated: bool = False
    failure: str = ""  # why it cannot be read


@dataclass(frozen=True, order=True)
class Damage:
    """A stretch of a source that gives no frames. One of no length says something about its clock."""

    start_s: float
    end_s: float
    text: str  # for the user, with its times or its picture's name

    @classmethod
    def unreadable(cls, start_s: float, end_s: float) -> Damage:
        return cls(start_s, end_s, f"it is damaged from {start_s:.2f} to {end_s:.2f} s")


@dataclass(frozen=True)
class VideoEntry:
    """What the video table says of one source."""

    group: str = ""
    split: str = ""  # train, test, skip, or not stated
    stretches: Spans = WHOLE  # the times that are used
    origin: str = ""  # the file and line that give its split, for messages


@dataclass(frozen=True, eq=False)
class Signatures:
    """Small likenesses of F frames of one source, in order: its samples, and every frame of a few seconds."""

    time_s: np.ndarray  # (F,)
    thumbnails: np.ndarray  # (F, rows, columns), grey
    layouts: np.ndarray  # (F, D): the same much smaller, as unit vectors
    colours: np.ndarray  # (F, D): histograms, which change less as the head turns
    distinctive: np.ndarray  # (F,): it shows people, and differs from the frames around it


@dataclass(frozen=True)
class Survey:
    """What the split needs to know from the frames."""

    copies: tuple[tuple[str, str], ...]  # pairs of sources that have a frame in common
    people: dict[str, Spans]  # when each source shows people


@dataclass(frozen=True)
class Provenance:
    """What a stage's file is, and what it was made from."""

    kind: str
    stage: str
    fingerprint: str
    settings: dict[str, Any]
    inputs: list[str]  # their fingerprints
    source: str = ""
    failure: str = ""  # set where the file only records that its source cannot be read


@dataclass(frozen=True, eq=False)
class Prediction:
    """Whom the wearer will pass to, judged from one frame and those before it."""

    frame: PosedFrame
    heat: np.ndarray  # (rows, columns) from 0 to 1, over the whole frame
    probabilities: np.ndarray  # (N,): each candidate's; a ranker leaves some for a receiver who is unseen
    chosen: int | None  # an index into frame.people; None where there is nobody
    in_play: bool = True  # False where no ball game is going on
    track: np.ndarray | None = None  # (N,): -1 for someone who is not tracked; None where nobody is
