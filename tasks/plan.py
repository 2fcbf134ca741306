"""Every file of the main job, worked out from the settings, the footage and the labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from models.errors import UserError
from models.records import Label, Source
from models.settings import Settings
from models.split import by_source, choose_split
from storage.study import read_study
from tasks.frames import ExtractVideoFrames
from tasks.graph import unreadable, with_ancestors
from tasks.imported_poses import ImportVideoPoses, pose_files
from tasks.poses import InferVideoPoses, people_settings
from tasks.report import BuildMainReport
from tasks.score import Exam, ScoreStudent
from tasks.stage import Output, Stage
from tasks.teacher import AggregateTrainingPrior, RenderVideoPseudoGT
from tasks.train import TrainStudent


@dataclass(frozen=True)
class Plan:
    workdir: Path
    settings: Settings
    outputs: list[Output]  # each after its inputs
    note: str = ""  # what to tell the user on every run

    def stages(self) -> list[type[Stage]]:
        return list(dict.fromkeys(output.stage for output in self.outputs))

    def of(self, title: str) -> list[Output]:
        return [output for output in self.outputs if output.stage.title == title]

    def failures(self) -> dict[str, str]:
        """Why each unreadable video is so."""
        return unreadable(self.outputs)


def main_plan(workdir: Path, settings: Settings, sources: Sequence[Source], labels: Sequence[Label]) -> Plan:
    readable = {source.name: source for source in sources if not source.failure}
    if not readable:
        raise UserError(
            f"Nothing under {settings.videos} can be read: {sources[0].name}: {sources[0].failure}."
        )
    split = choose_split(sources, labels)
    test_labels = split.test_labels(labels)
    poses_of = _pose_planner(workdir, settings, list(readable.values()))

    def labelled_poses(some: Sequence[Label]) -> list[Output]:
        times_s = {name: [label.time_s for label in group] for name, group in by_source(some).items()}
        frames = (
            ExtractVideoFrames.plan(workdir, settings, readable[name], times_s[name]) for name in times_s
        )
        return [poses_of(each) for each in frames]

    frames = {source.name: ExtractVideoFrames.plan(workdir, settings, source) for source in sources}
    steady = {name: poses_of(frames[name]) for name in readable}
    training = labelled_poses(split.train_labels(labels)) if settings.train_frames == "labelled" else []
    training = training or [steady[name] for name in split.train]
    prior = AggregateTrainingPrior.plan(workdir, settings, training, split.train)
    maps = {
        poses: RenderVideoPseudoGT.plan(workdir, settings, poses, prior)
        for poses in dict.fromkeys([*steady.values(), *training])
    }
    model = TrainStudent.plan(workdir, settings, [maps[poses] for poses in training], split.train)

    unused = sum(label.source in readable for label in labels) - len(test_labels)
    exam = Exam(split, test_labels, unused, any(source.simulated for source in sources))
    tested = labelled_poses(test_labels) or [steady[name] for name in split.test]
    scores = ScoreStudent.plan(workdir, model, prior, tested, exam)
    clicks = read_study(Path(settings.study), sources, test_labels) if settings.study else []
    report = BuildMainReport.plan(workdir, scores, list(frames.values()), clicks)
    outputs = with_ancestors([*frames.values(), *steady.values(), *maps.values(), report])
    return Plan(workdir, settings, outputs, f"Split: {split}")


def _pose_planner(workdir: Path, settings: Settings, sources: Sequence[Source]) -> Callable[[Output], Output]:
    """From a file of frames to that of its poses. What all videos share is looked up once."""
    if settings.poses:
        files = pose_files(settings, sources)
        return lambda frames: ImportVideoPoses.plan_from(workdir, frames, files)
    depends_on = people_settings(settings)
    return lambda frames: InferVideoPoses.plan(workdir, frames, depends_on)
