"""When each frame of a video is shown, and which packets must be decoded to get it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.records import Damage

# A time typed with two decimals can fall this much short of the frame that it means.
TYPED_TIME_SLACK_S = 0.0051
# NTSC's "one keyframe a second" is one every 1.001 s.
KEYFRAME_SLACK = 1.05
# Damage smears the frames up to the next keyframe. If that is far off, they are used as a player shows them.
MAX_SMEARED_S = 2.0


@dataclass(frozen=True)
class Run:
    """Packets start to stop - 1, which decode on their own, and the frames wanted from them."""

    start: int
    stop: int
    numbers: list[int]


@dataclass(frozen=True, eq=False)
class Timeline:
    stamps: np.ndarray  # each packet's time stamp, in the file's order
    is_key: np.ndarray  # for each packet
    packets: np.ndarray  # for each frame that a player shows, in that order, its packet
    tick_s: float
    has_stamps: bool  # False where the file gives only the order of decoding, as AVI does
    damage: tuple[Damage, ...] = ()  # what can be seen without decoding

    @cached_property
    def times_s(self) -> np.ndarray:
        shown = self.stamps[self.packets]
        return np.round((shown - shown[0]) * self.tick_s, 6)

    @cached_property
    def step_s(self) -> float:
        return float(np.median(np.diff(self.times_s))) if len(self.packets) > 1 else 0.0

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1]) + self.step_s

    def numbers_at(self, times_s: np.ndarray) -> np.ndarray:
        """The frames that a player shows at these times."""
        slack_s = min(TYPED_TIME_SLACK_S, self.step_s / 2)
        return np.searchsorted(self.times_s, np.asarray(times_s) + slack_s, side="right") - 1

    def is_damaged(self, times_s: np.ndarray) -> np.ndarray:
        damaged = np.zeros(len(times_s), bool)
        for each in self.damage:  # the times rise, and Matroska rounds them to milliseconds
            damaged[slice(*np.searchsorted(times_s + 0.002, [each.start_s, each.end_s]))] = True
        return damaged

    def recovery_s(self, number: int) -> float:
        """When the picture is whole again, if damage reaches this frame."""
        later = np.searchsorted(self._keys_s, self.times_s[number])
        return min(
            *self._keys_s[later : later + 1].tolist(),
            float(self.times_s[number]) + MAX_SMEARED_S,
            self.duration_s,
        )

    @cached_property
    def _keys_s(self) -> np.ndarray:
        return self.times_s[self.is_key[self.packets]]

    def sampled_times_s(self, fps: float) -> np.ndarray:
        """Those far from any frame are left out, so that a long gap costs no memory."""
        near = np.unique(np.unique(np.floor(self.times_s * fps))[:, None] + np.arange(-1, 3))
        return near[(near >= 0) & (near <= int((self.times_s[-1] + TYPED_TIME_SLACK_S) * fps))] / fps

    def sampled_numbers(self, fps: float) -> np.ndarray:
        """`fps` frames a second. Keyframes stand in where they are that dense: they decode alone."""
        targets_s = self.sampled_times_s(fps)
        targets_s = targets_s[~self.is_damaged(targets_s)]
        numbers = self.numbers_at(targets_s)
        keys = np.flatnonzero(self.is_key[self.packets])
        keys_s = self.times_s[keys]
        if len(keys) > 1 and np.median(np.diff(keys_s)) <= KEYFRAME_SLACK / fps:
            nearest = np.searchsorted((keys_s[:-1] + keys_s[1:]) / 2, targets_s)
            near_enough = np.abs(keys_s[nearest] - targets_s) <= KEYFRAME_SLACK / fps / 2
            numbers = np.where(near_enough, keys[nearest], numbers)
        return np.unique(numbers)

    def runs(self, numbers: np.ndarray, whole_groups: bool) -> list[Run]:
        """The least decoding that yields these rising frame numbers."""
        keys = np.union1d([0], np.flatnonzero(self.is_key))
        ends = np.append(keys[1:], len(self.stamps))
        packets = self.packets[numbers]
        groups = np.searchsorted(keys, packets, side="right") - 1
        stops = ends[groups] if whole_groups else packets + 1
        # In an open group, frames shown before their keyframe also lean on the group before it.
        starts = keys[np.maximum(groups - (self.stamps[packets] < self.stamps[keys[groups]]), 0)]
        runs: list[Run] = []
        for number, start, stop in zip(numbers.tolist(), starts.tolist(), stops.tolist(), strict=True):
            if runs and start < runs[-1].stop:
                last = runs.pop()
                last.numbers.append(number)
                runs.append(Run(last.start, max(last.stop, stop), last.numbers))
            else:
                runs.append(Run(start, stop, [number]))
        return runs
