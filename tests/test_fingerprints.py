"""Each setting and each model file changes the files of exactly the stages that it can affect."""

import shutil

import pytest

from models.people import shipped
from pipeline import FindPasses, RunAll, RunExperiments
from storage.core import downloads
from tasks.core.flags import FIELDS
from tasks.core.graph import walk

ORDER = [
    "ExtractFrames",
    "InferPoses",
    "SignFrames",
    "SurveyFootage",
    "AggregatePrior",
    "RenderPseudoGT",
    "TrainFCN",
    "TrainRanker",
    "ScoreTest",
    "BuildReport",
]
PASSES = {"TrackPlayers", "FindPasses"}


def from_stage(first):
    return set(ORDER[ORDER.index(first) :]) | (PASSES if first in ORDER[:2] else set())


MMDET, MMPOSE, POSE = {"detector": "mmdet"}, {"keypoints": "mmpose"}, {"student": "pose"}
# For each setting: another value, the stages that must change, and the settings under which it counts.
CHANGES = {
    "models": ("FOLDER", set(), {}),
    "sample_fps": (2, from_stage("ExtractFrames"), {}),
    "frame_side_px": (200, from_stage("ExtractFrames"), {}),
    "detector": ("mmdet", from_stage("InferPoses"), {}),
    "keypoints": ("mmpose", from_stage("InferPoses"), {}),
    "facing": ("pairs", from_stage("InferPoses"), {}),
    "mmdet_model": ("rtmdet-m", from_stage("InferPoses"), MMDET),
    "mmdet_checkpoint": ("FILE", from_stage("InferPoses"), MMDET),
    "mmpose_model": ("rtmpose-t", from_stage("InferPoses"), MMPOSE),
    "mmpose_checkpoint": ("FILE", from_stage("InferPoses"), MMPOSE),
    "poses": ("POSES", from_stage("InferPoses"), {}),
    "lead_s": (1, PASSES | from_stage("TrainRanker"), {}),
    "track": ("all", PASSES | from_stage("TrainRanker"), {}),
    "prior_map": ("boxes", from_stage("AggregatePrior"), {}),
    **{
        name: (False, from_stage("RenderPseudoGT"), {})
        for name in ("location_prior", "size_prior", "pose_prior")
    },
    "sigma_px": (5, from_stage("RenderPseudoGT"), {}),
    "overlap": ("sum", from_stage("RenderPseudoGT"), {}),
    "teacher_map": ("boxes", from_stage("RenderPseudoGT"), {}),
    "train_frames": ("labelled", from_stage("AggregatePrior"), {}),
    "teacher": ("hindsight", from_stage("TrainFCN"), {}),
    "student": ("pose", from_stage("TrainFCN"), {}),
    "backbone": ("resnet18.a1_in1k", from_stage("TrainFCN"), {}),
    "pose_weights": ("FILE", from_stage("TrainFCN"), POSE),
    "schedule": ("full", from_stage("TrainFCN"), POSE),
    "finetune": ("true", from_stage("TrainFCN"), {}),
    "loss": ("pixels", from_stage("TrainFCN"), {}),
    "optimiser": ("sgd", from_stage("TrainFCN"), {}),
    **{name: (3, from_stage("TrainFCN"), {}) for name in ("steps", "batch_size", "seed")},
    "ranker": (False, from_stage("TrainRanker"), {}),
    "seeds": (2, set(), {}),
    "resnet101": ("resnet101.a1_in1k", set(), {}),
    "labels": ("LABELS", from_stage("ScoreTest"), {}),
    "video_table": ("TABLE", from_stage("AggregatePrior"), {}),
    "study": ("STUDY", {"BuildReport"}, {}),
    "videos": ("COPY", set(), {}),
}


@pytest.fixture
def stale(small_game, tmp_path):
    """Gives the stages that have a file under the first flags which they lack under the second."""
    header, *rows, last = (small_game / "labels.csv").read_text().splitlines()
    video, time_s, *_ = last.split(",")
    files = {
        "FILE": "weights",
        "LABELS": "\n".join([header, *rows, f"{video},{time_s},1,1,20,20,test"]),
        "TABLE": f"video,start_s,end_s\na,1,3\n{video},{time_s},",
        "STUDY": f"participant,video,time_s,x,y\nAnn,{video},{time_s},1,1",
        **{f"POSES/{name}.json": "[]" for name in "abc"},
    }
    for folder in ("POSES", "FOLDER"):
        (tmp_path / folder).mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    shutil.copytree(small_game / "videos", tmp_path / "COPY")

    def planned(flags, goal=RunAll):
        flags = {name: tmp_path / value if str(value).isupper() else value for name, value in flags.items()}
        inputs = {"videos": small_game / "videos", "labels": small_game / "labels.csv"}
        task = goal(workdir=tmp_path / "run", device="cpu", **inputs | flags)
        return {(each.title, each.path) for each in walk([*task.inputs, task.clone(FindPasses)])}

    def stale(before, after, change=lambda: None, goal=RunAll):
        old = planned(before, goal)
        change()
        return {title for title, _ in old - planned(after, goal)}

    return stale


@pytest.mark.parametrize("name", FIELDS)
def test_a_setting(stale, name):
    value, expected, context = CHANGES[name]
    assert stale(context, context | {name: value}) == expected
    if context:
        assert stale({}, {name: value}) == set()


@pytest.mark.parametrize("name", ["seeds", "resnet101"])
def test_a_setting_of_the_experiments(stale, name):
    assert "TabulateExperiments" in stale({}, {name: CHANGES[name][0]}, goal=RunExperiments)


def test_auto_shares_the_files_of_what_it_stands_for(stale):
    assert stale(POSE, POSE | {"facing": "looks", "schedule": "short"}) == set()


def test_the_content_of_a_users_own_weights(stale, tmp_path):
    flags = POSE | {"pose_weights": "FILE"}
    assert stale(flags, flags, lambda: (tmp_path / "FILE").write_text("others")) == from_stage("TrainFCN")


@pytest.mark.parametrize("file", sorted(shipped.HEADS_FILE.parent.rglob("*.npz")), ids=lambda path: path.name)
def test_a_shipped_model_file(stale, monkeypatch, file):
    from storage.core import model_files

    def change(real=model_files.sha256):
        monkeypatch.setattr(model_files, "sha256", lambda path: "0" * 64 if path == file else real(path))

    assert stale({}, {}, change) == from_stage("InferPoses")


def test_the_students_int8_ranges(stale, monkeypatch):
    from models.student.config import RANGES_FILE
    from storage.core import model_files

    def change(real=model_files.sha256):
        monkeypatch.setattr(model_files, "sha256", lambda path: "0" if path == RANGES_FILE else real(path))

    assert stale({}, {}, change) == from_stage("TrainFCN")


def test_the_conversion_and_a_pinned_revision(stale, monkeypatch):
    changes = [
        lambda: monkeypatch.setattr(shipped, "CONVERSION_VERSION", 0),
        lambda: monkeypatch.setitem(downloads.PINNED, "facebook/detr-resnet-50", ("0" * 40, "")),
    ]
    assert [stale({}, {}, change) for change in changes] == [from_stage("InferPoses")] * 2
    resnet = {"backbone": "resnet18.a1_in1k"}
    repin = lambda: monkeypatch.setitem(downloads.PINNED, "timm/resnet18.a1_in1k", ("0" * 40, ""))  # noqa: E731
    assert stale(resnet, resnet, repin) == from_stage("TrainFCN")
