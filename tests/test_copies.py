import shutil
from functools import partial

import numpy as np
import pytest
from footage import ffmpeg
from PIL import Image
from scenes import film, scene

from models.records import Provenance, Survey
from models.split import copies
from models.split.copies import Footage, find_copies, nearest_in_other_set
from models.split.signatures import people_spans, sign
from storage.results.survey import read_survey, write_survey
from storage.video.encoding import write_video
from storage.video.sources import exact_frames, find_sources, sampled_frames


def signed(folder, shows_people=True):
    footage = {}
    for source in find_sources(folder):
        decode = None if source.pictures else partial(exact_frames, source, side_px=108, threads=1)
        samples = list(sampled_frames(source, 1, 540, 1))
        footage[source.name] = Footage(sign(samples, np.full(len(samples), shows_people), decode), decode)
    return footage


def stills(folder, *moments, head_camera=True):
    folder.mkdir()
    for index, (play, time_s) in enumerate(moments):
        Image.fromarray(scene(play, time_s, head_camera)[0]).resize((384, 216)).save(folder / f"{index}.jpg")


@pytest.mark.parametrize("head_camera", [True, False])
def test_copies_are_known_by_their_frames_and_other_plays_in_the_hall_are_none(tmp_path, head_camera):
    game, *_ = [film(tmp_path / f"play{play}.mp4", play, head_camera=head_camera) for play in range(3)]
    options = {
        "remux.mkv": "-c copy",
        "small.mp4": "-vf scale=iw/2:-2 -crf 28",
        "trim.mp4": "-ss 2.5 -t 4",  # every sample falls between two of the original's
        "rate.mp4": "-ss 1.4 -r 12",
        "graded.mp4": "-ss 0.5 -vf eq=contrast=1.2:gamma=1.2,pad=iw*1.5:ih:iw/4",
    }
    ffmpeg("-i", game, *(word for name in options for word in (*options[name].split(), tmp_path / name)))
    stills(tmp_path / "stills", *((0, second + 0.5) for second in range(7)), head_camera=head_camera)
    stills(tmp_path / "other", *((9, second + 0.5) for second in range(7)), head_camera=head_camera)
    footage = signed(tmp_path)
    unrelated = {name: footage[name] for name in ("play1.mp4", "play2.mp4", "other")}
    for name in (*options, "stills"):
        pair = {"play0.mp4": footage["play0.mp4"], name: footage[name]}
        assert find_copies(unrelated | pair) == [("play0.mp4", name)]


def test_a_copied_folder_does_not_hide_the_videos_that_its_stills_were_cut_from(tmp_path):
    for play in range(3):
        film(tmp_path / f"play{play}.mp4", play, 5)
    stills(tmp_path / "stills", *((play, second + 0.3) for play in (0, 2) for second in range(4)))
    shutil.copytree(tmp_path / "stills", tmp_path / "backup")
    pairs = find_copies(signed(tmp_path))
    assert len(pairs) == 3 and {*sum(pairs, ())} == {"backup", "stills", "play0.mp4", "play2.mp4"}


def test_two_cuts_are_copies_only_where_they_overlap(tmp_path):
    game = film(tmp_path / "game.mp4", 0, 12)
    (cuts := tmp_path / "cuts").mkdir()
    ffmpeg(
        "-i", game, "-t", 6, cuts / "a.mp4", "-ss", 3.5, "-t", 4.5, cuts / "b.mp4", "-ss", 8, cuts / "c.mp4"
    )
    assert find_copies(signed(cuts)) == [("a.mp4", "b.mp4")]


def test_black_frames_cards_and_footage_of_nobody_prove_nothing(tmp_path):
    card, black = scene(7, 0)[0], np.zeros_like(scene(7, 0)[0])
    for play in range(2):
        frames = [*[black] * 20, *[card] * 30, *(scene(play, step / 10)[0] for step in range(30))]
        write_video(tmp_path / f"{play}.mp4", ((step / 10, each) for step, each in enumerate(frames)), 10)
    assert find_copies(signed(tmp_path)) == []
    ffmpeg("-i", tmp_path / "0.mp4", tmp_path / "copy.mp4")
    assert find_copies(signed(tmp_path)) == [("0.mp4", "copy.mp4")]
    assert find_copies(signed(tmp_path, shows_people=False)) == []


def test_the_neighbour_search_is_exact_when_small_and_finds_near_twins_when_large(monkeypatch):
    random = np.random.default_rng(0)
    vectors, sets = random.normal(size=(1000, 16)).astype("f4"), np.arange(1000) // 100
    vectors[500:] = vectors[:500] + random.normal(0, 0.05, (500, 16))
    apart = np.where(sets[:, None] == sets, np.inf, ((vectors[:, None] - vectors) ** 2).sum(2))
    nearest, distances = nearest_in_other_set(vectors, sets)
    assert (nearest == apart.argmin(1)).all() and distances == pytest.approx(apart.min(1), abs=1e-4)
    monkeypatch.setattr(copies, "LEAF_FRAMES", 64)
    assert (nearest_in_other_set(vectors, sets)[0] == nearest).mean() > 0.98


@pytest.mark.parametrize("pairs", [(), (("a", "é"),)])
def test_the_survey_holds_when_each_video_shows_people(tmp_path, pairs):
    spans = people_spans(np.arange(6.0), np.array([1, 0, 0, 1, 1, 1], bool), 5.5)
    assert spans == ((0, 1), (3, 5.5))
    survey = Survey(pairs, {"a": spans, "b": (), "é": ((0, 2),)})
    write_survey(tmp_path / "survey.h5", Provenance("survey", "SurveyFootage", "0", {}, []), survey)
    assert read_survey(tmp_path / "survey.h5") == survey
