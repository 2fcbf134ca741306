import os
import shutil
import socket

import pytest
from unattended import egopass

from models.errors import UserError
from models.settings import Settings
from pipeline import RunAll
from storage.core.downloads import BLAZEPOSE_FILE, blazepose_file, converted_folder, hub_folder
from tasks.core.graph import prepare, walk
from tasks.networks import people_finder


def test_a_filled_folder_stands_in_for_the_caches_and_is_mended(small_game, tmp_path, monkeypatch):
    models = tmp_path / "models"
    damaged = [models / BLAZEPOSE_FILE, models / "facebook/dinov2-small/model.safetensors"]
    damaged[1].parent.mkdir(parents=True)
    for path in damaged:
        path.write_bytes(b"half a download")

    egopass("fetch", "--models", models)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("storage.core.downloads._hub_snapshot", pytest.fail)
    settings = Settings(models=str(models))
    prepare(walk([RunAll(workdir=tmp_path / "run", videos=small_game / "videos", models=models)]))
    people_finder(settings, "cpu", 1)
    assert len(list(models.glob("converted/*/network.xml"))) == 2 and not (tmp_path / "cache").exists()
    shutil.rmtree(models)


def test_the_work_folder_and_why_decide_what_is_fetched(project, monkeypatch, capsys):
    monkeypatch.setattr("storage.core.model_files.hub_folder", lambda name, models: "here")
    monkeypatch.setattr("pipeline.commands.fetch.prepare", lambda stages: None)
    monkeypatch.setattr("pipeline.commands.fetch._convert", lambda settings, needs_detector: None)
    shutil.rmtree(project / "videos")

    egopass("fetch", project / "run", "--why", "--experiments")

    printed = capsys.readouterr().out
    assert all(name in printed for name in ("detr", "dinov2", "resnet50", "siglip2", "gpt2"))


def test_a_mistyped_work_folder_is_an_error(tmp_path):
    with pytest.raises(SystemExit, match="not a work folder"):
        egopass("fetch", tmp_path / "run")


def test_a_damaged_conversion_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    made = []

    def convert(folder):
        made.append((folder / "network.bin").write_bytes(b"weights" * 100))

    weights = converted_folder("key", convert) / "network.bin"
    converted_folder("key", convert)
    assert len(made) == 1
    weights.write_bytes(b"weights" * 90 + bytes(70))
    converted_folder("key", convert)
    assert len(made) == 2 and weights.read_bytes() == b"weights" * 100


def test_a_cache_that_holds_only_the_weights_is_completed_and_a_failure_names_its_cause(
    tmp_path, monkeypatch
):
    (tmp_path / "model.safetensors").touch()

    def snapshot_download(name, local_files_only, **_):
        if not local_files_only:
            raise ImportError("Using SOCKS proxy, but the 'socksio' package is not installed.")
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    with pytest.raises(UserError, match="'socksio' package is not installed"):
        hub_folder("timm/other")
    (tmp_path / "config.json").touch()
    assert hub_folder("timm/other") == tmp_path


@pytest.mark.parametrize(
    ("config", "lacking"),
    [
        ('{"architectures": ["DFineForObjectDetection"]}', "preprocessor_config.json"),
        ('{"model_type": "gpt2"}', "tokenizer.json"),
        ("{}", "model-2.safetensors"),
    ],
)
def test_any_file_that_another_library_left_out_is_fetched(tmp_path, monkeypatch, config, lacking):
    (tmp_path / "config.json").write_text(config)
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"a": "model-2.safetensors"}}')
    (tmp_path / "model-2.safetensors").touch()
    (tmp_path / lacking).unlink(missing_ok=True)
    served = []

    def snapshot_download(name, local_files_only, **_):
        for each in [] if local_files_only else served:
            (tmp_path / each).touch()
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    with pytest.raises(UserError, match=f"got no {lacking}"):
        hub_folder("someone/model")
    served.append(lacking)
    assert (hub_folder("someone/model") / lacking).exists()


def test_the_reason_why_pip_failed_is_shown(tmp_path, monkeypatch):
    with socket.socket() as closed:  # bound but not listening, so it refuses every connection
        closed.bind(("127.0.0.1", 0))
        for name in [
            name for name in os.environ if name.startswith("PIP_") or name.lower().endswith("_proxy")
        ]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/simple")
        monkeypatch.setenv("PIP_RETRIES", "1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        with pytest.raises(UserError, match="Connection refused"):
            blazepose_file()
