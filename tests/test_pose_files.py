import pytest

from models.errors import UserError
from storage.pose_import.files import find_pose_files


def find(root, files, sources):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    found = find_pose_files(root, sources)
    return {source: [path.relative_to(root).as_posix() for path in paths] for source, paths in found.items()}


@pytest.mark.parametrize("folder", ["", "a/", "clip/", "a/clip/", "a/clip.mp4/", "run1/a/", "a/predictions/"])
def test_openpose_frames_are_found_in_order(tmp_path, folder):
    frames = [f"{folder}clip_{number:012d}_keypoints.json" for number in (2, 10)]
    others = [f"{folder}clip_2_000000000002_keypoints.json", f"{folder}._clip.json", f"{folder}clip.avi"]
    assert find(tmp_path, [*reversed(frames), *others], ["a/clip.mp4"]) == {"a/clip.mp4": frames}


@pytest.mark.parametrize(
    ("source", "file"),
    [
        ("clip.MP4", "clip.json"),
        ("clip.mp4", "predictions/clip.json"),
        ("clip.mp4", "clip/000000000000_keypoints.json"),
        ("a/clip.mp4", "a/results_clip.json"),
        ("results_day.mp4", "results_day.json"),
        ("Spiel Köln [1].v2.mp4", "Spiel Köln [1].v2_000000000000_keypoints.json"),
        ("shots/12.jpg", "12_keypoints.json"),
        ("shots/12.jpg", "shots/12.json"),
        ("shots/12.jpg", "results_12.json"),
        ("val_000000000192.jpg", "val_000000000192_keypoints.json"),
    ],
)
def test_the_tools_own_names(tmp_path, source, file):
    assert find(tmp_path, [file, "112.json"], [source]) == {source: [file]}


def test_sub_folders_tell_equal_names_apart(tmp_path):
    expected = {"clip.mp4": ["clip.json"], "a/clip.mp4": ["a/clip.json"], "b/clip.mp4": ["b/clip/clip.json"]}
    assert find(tmp_path, [files[0] for files in expected.values()], list(expected)) == expected


@pytest.mark.parametrize(
    ("files", "sources", "message"),
    [
        (["clip.json"], ["a/clip.mp4", "b/clip.mp4"], "fits both a/clip.mp4 and b/clip.mp4"),
        (["clip.json"], ["clip.mov", "clip.mp4"], "fits both"),
        (["clip.json", "results_clip.json"], ["clip.mp4"], "Both .*clip.json and .*results_clip.json"),
        (["run1/clip.json", "run2/clip.json"], ["clip.mp4"], "Both .*run1.* and .*run2"),
        (["b/clip.json"], ["a/clip.mp4"], "no poses for a/clip.mp4"),
        (["clip.json"], ["clip.mp4", "other.mp4"], "no poses for other.mp4"),
    ],
)
def test_never_guesses(tmp_path, files, sources, message):
    with pytest.raises(UserError, match=message):
        find(tmp_path, files, sources)


def test_missing_folder(tmp_path):
    with pytest.raises(UserError, match="not a folder"):
        find_pose_files(tmp_path / "poses", ["clip.mp4"])
