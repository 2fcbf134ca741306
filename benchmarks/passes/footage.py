"""Films games whose passes are known."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from models.game import Game, film_play, play
from models.game.body import dress, pose
from models.game.camera import head_camera
from models.game.render import flatten
from models.game.simulation import STEP_S
from storage.video.encoding import write_video
from storage.video.header import SIMULATED_TAG

SIZE = (640, 360)
SKIPPED_S = 20
HELD_S, CATCH_S = 0.4, 1.0  # a pass with less footage before or after it counts neither way


@dataclass(frozen=True)
class Scene:
    """One unbroken shot."""

    game: Game
    seed: int
    duration_s: int


@dataclass(frozen=True)
class Truth:
    release_s: float
    start_s: float  # of its scene
    scene: Scene
    receiver: int

    @property
    def is_whole(self) -> bool:
        return HELD_S <= self.release_s - self.start_s <= self.scene.duration_s - CATCH_S


@dataclass(frozen=True)
class Reel:
    name: str
    scenes: list[Scene]
    fps: int = 5
    field_of_view_deg: float = 90.0

    def passes(self) -> list[Truth]:
        starts_s = np.cumsum([0, *(scene.duration_s for scene in self.scenes)]).tolist()
        return [
            Truth(start_s + event.release_s, start_s, scene, event.receiver)
            for start_s, scene in zip(starts_s, self.scenes, strict=False)
            for event in scene.game.events
            if event.kind == "wearer_pass" and event.receiver is not None
        ]

    def receiver_xyxy(self, truth: Truth, time_s: float) -> np.ndarray:
        """Their box at any time of the scene, hidden or not; empty where they are out of view."""
        scene = truth.scene
        if not 0 <= time_s - truth.start_s < scene.duration_s:
            return np.zeros(4)
        moment = scene.game.at(time_s - truth.start_s)
        looks = dress(random.Random(f"looks {scene.seed}"), len(moment.players))
        flat = flatten(pose(moment, looks), head_camera(moment, SIZE, self.field_of_view_deg))
        boxes = flat.boxes_xyxy[flat.owners == truth.receiver]
        return (
            np.r_[boxes[:, :2].min(0), boxes[:, 2:].max(0)].clip(0, SIZE * 2) if len(boxes) else np.zeros(4)
        )

    def film(self, folder: Path) -> None:
        cv2.setNumThreads(1)
        shots = (
            shot
            for scene in self.scenes
            for shot in film_play(
                scene.game, scene.seed, scene.duration_s, self.fps, SIZE, self.field_of_view_deg
            )
        )
        if not (folder / self.name).exists():
            timed = ((index / self.fps, shot.pixels) for index, shot in enumerate(shots))
            write_video(folder / self.name, timed, self.fps, SIMULATED_TAG)


def whole_games(seeds: range, fps: int = 5, field_of_view_deg: float = 90.0) -> list[Reel]:
    return [Reel(f"{seed}.mp4", [Scene(play(seed, 60), seed, 60)], fps, field_of_view_deg) for seed in seeds]


def cut_games(seeds: range) -> list[Reel]:
    """Plays of 4 to 9 s from different games, with a hard cut after each."""
    reels = []
    for seed in seeds:
        lengths_s = {
            100 * seed + index: random.Random(100 * seed + index).randint(4, 9) for index in range(8)
        }
        scenes = [
            Scene(_from_the_middle(each, length_s), each, length_s) for each, length_s in lengths_s.items()
        ]
        reels.append(Reel(f"{seed}.mp4", scenes))
    return reels


def _from_the_middle(seed: int, duration_s: int) -> Game:
    """Every game starts with the ball in the wearer's hands, and a cut should not."""
    game, skipped = play(seed, SKIPPED_S + duration_s), round(SKIPPED_S / STEP_S)
    events = [replace(each, release_s=each.release_s - SKIPPED_S) for each in game.events]
    tracks = (track[skipped:] for track in (game.players, game.ball_xyz, game.pitch))
    return Game(*tracks, [each for each in events if each.release_s >= -CATCH_S])
