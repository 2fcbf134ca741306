"""Half-court play, simulated at a fixed step with no camera in mind.

A point on the floor is a complex number in metres: x along the baseline, y away from it.
Player 0 wears the camera. The first half of the players attack, and the rest guard one each, in order.
"""

from __future__ import annotations

import cmath
import math
import random
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

STEP_S = 1 / 30
WEARER = 0
HOOP = 1.6j
RIM_HEIGHT_M = 3.05
BALL_RADIUS_M = 0.12
CHEST_HEIGHT_M = 1.3

Kind = Literal["wearer_pass", "pass_to_wearer", "other_pass", "shot", "dribble"]


@dataclass(frozen=True)
class Event:
    """One trip of the ball out of a player's hands."""

    kind: Kind
    release_s: float
    player: int
    receiver: int | None  # None for a shot or a dribble


@dataclass(frozen=True, eq=False)
class Moment:
    """Where the P players and the ball are. Angles are in radians and never wrap."""

    players: np.ndarray  # (P, 9): x, y, x speed, y speed, body angle, head angle, stride angle, reach, guard
    ball_xyz: np.ndarray  # (3,)
    pitch: float  # of the wearer's head, up from level


@dataclass(frozen=True, eq=False)
class Game:
    """T steps of play, laid out as in Moment, and the events in order of time."""

    players: np.ndarray  # (T, P, 9)
    ball_xyz: np.ndarray  # (T, 3)
    pitch: np.ndarray  # (T,)
    events: list[Event]

    def at(self, time_s: float) -> Moment:
        step, part = divmod(time_s / STEP_S, 1)
        players, ball_xyz, pitch = (
            track[int(step)] * (1 - part) + track[int(step) + 1] * part
            for track in (self.players, self.ball_xyz, self.pitch)
        )
        return Moment(players, ball_xyz, float(pitch))


def play(seed: int, duration_s: float) -> Game:
    """A longer game with the same seed begins with the shorter one."""
    court = _Court(random.Random(seed))
    steps = int(duration_s / STEP_S) + 2
    players, ball_xyz, pitch = np.empty((steps, len(court.players), 9)), np.empty((steps, 3)), np.empty(steps)
    for step, _ in zip(range(steps), court.possessions(), strict=False):
        players[step] = [player.row() for player in court.players]
        ball_xyz[step], pitch[step] = (court.ball.real, court.ball.imag, court.ball_height_m), court.pitch
        court.step()
    return Game(players, ball_xyz, pitch, [event for event in court.events if event.release_s < duration_s])


def _unit(vector: complex) -> complex:
    return vector / (abs(vector) + 1e-9)


def _capped(vector: complex, length: float) -> complex:
    return vector if abs(vector) <= length else _unit(vector) * length


def _turned(angle: float, toward: complex, rate_hz: float) -> float:
    gap = math.remainder(cmath.phase(toward) - angle, math.tau)
    return angle + max(-0.7, min(0.7, gap)) * rate_hz * STEP_S


@dataclass(eq=False)
class _Player:
    place: complex
    spot: complex = 0j  # an attacker's goal, or a defender's offset from the ideal place
    velocity: complex = 0j
    body: float = -math.pi / 2
    head: float = -math.pi / 2
    stride: float = 0.0
    reach: float = 0.0  # 1 with hands on the ball
    guard: float = 0.0  # 1 in a defender's crouch
    watches_ball: bool = True
    next_move_s: float = 0.0
    next_look_s: float = 0.0

    def row(self) -> tuple[float, ...]:
        motion = (self.place.real, self.place.imag, self.velocity.real, self.velocity.imag)
        return (*motion, self.body, self.head, self.stride, self.reach, self.guard)

    def hands(self) -> complex:
        return self.place + cmath.rect(0.45, self.body)


class _Court:
    """The ball follows a script, a generator that yields once a step. The players react to it."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.side = rng.choice((3, 4))
        self.time_s = 0.0
        self.events: list[Event] = []
        spots = [self._spot(index) for index in range(self.side)]
        self.players = [_Player(spot, spot) for spot in spots]
        self.players += [_Player(spot + 1.8 * _unit(HOOP - spot)) for spot in spots]
        self.holder: int | None = WEARER  # or the one to whom a pass is flying
        self.intended: int | None = None  # None before a shot
        self.release_s = math.inf
        self.ball, self.ball_height_m = self.players[WEARER].hands(), CHEST_HEIGHT_M
        self.glance: int | Literal["hoop", "floor"] = "hoop"
        self.glance_error, self.pitch = 1 + 0j, -0.15

    def possessions(self) -> Iterator[None]:
        rng, holder = self.rng, WEARER
        while True:
            yield from self._hold(
                holder, rng.uniform(2.3, 3.6) if holder == WEARER else rng.uniform(0.5, 1.5)
            )
            receiver = self.intended
            if receiver is None:
                holder = yield from self._shoot(holder)
            else:
                yield from self._pass(holder, receiver)
                holder = receiver

    def _choose(self, holder: int) -> int | None:
        """Whom to pass to, or None to shoot. Open and near team-mates are likelier."""
        if holder >= self.side:
            return WEARER  # a defender's rebound is checked back to the top
        if self.rng.random() < 0.08:
            return None
        if holder != WEARER and self.rng.random() < 0.8:
            return WEARER
        mates = [index for index in range(1, self.side) if index != holder]
        weights = []
        for index in mates:
            place = self.players[index].place
            room_m = min(abs(place - defender.place) for defender in self.players[self.side :])
            weights.append(room_m / (2 + abs(place - self.players[holder].place)))
        return self.rng.choices(mates, weights)[0]

    def _hold(self, holder: int, duration_s: float) -> Iterator[None]:
        player, rng = self.players[holder], self.rng
        self.holder, self.intended, self.release_s = holder, self._choose(holder), self.time_s + duration_s
        if holder == WEARER:
            for attacker in self.players[: self.side]:
                attacker.next_look_s = self.time_s + rng.uniform(0, 0.3)
        hand, bounce_steps = rng.choice((0.4j, -0.4j, -0.4j)), rng.randint(16, 20)
        bounces = int((duration_s - 0.7) / STEP_S / bounce_steps) if rng.random() < 0.75 else 0
        for step in range(round(duration_s / STEP_S)):
            if holder == WEARER and rng.random() < 0.12 * STEP_S and self.release_s - self.time_s > 0.7:
                self.intended = self._choose(holder)  # a change of mind
            bounce, phase = divmod(step - 6, bounce_steps)
            offset, height_m = 0.45 + 0j, CHEST_HEIGHT_M
            if 0 <= bounce < bounces:
                if phase == 0:
                    self.events.append(Event("dribble", self.time_s, holder, None))
                offset = 0.55 + hand * 0.7
                height_m = BALL_RADIUS_M + 0.95 * abs(math.cos(math.pi * phase / bounce_steps))
            facing = cmath.rect(1, player.body)
            self.ball += player.velocity * STEP_S + 0.4 * (player.place + offset * facing - self.ball)
            self.ball_height_m += max(-0.2, min(0.2, height_m - self.ball_height_m))
            yield

    def _fly(self, target: _Player | complex, end_height_m: float, duration_s: float) -> Iterator[None]:
        """A parabola under gravity that bends a little to meet a moving catcher."""
        start, start_height_m, steps = self.ball, self.ball_height_m, round(duration_s / STEP_S)
        for step in range(1, steps + 1):
            part = step / steps
            end = target.hands() if isinstance(target, _Player) else target
            self.ball = start + (end - start) * part
            arc_m = 9.81 / 2 * duration_s**2 * part * (1 - part)
            self.ball_height_m = start_height_m + (end_height_m - start_height_m) * part + arc_m
            yield

    def _pass(self, passer: int, receiver: int) -> Iterator[None]:
        kind: Kind = "pass_to_wearer" if receiver == WEARER else "other_pass"
        self.events.append(Event("wearer_pass" if passer == WEARER else kind, self.time_s, passer, receiver))
        self.holder, self.release_s = receiver, math.inf
        catcher = self.players[receiver]
        yield from self._fly(catcher, CHEST_HEIGHT_M, 0.2 + abs(catcher.place - self.ball) / 13)

    def _shoot(self, shooter: int) -> Generator[None, None, int]:
        """Returns who collects the ball."""
        self.events.append(Event("shot", self.time_s, shooter, None))
        self.holder, self.release_s = None, math.inf
        yield from self._fly(HOOP, RIM_HEIGHT_M + BALL_RADIUS_M, 1.3)
        landing = HOOP + cmath.rect(self.rng.uniform(0.3, 2.0), self.rng.uniform(0, math.pi))
        yield from self._fly(landing, BALL_RADIUS_M, 0.9)
        nearest = min(range(1, len(self.players)), key=lambda index: abs(self.players[index].place - landing))
        self.holder = nearest
        yield from self._fly(self.players[nearest], CHEST_HEIGHT_M, 0.8)
        return nearest

    def _spot(self, index: int) -> complex:
        """Attackers keep their spacing: the wearer at the top, and a sector around the hoop for each mate."""
        if index == WEARER:
            return HOOP + cmath.rect(self.rng.uniform(6.0, 8.0), self.rng.uniform(1.15, 2.0))
        angle = 0.25 + (math.pi - 0.5) * (index - self.rng.random()) / (self.side - 1)
        return HOOP + cmath.rect(self.rng.uniform(2.8, 5.8), angle)

    def step(self) -> None:
        self.time_s += STEP_S
        for index, player in enumerate(self.players):
            self._move(index, player)
            if index == WEARER:
                self._scan(player)
            else:
                self._face(index, player)
            on_ball = index == self.holder and abs(self.ball - player.place) < 2.5
            player.reach += 0.3 * (on_ball - player.reach)
            player.guard += 0.1 * ((index >= self.side and index != self.holder) - player.guard)

    def _move(self, index: int, player: _Player) -> None:
        rng, attacks = self.rng, index < self.side
        if self.time_s >= player.next_move_s:
            player.next_move_s = self.time_s + rng.uniform(2.0, 5.0)
            player.spot = self._spot(index) if attacks else complex(rng.gauss(0, 0.6), rng.gauss(0, 0.6))
        goal = player.spot
        if not attacks:
            man = self.players[index - self.side].place
            goal += man + (2.4 if index == self.side else 1.5) * _unit(HOOP - man)
        wanted = _capped(1.5 * (goal - player.place), 1.0 if index == self.holder else 2.4)
        for other in self.players:
            gap = player.place - other.place
            if 0 < abs(gap) < 1.3:
                wanted += 7 * (1.3 - abs(gap)) * _unit(gap)
        player.velocity += 4 * STEP_S * (wanted - player.velocity)
        player.place += player.velocity * STEP_S
        player.stride += (2 + 3.2 * abs(player.velocity)) * STEP_S

    def _aim(self) -> complex:
        return HOOP if self.intended is None else self.players[self.intended].place

    def _face(self, index: int, player: _Player) -> None:
        if self.time_s >= player.next_look_s:
            player.next_look_s = self.time_s + self.rng.uniform(0.8, 2.0)
            chance = 0.2 if index >= self.side else 0.8 if index == self.intended else 0.45
            player.watches_ball = self.rng.random() < chance
        if index == self.holder:
            target = self.ball if self.release_s == math.inf else self._aim()
        elif player.watches_ball or (index == self.intended and self.release_s - self.time_s < 0.5):
            target = self.ball
        elif index >= self.side:
            target = self.players[index - self.side].place
        else:
            target = player.place + player.velocity if abs(player.velocity) > 0.8 else HOOP
        player.head = _turned(player.head, target - player.place, 9)
        player.body = _turned(player.body, cmath.rect(1, player.head), 8)

    def _scan(self, wearer: _Player) -> None:
        """The wearer glances about with the ball, looks where it is about to go, and follows it once gone."""
        rng = self.rng
        if self.time_s >= wearer.next_look_s:
            wearer.next_look_s = self.time_s + rng.uniform(0.5, 1.1)
            sights: list[int | Literal["hoop", "floor"]] = [
                self.intended or "hoop",
                rng.randrange(1, self.side),
                "hoop",
                "floor",
            ]
            self.glance = rng.choices(sights, (50, 28, 16, 6))[0]
            self.glance_error = cmath.rect(1, rng.gauss(0, 0.2))  # the eyes do part of the turning
        pitch = -0.15
        if self.holder != WEARER:
            target = self.ball
            pitch += 0.6 * max(0, math.atan2(self.ball_height_m - 1.7, abs(target - wearer.place)))
        elif self.release_s == math.inf:
            target = self.ball if abs(self.ball - wearer.place) > 1.5 else wearer.hands()
        elif self.release_s - self.time_s < 0.7:
            target = self._aim()
        else:
            target = self.players[self.glance].place if isinstance(self.glance, int) else HOOP
            pitch = -0.55 if self.glance == "floor" else pitch
        wearer.head = _turned(wearer.head, (target - wearer.place) * self.glance_error, 5)
        wearer.body = _turned(wearer.body, cmath.rect(1, wearer.head), 7)
        self.pitch += 5 * STEP_S * (pitch - self.pitch)
