"""What users call: the Luigi goals and the egopass command."""

from pipeline.experiments import RunExperiments
from pipeline.goals import (
    AggregatePrior,
    BuildReport,
    ExtractFrames,
    InferPoses,
    RenderPseudoGT,
    RunAll,
    ScoreTest,
    TrainFCN,
)
from pipeline.luigi_setup import set_up_luigi
from pipeline.passes import FindPasses
from pipeline.why import RunWhy
from tasks.core.logs import set_up_logging

__all__ = [
    "AggregatePrior",
    "BuildReport",
    "ExtractFrames",
    "FindPasses",
    "InferPoses",
    "RenderPseudoGT",
    "RunAll",
    "RunExperiments",
    "RunWhy",
    "ScoreTest",
    "TrainFCN",
]

set_up_logging()
set_up_luigi()
