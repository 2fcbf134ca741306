import shutil

import pytest
from unattended import egopass

from models.settings import Settings
from storage.core.downloads import BLAZEPOSE_FILE
from tasks.networks import people_finder
from tasks.pretrained import fetch_people_models
from tasks.student.train import TrainStudent


def test_a_filled_folder_stands_in_for_the_caches_and_is_mended(tmp_path, monkeypatch):
    models = tmp_path / "models"
    damaged = [models / BLAZEPOSE_FILE, models / "facebook/dinov2-small/model.safetensors"]
    damaged[1].parent.mkdir(parents=True)
    for path in damaged:
        path.write_bytes(b"half a download")

    egopass("fetch", "--models", models)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("storage.core.downloads._hub_snapshot", pytest.fail)
    settings = Settings(models=str(models))
    fetch_people_models(settings)
    TrainStudent.fetch_models(settings)
    people_finder(settings, "cpu", 1)
    assert len(list(models.glob("converted/*/network.xml"))) == 2 and not (tmp_path / "cache").exists()
    shutil.rmtree(models)


def test_the_work_folder_and_why_decide_what_is_fetched(project, monkeypatch, capsys):
    monkeypatch.setattr("pipeline.commands.fetch.hub_folder", lambda name, models: "here")
    monkeypatch.setattr("pipeline.commands.fetch._convert", lambda settings: None)
    shutil.rmtree(project / "videos")

    egopass("fetch", project / "run", "--why", "--experiments")

    printed = capsys.readouterr().out
    assert all(name in printed for name in ("detr", "dinov2", "resnet50", "siglip2", "gpt2"))


def test_a_mistyped_work_folder_is_an_error(tmp_path):
    with pytest.raises(SystemExit, match="not a work folder"):
        egopass("fetch", tmp_path / "run")
