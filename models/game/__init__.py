"""The built-in game: a simulated pick-up game, filmed from one player's head."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from models.game.body import dress, pose
from models.game.camera import head_camera
from models.game.gym import build_gym, draw_gym
from models.game.render import Box, draw_play, flatten, visible_box
from models.game.simulation import WEARER, Event, Game, play
from models.records import Size
from models.settings import Settings

__all__ = ["WEARER", "Event", "Game", "Shot", "film", "film_play", "play"]


@dataclass(frozen=True, eq=False)
class Shot:
    """One frame. It has a box only the default lead before a pass by the wearer to someone who is in view."""

    pixels: np.ndarray  # (rows, columns, 3) RGB uint8
    receiver_xyxy: Box | None


def film(
    seed: int, duration_s: float, fps: int = 5, size: Size = (640, 360), field_of_view_deg: float = 90.0
) -> Iterator[Shot]:
    """Frame i shows play(seed, duration_s) at i / fps seconds. The field of view is horizontal."""
    return film_play(play(seed, duration_s), seed, duration_s, fps, size, field_of_view_deg)


def film_play(
    game: Game, seed: int, duration_s: float, fps: int, size: Size, field_of_view_deg: float
) -> Iterator[Shot]:
    """Any game, with the hall and the clothes of this seed."""
    rng = random.Random(f"looks {seed}")
    looks, panels = dress(rng, game.players.shape[1]), build_gym(rng)
    passes = (event for event in game.events if event.kind == "wearer_pass")
    receivers = {round((event.release_s - Settings.lead_s) * fps): event.receiver for event in passes}
    for index in range(round(duration_s * fps)):
        moment = game.at(index / fps)
        camera = head_camera(moment, size, field_of_view_deg)
        flat = flatten(pose(moment, looks), camera)
        receiver = receivers.get(index)
        box = None if receiver is None else visible_box(flat, receiver, camera)
        yield Shot(draw_play(draw_gym(panels, camera), flat, moment, camera), box)
