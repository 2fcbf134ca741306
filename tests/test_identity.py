"""Knowing a file, a model or a folder again."""

import shutil

from footage import pattern_video

from storage.core import hashing as identity
from storage.core.workdir import read_remembered, remember


def test_a_rotation_corrected_in_place_is_another_video(tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "SAMPLE_BYTES", 64)  # as few of its bytes as of a long video's
    path = pattern_video(tmp_path / "a.mp4")
    before, content = identity.sampled_id(path), bytearray(path.read_bytes())
    content[content.rindex(b"tkhd") + 44] ^= 0xFF
    path.write_bytes(content)
    assert identity.sampled_id(path) != before


def test_a_config_changes_with_the_one_that_it_extends(tmp_path):
    (tmp_path / "config.py").write_text("_base_ = ['base.py']")
    ids = set()
    for text in ("depth = 1", "depth = 2"):
        (tmp_path / "base.py").write_text(text)
        ids.add(identity.model_id(str(tmp_path / "config.py")))
    assert len(ids) == 2


def test_a_work_folder_inside_its_footage_finds_it_again(tmp_path):
    footage = tmp_path / "footage"
    pattern_video(footage / "day1" / "a.mp4", seconds=0.1)
    remember(footage / "a run", {"videos": str(footage)})
    shutil.copytree(footage / "a run", tmp_path / "alone")
    shutil.copytree(footage, tmp_path / "together")
    assert read_remembered(tmp_path / "alone")["videos"] == str(footage)
    assert read_remembered(tmp_path / "together" / "a run")["videos"] == str(tmp_path / "together")
