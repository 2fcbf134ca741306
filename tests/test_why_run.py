"""RunWhy and egopass why, through the real networks."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from footage import file_times, run_egopass, run_luigi
from PIL import Image

from models.why.language import language_tables
from pipeline.cli import main
from storage.core.downloads import hub_folder
from storage.results.why_sentences import read_sentence_scores
from storage.video.pictures import read_picture
from tasks import why_reading
from tasks.why.networks import GPT2, SIGLIP

BENCHMARK = Path(__file__).parents[1] / "benchmarks" / "language.py"
TABLE = """image,action,object,scene,motivation,split
red.png,painting,wall,room,work,train
blue.png,swimming,,sea,<b>relax</b>,train
,swimming,boat,sea,<b>relax</b>,train
navy.png,swimming,boat,sea,<b>relax</b>,test
,painting,wall,room,work,test
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    for colour in ("red", "blue", "navy"):
        Image.new("RGB", (80, 60), colour).save(folder / f"{colour}.png")
    (folder / "labels.csv").write_text(TABLE)
    done = run_luigi("RunWhy", "--labels", folder / "labels.csv", "--workdir", folder / "run")
    assert done.returncode == 0, done.stderr
    return folder / "run"


def test_scores_and_report(run):
    scores = json.loads((run / "scores.json").read_text())
    assert (scores["n"], len(scores["given"])) == (1, 8)
    for method in ("full", "vision_only", "zero_shot", "frequency"):
        assert {"median_rank", "mean_rank"} <= scores["methods"][method].keys()
    assert scores["given"]["action, object, scene"]["full"]["mean_rank"] == 1
    page = (run / "report.html").read_text()
    assert "&lt;b&gt;relax" in page and "<b>relax" not in page


def test_a_second_run_does_nothing_and_status_says_done(run):
    before = file_times(run)
    assert run_luigi("RunWhy", "--workdir", run).returncode == 0
    assert file_times(run) == before
    assert run_egopass("status", run).stdout.count(" done") == 6


def test_why_prints_k_sentences_in_the_trained_vocabulary(run, capsys):
    main(["why", str(run.parent / "navy.png"), "--workdir", str(run), "--top", "3"])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 3
    for line in lines:
        assert re.fullmatch(r"\d\. (swimming|painting) .+ because they want to (work|<b>relax</b>)", line)


def test_why_names_an_unreadable_picture_and_an_untrained_folder(run):
    with pytest.raises(SystemExit, match=r"labels\.csv cannot be read"):
        main(["why", str(run.parent / "labels.csv")])
    with pytest.raises(SystemExit, match="train one with"):
        main(["why", str(run.parent / "red.png"), "--workdir", str(run.parent)])


def test_without_training_a_box_picks_whom_to_read(shared_data, monkeypatch):
    few_words = [["skiing", "playing"], ["skis", "racket"], ["mountain", "tennis court"], ["ski", "win"]]
    monkeypatch.setattr(why_reading, "BUILT_IN", few_words)
    why_reading._built_in.cache_clear()
    photos = shared_data / "coco_people" / "images"
    both = np.hstack([read_picture(photos / f"000000000{n}.jpg", (300, 300)) for n in (785, 885)])
    boxes = np.array([[100, 50, 200, 250], [400, 50, 500, 250]])
    readings = [why_reading.explain(both, box)[0] for box in boxes]
    why_reading._built_in.cache_clear()
    assert [(each.object, each.scene) for each in readings] == [
        ("skis", "mountain"),
        ("racket", "tennis court"),
    ]


def test_shared_prefixes_give_the_scores_of_one_sentence_at_a_time(monkeypatch):
    from models.why import gpt2

    monkeypatch.setattr(gpt2, "PREFIXES_PER_PASS", 60)
    one_at_a_time = runpy.run_path(str(BENCHMARK))["one_at_a_time"]
    sentences = []
    words = [["sitting"], ["frisbee", "teddy bear"], ["café"], ["wait", "get open"]]
    language_tables(words, lambda asked: sentences.extend(asked) or np.zeros(len(asked)))
    scores = gpt2.Gpt2(hub_folder(GPT2)).log_probabilities(sentences)
    assert scores[::3] == pytest.approx(one_at_a_time(hub_folder(GPT2), sentences[::3])[0], abs=1e-3)


def test_embeddings_equal_those_of_transformers_own_preprocessing():
    import torch
    from transformers import AutoModel, AutoProcessor

    folder, phrase = hub_folder(SIGLIP), "a photo of a person skiing."
    picture = Image.radial_gradient("L").resize((300, 180)).convert("RGB")
    inputs = AutoProcessor.from_pretrained(folder)(
        text=[phrase], images=[picture], padding="max_length", max_length=64, return_tensors="pt"
    )
    with torch.inference_mode():
        expected = AutoModel.from_pretrained(folder)(**inputs)
    siglip = why_reading._siglip("", why_reading.cores())
    assert siglip.embed_phrases([phrase]) == pytest.approx(expected.text_embeds.numpy(), abs=1e-4)
    assert siglip.embed_pictures([np.asarray(picture)])[0] @ expected.image_embeds[0].numpy() > 0.999


def test_a_damaged_sentence_cache_counts_as_empty(tmp_path):
    (tmp_path / "sentences.h5").write_bytes(b"cut off")
    assert [len(each) for each in read_sentence_scores(tmp_path / "sentences.h5")] == [0, 0]
