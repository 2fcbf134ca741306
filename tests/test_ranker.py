"""The ranker, on made-up features and histories. test_ranker_runs.py runs it through the stages."""

import json
from dataclasses import replace

import numpy as np
import pytest
from footage import posed_frame
from scipy.spatial.transform import Rotation

from models.ranker.features import FEATURES, features
from models.ranker.head import EYES_LEAD_S, off_gaze_rad, past_places
from models.ranker.history import History
from models.ranker.model import WRONG_SHARE, Example, Ranker, train_ranker
from models.ranker.play import Play
from models.ranker.teams import Exchange, Teams
from models.records import HeadMotion
from models.tracking.clothes import clothes
from models.tracking.lens import Lens

KIT = list(FEATURES).index("kit")
BOXES = np.array([[40 + 150 * n, 80, 110 + 150 * n, 280] for n in range(4)], np.float32)
RED, BLUE = (200, 30, 40), (30, 40, 160)


def hall(*colours):
    pixels = np.full((360, 640, 3), 150, np.uint8)
    for (x1, y1, x2, y2), colour in zip(BOXES.astype(int), colours, strict=True):
        pixels[y1:y2, x1:x2] = colour
    return pixels


def caught_by(kit, other, times_s):
    return [Exchange(time_s, clothes(hall(kit, kit, other, other), BOXES)) for time_s in times_s]


def made_up(count, seed, wrong_share=0.0):
    """Five players a frame. The receiver is drawn by the student's score and, more, by the kit."""
    rng, examples = np.random.default_rng(seed), []
    for number in range(count):
        table = rng.normal(size=(5, len(FEATURES)))
        receiver = int((table[:, 0] + 2.5 * table[:, KIT] + rng.gumbel(size=5)).argmax())
        if rng.random() < wrong_share:
            receiver = (receiver + rng.integers(1, 5)) % 5
        examples.append(Example(table, receiver, number))
    return examples


def accuracy(ranker, examples):
    return np.mean([ranker.probabilities(each.features).argmax() == each.receiver for each in examples])


@pytest.mark.parametrize("wrong_share", [0, 1 / 3])
def test_it_learns_what_the_passes_show_though_a_third_are_wrong(wrong_share):
    ranker, unseen = train_ranker(made_up(150, 0, wrong_share)), made_up(500, 1)
    assert accuracy(ranker, unseen) > accuracy(Ranker(), unseen) + 0.25


@pytest.mark.parametrize("examples", [[], made_up(5, 0), *(made_up(150, seed, 1) for seed in range(3))])
def test_with_no_few_or_only_wrong_passes_it_picks_as_the_student(examples):
    ranker = train_ranker(examples)
    for each in made_up(50, 1):
        assert ranker.probabilities(each.features).argmax() == each.features[:, 0].argmax()


def test_probabilities_leave_room_for_an_absent_receiver():
    assert Ranker().probabilities(np.zeros((1, len(FEATURES)))) == pytest.approx([0.95])
    ranker, unseen = train_ranker(made_up(300, 0, WRONG_SHARE)), made_up(1000, 1)
    chances = [ranker.probabilities(each.features) for each in unseen]
    assert np.mean([each.sum() for each in chances]) == pytest.approx(0.95, abs=0.02)
    assert np.mean([each.max() for each in chances]) == pytest.approx(
        0.95 * accuracy(ranker, unseen), abs=0.05
    )
    assert Ranker.of(json.loads(json.dumps(ranker.about()))).weights == list(ranker.weights)


def test_the_memory_of_teams_starts_empty_and_follows_a_change():
    teams = Teams(caught_by(RED, BLUE, range(10, 31)) + caught_by(BLUE, RED, range(31, 40)))
    worn = clothes(hall(RED, BLUE, RED, BLUE), BOXES)
    np.testing.assert_allclose(teams.evidence(9.9, worn), 0, atol=1e-9)
    for time_s, mate, opponent in ((10, 0, 1), (30, 0, 1), (35, 1, 0)):
        evidence = teams.evidence(time_s, worn)[:, 0]
        assert evidence[mate] > 0 > evidence[opponent]


def test_a_turn_of_the_head_is_undone():
    turn = Rotation.from_rotvec([0, 0.3, 0])  # to the right, so what is ahead now lay to the right before
    motion = HeadMotion(np.array([0, 0.2]), np.array([[np.nan] * 3, turn.as_rotvec()]), np.zeros((2, 2)))
    ages_s, past = past_places(np.array([[0.0, 0, 1]]), motion, 0.2)
    assert ages_s.tolist() == [0, 0.2]
    np.testing.assert_allclose(past[:, 0], [[0, 0, 1], [np.sin(0.3), 0, np.cos(0.3)]], atol=1e-6)


def test_a_player_who_runs_past_a_still_head_was_off_its_gaze():
    motion = HeadMotion(np.arange(6) / 5, np.zeros((6, 3)), np.tile([0.5, 0.01], (6, 1)))
    # This fisheye has 320 pixels to the radian, so the player was 0.2 to the right a second ago.
    before, now = posed_frame([[364, 180, 404, 280]]), np.array([[300, 180, 340, 280]])
    heads_m = Lens(0.5, 0.01).heads_m(now, before.source_size)
    found = off_gaze_rad(heads_m, 1.0, History([before], motion))
    np.testing.assert_allclose(found[:, 0], 0.2 * (np.arange(5) / 5 - EYES_LEAD_S), atol=1e-3)


def test_features_are_the_same_if_the_history_ends_at_the_frame():
    rng, times_s = np.random.default_rng(0), np.arange(100) / 5
    motion = HeadMotion(times_s, rng.normal(0, 0.1, (100, 3)), rng.uniform(0.3, 0.6, (100, 2)))
    samples = [replace(posed_frame(BOXES), time_s=time_s, in_play=True) for time_s in (6.0, 12.0)]
    known = caught_by(RED, BLUE, [7, 9]) + caught_by(BLUE, RED, [11, 13])
    pixels, heat, tables = hall(RED, BLUE, RED, BLUE), rng.random((90, 160)), []
    for time_s in (4.0, 8.0, 11.0):
        frame, rows = replace(samples[0], time_s=time_s), times_s <= time_s
        cut = History(
            [each for each in samples if each.time_s <= time_s],
            HeadMotion(times_s[rows], motion.turns_rad[rows], motion.lens[rows]),
            Teams([each for each in known if each.known_s <= time_s]),
        )
        tables.append(features(frame, pixels, heat, History(samples, motion, Teams(known))))
        np.testing.assert_array_equal(features(frame, pixels, heat, cut), tables[-1])
    assert len({table.tobytes() for table in tables}) == 3


def test_play_lasts_for_a_minute_after_a_sure_ball():
    seen = {0: 0.0, 5: 0.2, 10: 0.9, 70: 0.0, 71: 0.0}
    samples = (
        replace(posed_frame([]), time_s=at, balls=np.array([[0, 0, 9, 9, score]]))
        for at, score in seen.items()
    )
    assert [each.in_play for each in map(Play(), samples)] == [False, False, True, True, False]


def test_footage_with_no_history_gets_the_students_pick():
    ranker, frame = Ranker([0.1] + [1.0] * (len(FEATURES) - 1)), posed_frame(BOXES)
    heat, pixels = np.zeros((90, 160)), hall(RED, BLUE, RED, BLUE)
    heat[:, :40] = 0.5
    heat += 0.1
    assert ranker.rank(frame, pixels, heat, None).argmax() == 0
    assert ranker.rank(frame, pixels, heat, History()).argmax() != 0
