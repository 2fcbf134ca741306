"""The default student in whole commands."""

import subprocess
import sys

import numpy as np
import pytest
from footage import build

from models.student import schedule
from models.student.openvino_runtime import OpenVinoStudent
from models.student.training import Trainer
from pipeline import TrainFCN
from storage.core.tensors import read_about
from tasks.student import train


def test_long_footage_trains_in_shards_on_a_bounded_cache_and_can_be_interrupted(project, monkeypatch):
    for module in (schedule, train):
        monkeypatch.setattr(module, "MAX_SHARD_FRAMES", 5)
    run, computed, held, step = project / "run", [], [], Trainer.step

    def features(self, pictures):
        computed.extend(each.tobytes() for each in pictures)
        return [np.resize(each / np.float16(255), (18, 32, 384)).astype(np.float16) for each in pictures]

    def watched(self, batch):
        stage = TrainFCN(workdir=run)
        held.append(len(train._feature_cache(stage.path.parent, stage.machine).slots))
        if len(held) == 6 + 4:
            raise KeyboardInterrupt
        step(self, batch)

    monkeypatch.setattr(OpenVinoStudent, "features", features)
    monkeypatch.setattr(Trainer, "step", watched)
    assert build("TrainFCN", run, force=True)
    whole, trained_on = TrainFCN(workdir=run).path.read_bytes(), read_about(TrainFCN(workdir=run).path)
    assert trained_on["schedule"]["shards"] > 1 and max(held) <= 5
    assert len(computed) == len(set(computed)) == trained_on["schedule"]["frames"]

    with pytest.raises(KeyboardInterrupt):
        build("TrainFCN", run, force=True)
    assert build("TrainFCN", run)
    assert len(held) < 6 + 4 + 6 and TrainFCN(workdir=run).path.read_bytes() == whole


def test_scoring_on_the_cpu_does_not_import_torch(finished_run):
    program = f"""
import sys, numpy
from pipeline.predictor import Predictor
Predictor({str(finished_run)!r}, "cpu").picture(numpy.zeros((360, 640, 3), "uint8"))
print(sorted({{"torch", "transformers"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
