"""From a video's frames to its tracks."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np

from models.boxes import iou, resized_balls
from models.people.finder import BoxFinder
from models.people.nms import SAME_BALL_IOU, share_inside
from models.records import Frame, People, PosedFrame, TrackedFrame
from models.tracking.ball import SEEN, BallTracker
from models.tracking.ball_colour import BallColour, ColourLearner
from models.tracking.camera import Camera, turn_rad
from models.tracking.clothes import Kits, clothes, shirts
from models.tracking.scan import Scanned, around_passes, scanned
from models.tracking.tracker import Tracker
from models.tracking.zoom import Zoom

FRAMES_PER_BATCH = 16

Sighting = tuple[Scanned, People, np.ndarray]  # with its people and balls, in the frame's pixels


def track(
    frames: Iterable[Frame],
    finder: BoxFinder,
    posed: Sequence[PosedFrame] = (),
    lead_s: float | None = None,
    camera: Camera | None = None,
) -> Iterator[TrackedFrame]:
    """`frames` are one video's, about five a second. The detector does not see those in `posed` again.

    With `lead_s`, only the stretches are tracked in which the wearer may pass, from that long before.
    Those are chosen with the help of `posed`, which should then have a frame a second.
    `camera` notes the head's turns in all the frames, also in those that are not tracked.
    """
    everything = _ahead(scanned(frames, {each.time_s: each for each in posed}, camera or Camera()))
    chosen = everything if lead_s is None else around_passes(everything, lead_s)
    follower = _Follower()
    return (follower.follow(*each) for each in _sightings(chosen, finder))


def _ahead(frames: Iterator[Scanned]) -> Iterator[Scanned]:
    """The next few are scanned on a thread of their own, since neither half of the work fills two cores."""

    def take() -> list[Scanned]:
        return list(islice(frames, FRAMES_PER_BATCH))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(take)
        while batch := coming.result():
            coming = pool.submit(take)
            yield from batch


def _sightings(chosen: Iterator[Scanned], finder: BoxFinder) -> Iterator[Sighting]:
    zoom, learner = Zoom(finder.zoom_detector), ColourLearner()
    while batch := list(islice(chosen, FRAMES_PER_BATCH)):
        new = iter(finder.posed([each.frame for each in batch if not each.posed]))
        for each in batch:
            posed, frame, colour = each.posed or next(new), each.frame, each.colour
            assert posed.balls is not None
            people = posed.people.resized(posed.source_size, frame.size)
            balls = resized_balls(posed.balls, posed.source_size, frame.size)
            if not colour:  # until the posed frames have taught it, the tracked ones do, and sooner
                balls = zoom(frame, people.boxes_xyxy, balls)
                learner.learn(frame.pixels, balls)
                colour = learner.colour
            yield each, people, _with_colour(colour, frame.pixels, balls) if colour else balls


def _with_colour(colour: BallColour, pixels: np.ndarray, balls: np.ndarray) -> np.ndarray:
    """The detector's balls and the patches of colour. One that both found gets the surer box."""
    both = np.vstack([colour.rescored(pixels, balls), colour.find(pixels)], dtype=np.float32)
    both = both[np.argsort(-both[:, 4], kind="stable")]
    same = iou(both[:, :4], both[:, :4]) > SAME_BALL_IOU
    both[:, 4] = 1 - np.where(same, 1 - both[:, 4], 1).prod(axis=1)
    return both[~np.tril(same, -1).any(axis=1)]


class _Follower:
    def __init__(self) -> None:
        self._tracker, self._kits, self._ball = Tracker(), Kits(), BallTracker()

    def follow(self, scan: Scanned, people: People, balls: np.ndarray) -> TrackedFrame:
        frame, size, source_size = scan.frame, scan.frame.size, scan.frame.source_size
        worn = clothes(frame.pixels, people.boxes_xyxy)
        plain = 1 - share_inside(shirts(people.boxes_xyxy), balls[balls[:, 4] > SEEN, :4]).max(
            axis=1, initial=0
        )
        rotation, lens = scan.rotation, scan.lens
        followed = self._tracker.follow(
            frame.time_s, people.boxes_xyxy, people.scores, worn, plain, rotation, lens, size
        )
        boxes = followed.boxes_xyxy * np.tile(np.divide(source_size, size), 2).astype(np.float32)
        by_track = dict(zip(followed.tracks.tolist(), boxes, strict=True))
        rotation = followed.rotation
        balls, in_play = self._ball.follow(
            resized_balls(balls, size, source_size), by_track, rotation, lens, source_size
        )
        return TrackedFrame(
            time_s=frame.time_s,
            source_size=source_size,
            boxes_xyxy=boxes,
            scores=np.pad(people.scores, (0, len(boxes) - len(people))).astype(np.float32),
            track=followed.tracks,
            kit=self._kits(followed.usual_clothes),
            clothes=np.vstack([worn, followed.usual_clothes[len(worn) :]]).astype(np.float16),
            ball_xyxy=in_play,
            balls=balls,
            turn_rad=turn_rad(rotation).astype(np.float32),
            lens=np.array([lens.focal, lens.bend], np.float32),
            known_s=scan.known_s,
        )
