import json
from types import SimpleNamespace

import numpy as np
from footage import build, posed_frame

from models.evaluation.kits import dressed_like
from models.lead import at_lead, followed_box
from models.records import Label
from pipeline import Run

BOX = (10, 10, 50, 110)


def test_labels_move_only_to_another_lead():
    timed = [(0.5, 2.5), (10.0, 12.0), (20.8, 22.0), (30.0, 32.0), (10.5, None)]
    labels = [
        Label("a.mp4", time_s, BOX, release_s=release_s)
        for time_s, release_s in sorted(timed, key=lambda each: each[0])
    ]

    def times_s(lead_s):
        return [(each.time_s, each.drawn_s) for each in at_lead(labels, lead_s)]

    assert at_lead(labels, 2) == labels  # the third was confirmed where its receiver came into view
    assert times_s(1) == [(1.5, 0.5), (10.5, None), (11, 10), (20.8, None), (31, 30)]
    assert times_s(3) == [(9, 10), (10.5, None), (19, 20.8), (29, 30)]


def test_a_label_follows_its_player_or_is_lost():
    def frame(time_s, boxes, tracks, scores=(1, 1)):
        return SimpleNamespace(
            time_s=time_s, boxes_xyxy=np.array(boxes), track=np.array(tracks), scores=np.array(scores)
        )

    away, label = (200, 10, 240, 110), Label("a.mp4", 1.0, BOX, drawn_s=0.0)
    first = frame(0.0, [away, BOX], [4, 7])
    assert tuple(followed_box(label, [first, frame(1.0, [away, BOX], [7, 4])])) == away
    assert followed_box(label, [first, frame(1.0, [away, BOX], [8, 4])]) is None
    assert followed_box(label, [first, frame(1.0, [away, BOX], [7, 4], scores=(0, 1))]) is None
    assert followed_box(label, [frame(0.0, [away, away], [4, 7]), frame(1.0, [away, BOX], [7, 4])]) is None


def test_a_confirmed_pass_is_scored_at_another_lead(project):
    label = (project / "labels.csv").read_text().splitlines()[-2]
    time_s = float(label.split(",")[1])
    (project / "labels.csv").write_text(f"video,time_s,x,y,w,h,split,release_s\n{label},{time_s + 2}\n")
    assert build("ScoreTest", project / "run", lead_s=1.6)
    summary, row = json.loads((project / "run/scores.json").read_text()), Run(project / "run").scores()[0]
    assert (summary["n"], summary["moved"], summary["lost"], summary["settings"]["lead_s"]) == (1, 1, 0, 1.6)
    assert row["time_s"] == round(time_s + 0.4, 6) and row["answer_x"] != float(label.split(",")[2])


def test_team_mates_are_told_by_their_clothes():
    pixels, boxes = np.full((180, 320, 3), 128, np.uint8), [[x, 60, x + 80, 280] for x in (20, 240, 460)]
    for (x1, y1, x2, y2), colour in zip(boxes, [(200, 30, 30), (30, 30, 200), (195, 32, 30)], strict=True):
        pixels[y1 // 2 : y2 // 2, x1 // 2 : x2 // 2] = colour
    assert dressed_like(pixels, posed_frame(boxes), np.array(boxes[0])).tolist() == [True, False, True]
    assert dressed_like(pixels, posed_frame(boxes[:2]), np.array(boxes[0])) is None
