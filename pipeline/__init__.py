"""What users call: the Luigi stages and goals, and the egopass command."""

from pipeline.goals import CrossValidate, RunAll, RunExperiments, RunWhy
from pipeline.luigi_setup import hook_command_line
from pipeline.run import Run
from tasks.core.logs import set_up_logging
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage
from tasks.ranker.train import TrainRanker
from tasks.report.page import BuildReport
from tasks.student.frames import ExtractFrames
from tasks.student.poses import InferPoses
from tasks.student.score import ScoreTest
from tasks.student.teacher import AggregatePrior, RenderPseudoGT
from tasks.student.train import TrainFCN
from tasks.survey import SignFrames, SurveyFootage
from tasks.tracking.passes import FindPasses
from tasks.tracking.tracks import TrackPlayers

__all__ = [
    "AggregatePrior",
    "BuildReport",
    "CrossValidate",
    "ExtractFrames",
    "FindPasses",
    "InferPoses",
    "RenderPseudoGT",
    "Run",
    "RunAll",
    "RunExperiments",
    "RunWhy",
    "ScoreTest",
    "SignFrames",
    "Stage",
    "SurveyFootage",
    "TrackPlayers",
    "TrainFCN",
    "TrainRanker",
    "VideoStage",
]

set_up_logging()
hook_command_line()
