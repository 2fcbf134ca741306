"""Chooses the stretches in which the wearer may pass, without the detector.

Every pass shows a near ball that leaves. Where the ball's colour is known, that is sought in five frames
a second. Elsewhere the frames that InferPoses saw must do, and far more is tracked around their balls.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.boxes import resized_balls
from models.records import Frame, PosedFrame
from models.tracking.ball import DRIBBLE_M, NEAR_M, SEEN, nearest_m
from models.tracking.ball_colour import BallColour, ColourLearner
from models.tracking.camera import Camera
from models.tracking.lens import Lens

FPS = 5.0
SCAN_SIDE_PX = 400  # enough for a near ball
# Before the frame that predicts a release, and after the ball was seen to leave.
BEFORE_S, AFTER_S = 1.0, 1.25
UNSEEN_S = 3.0  # without its colour, a release may lie this far from the nearest posed frame with the ball
LEAVING_M_S = 2.5
ELSEWHERE_M, ELSEWHERE_S = 8.0, 0.65  # a ball that was so lately beyond a dribble is someone else's
COMPANY_S = 3.0  # a pass needs someone to have been in view so lately
GAME_S = 60.0  # after so long with no ball, the video is not even decoded


@dataclass(frozen=True, eq=False)
class Scanned:
    frame: Frame
    posed: PosedFrame | None  # where the detector has seen this frame already
    colour: BallColour | None  # as it was known by then
    colour_is_tested: bool  # False until the detector has been sure of a few balls
    rotation: np.ndarray | None  # as Camera's
    lens: Lens
    known_s: float


def with_posed(times_s: np.ndarray, posed_s: np.ndarray) -> np.ndarray:
    """These rising times, each moved to a posed frame where one is close, since that needs no detector."""
    nearest = posed_s[np.searchsorted((posed_s[:-1] + posed_s[1:]) / 2, times_s)]
    return np.unique(np.where(np.abs(nearest - times_s) <= 0.5 / FPS + 1e-3, nearest, times_s))


def worth_decoding(posed: Sequence[PosedFrame], times_s: np.ndarray, lead_s: float) -> np.ndarray:
    """Which of these times lie in a ball game."""
    with_ball_s = [
        each.time_s for each in posed if each.balls is not None and (each.balls[:, 4] > SEEN).any()
    ]
    first = np.searchsorted(with_ball_s, times_s - GAME_S - UNSEEN_S)
    return np.searchsorted(with_ball_s, times_s + _reach_s(lead_s), side="right") > first


def _reach_s(lead_s: float) -> float:
    return lead_s + BEFORE_S + UNSEEN_S / 2


def scanned(frames: Iterable[Frame], posed: Mapping[float, PosedFrame], camera: Camera) -> Iterator[Scanned]:
    learner = ColourLearner()
    for frame in frames:
        seen = posed.get(frame.time_s)
        if seen and seen.balls is not None:
            learner.learn(frame.pixels, resized_balls(seen.balls, frame.source_size, frame.size))
        rotation = camera.rotation(frame)
        yield Scanned(frame, seen, learner.colour, learner.is_tested, rotation, camera.lens, frame.time_s)


def around_passes(frames: Iterable[Scanned], lead_s: float) -> Iterator[Scanned]:
    """Those near a possible pass. A frame waits for a few seconds, in case one follows."""
    waiting: deque[Scanned] = deque()
    until_s = company_s = ball_s = last_s = elsewhere_s = -np.inf
    last_m = np.inf
    for each in frames:
        time_s, posed = each.frame.time_s, each.posed
        detected_m = (
            nearest_m(posed.balls, posed.source_size) if posed and posed.balls is not None else np.inf
        )
        company_s = time_s if posed and len(posed.people) else company_s
        ball_s = time_s if detected_m < np.inf else ball_s
        if each.colour:
            now_m = nearest_m(each.colour.find(each.frame.pixels, SCAN_SIDE_PX), each.frame.size)
            now_m = min(now_m, detected_m)
            was_ours = last_m < (NEAR_M if last_s - elsewhere_s > ELSEWHERE_S else DRIBBLE_M)
            may_pass = was_ours and now_m > last_m + LEAVING_M_S * (time_s - last_s)
            before_s, after_s = lead_s + BEFORE_S, AFTER_S
        else:
            now_m, may_pass = np.inf, detected_m < (NEAR_M if each.colour_is_tested else np.inf)
            before_s, after_s = _reach_s(lead_s), UNSEEN_S + AFTER_S
        elsewhere_s = last_s if DRIBBLE_M < last_m < ELSEWHERE_M else elsewhere_s
        last_m, last_s = now_m, time_s
        waiting.append(each)
        if may_pass and time_s - company_s <= COMPANY_S and time_s - ball_s <= GAME_S:
            until_s = max(until_s, time_s + after_s)
            yield from (
                replace(one, known_s=time_s) for one in waiting if time_s - one.frame.time_s < before_s + 1e-3
            )
            waiting.clear()
        elif time_s <= until_s:
            yield waiting.pop()
        while waiting and time_s - waiting[0].frame.time_s > _reach_s(lead_s):
            waiting.popleft()
