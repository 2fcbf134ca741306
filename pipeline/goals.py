"""The goals of the main job, as `luigi --module pipeline GOAL` names them."""

from pipeline.goal import Goal


class ExtractFrames(Goal):
    """Steady samples of every video, and each labelled frame exactly."""


class InferPoses(Goal):
    """The people in those frames: boxes, keypoints and facing."""


class AggregatePrior(Goal):
    """Where people appear in the training videos."""


class RenderPseudoGT(Goal):
    """The teacher's map of each frame."""


class TrainFCN(Goal):
    """The student, trained on the teacher's maps."""


class ScoreTest(Goal):
    """The student, the teacher and two baselines on the held-out footage."""


class BuildReport(Goal):
    """One self-contained page of the results."""


class RunAll(Goal):
    """From videos to a trained, scored model and its report."""

    whole_plan = True
