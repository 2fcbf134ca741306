"""Draws docs/result.jpg from the work folder of `make run`."""

from pathlib import Path

import numpy as np

from models.drawing import paint
from models.evaluation.records import RANKER, STUDENT, FrameScore
from pipeline import ScoreTest
from storage.results.frames import read_frames
from storage.results.scores import read_frame_scores
from storage.video.pictures import encode_jpeg

TILE = (512, 288)


def panels(scores: ScoreTest, scored: FrameScore) -> list[np.ndarray]:
    poses = next(each for each in scores.requires()["poses"] if each.source_name == scored.video)
    (frame,) = read_frames(poses.requires().path, [scored.row])
    student, ranker, tiles = scored.picks[STUDENT], scored.picks[RANKER], []
    for title, box, colour, text in (
        ("student: one frame", student.box_xyxy, paint.WHITE, ""),
        (
            "ranker: the teams and the last seconds",
            ranker.box_xyxy,
            paint.ORANGE,
            f"{ranker.probability:.0%}",
        ),
        ("who got the pass 2 s later", scored.answer_xyxy, paint.GREEN, ""),
    ):
        tiles.append(paint.scaled(frame.pixels, TILE))
        paint.draw_box(tiles[-1], box * TILE[0] / frame.source_size[0], colour, 2, text)
        paint.draw_text(tiles[-1], title, (4, 22), paint.WHITE, 0.55)
    return tiles


if __name__ == "__main__":
    scores = ScoreTest()
    frames = read_frame_scores(scores.path)
    mended = [each for each in frames if each.picks[RANKER].right and not each.picks[STUDENT].right]
    tiles = [tile for each in (mended[0], mended[-1]) for tile in panels(scores, each)]
    Path("docs/result.jpg").write_bytes(encode_jpeg(paint.contact_sheet(tiles, 3)))
