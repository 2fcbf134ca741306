"""Passes of real NBA games as plays for the simulator's camera: ten players, and a ball that no script moves.

The tracks give places only. The wearer's gaze and everyone's direction are invented here.
"""

import csv
import random
from pathlib import Path

import numpy as np
from scipy.interpolate import interp1d
from scipy.ndimage import gaussian_filter1d

from models.game import Event, Game
from models.game.simulation import STEP_S

RATE_HZ = 5
BEFORE_S, AFTER_S = 3.0, 2.0
LENGTH_M, WIDTH_M = 28.65, 15.24


def plays(folder: Path, games: list[str]) -> list[Game]:
    """One for each pass with enough tracking around it, in a half court, seen by the passer."""
    with (folder / "passes.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["game"][:3] in games]
    tracks = {name: dict(np.load(folder / f"{name}.npz")) for name in {row["game"] for row in rows}}
    found = []
    for row in rows:
        game, release, passer = tracks[row["game"]], int(row["release_frame"]), int(row["passer"])
        span = slice(max(release - round(BEFORE_S * RATE_HZ), 0), release + round(AFTER_S * RATE_HZ) + 2)
        whole = (game["sequence"][span] == int(row["sequence"])).sum() == (BEFORE_S + AFTER_S) * RATE_HZ + 2
        alone = not any(
            other is not row
            and (other["game"], other["passer"]) == (row["game"], row["passer"])
            and span.start <= int(other["release_frame"]) < span.stop
            for other in rows
        )
        order = [passer, *(index for index in range(10) if index != passer)]
        places = np.concatenate([game["players"][span][:, order], game["ball"][span, None, :2]], axis=1)
        places = (LENGTH_M, WIDTH_M) - places if places[..., 0].mean() > LENGTH_M / 2 else places
        if whole and alone and places[:, [0, -1], 0].max() < LENGTH_M / 2:
            floor = WIDTH_M / 2 - places[..., 1] + 1j * places[..., 0]
            receiver = order.index(int(row["receiver"]))
            found.append(_play(floor, game["ball"][span, 2], receiver, random.Random(release)))
    return found


def _play(floor: np.ndarray, ball_height_m: np.ndarray, receiver: int, rng: random.Random) -> Game:
    tracked_s = np.arange(len(floor)) / RATE_HZ
    times_s = np.arange(0, tracked_s[-1], STEP_S)
    floor, ball_height_m = (interp1d(tracked_s, track, axis=0)(times_s) for track in (floor, ball_height_m))
    places, ball = floor[:, :-1], floor[:, -1]
    velocities = np.gradient(places, STEP_S, axis=0)
    watching = np.array([rng.random() < 0.6 or index == receiver for index in range(10)])
    toward = np.where(watching, ball[:, None] - places, velocities + 0.1j)
    error = np.interp(
        times_s, [0, BEFORE_S - 2, BEFORE_S], [rng.gauss(0, spread) for spread in (0.6, 0.35, 0.2)]
    )
    toward[:, 0] = (places[:, receiver] - places[:, 0]) * np.exp(1j * error)
    angles = gaussian_filter1d(np.unwrap(np.angle(toward), axis=0), 4, axis=0)
    strides = np.cumsum(2 + 3.2 * abs(velocities), axis=0) * STEP_S
    reach = gaussian_filter1d((abs(ball[:, None] - places) < 0.8).astype(float), 3, axis=0)
    motion = (places.real, places.imag, velocities.real, velocities.imag)
    players = np.stack([*motion, angles, angles, strides, reach, 0 * reach], axis=-1)
    ball_xyz = np.column_stack([ball.real, ball.imag, ball_height_m.clip(0.12)])
    return Game(players, ball_xyz, np.full(len(times_s), -0.1), [Event("wearer_pass", BEFORE_S, 0, receiver)])
