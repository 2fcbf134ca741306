"""SignFrames and SurveyFootage: what the split must know of the frames, and the stages that wait for it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from models.errors import Damaged, UnreadableSource, UserError
from models.records import Frame, Source, Survey
from models.split import Split
from storage.core.h5 import read_arrays
from storage.results.frames import read_frames
from storage.results.survey import read_signatures, read_survey, write_signatures, write_survey
from storage.video.sources import frames_at, has_changed
from tasks.core.devices import Resources
from tasks.core.stage import Stage
from tasks.core.video_stage import VideoStage
from tasks.student.frames import ExtractFrames
from tasks.student.poses import InferPoses

READ_SIZE = (192, 108)  # a signature needs no more of a frame
MAX_NAMED = 6


class SignFrames(VideoStage):
    """A small signature of each extracted frame, and the seconds that show people."""

    kind = "signatures"

    def requires(self) -> dict[str, Stage]:
        return {"frames": self.clone(ExtractFrames), "poses": self.clone(InferPoses)}

    def user_files_changed(self) -> bool:
        return has_changed(self.source)

    def run(self) -> None:
        from models.split.signatures import people_spans, sign

        poses = read_arrays(self.input()["poses"].path, "poses", "time_s", "offsets")
        shows_people = np.diff(poses["offsets"]) > 0
        frames = read_frames(self.input()["frames"].path, size=READ_SIZE, threads=self.machine.threads)
        decode = None if self.source.pictures else partial(_decode, self.source)
        people = people_spans(poses["time_s"], shows_people, self.source.duration_s)
        write_signatures(self.path, self.provenance, sign(frames, shows_people, decode), people)


class SurveyFootage(Stage):
    """Which videos and pictures show the same scenes, and when each shows people. The split goes by both."""

    kind, slurm = "survey", Resources(cpus=2, memory_gb=8, time_min=120)

    def requires(self) -> SignFrames:
        return self.clone(SignFrames)

    def user_files_changed(self) -> bool:
        return any(each.user_files_changed() for each in self.inputs)

    def forced(self) -> Sequence[Stage]:
        return [*self.inputs, self]

    def run(self) -> None:
        from models.split.copies import Footage, find_copies

        readable = [each for each in self.requires().members if not each.requires()["poses"].failure()]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        signatures, people = read_signatures(
            {each.source_name: each.path for each in readable}, self.path.parent
        )
        footage = {
            source.name: Footage(
                signatures[source.name], None if source.pictures else partial(_decode, source)
            )
            for source in (each.source for each in readable)
        }
        write_survey(self.path, self.provenance, Survey(tuple(find_copies(footage)), people))


def _decode(source: Source, times_s: Sequence[float]) -> Iterator[Frame]:
    """Its samples could be read, so a failure now must not be stored as the video's own."""
    try:
        yield from filter(None, frames_at(source, times_s, READ_SIZE[1], 1, []))
    except UnreadableSource as error:
        raise UserError(f"{source.name} can no longer be read: {error}.") from error


def survey_of(stage: Stage) -> SurveyFootage:
    """Under the project's own settings, since all its variants share one split."""
    return stage.variant(SurveyFootage, stage.project.settings)


def stored_survey(stage: Stage) -> Survey | None:
    if (stage.project.workdir / SurveyFootage.kind).is_dir() and survey_of(stage).complete():
        with suppress(Damaged):  # whatever needs it says so, and --force can still replace it
            return read_survey(survey_of(stage).path)
    return None


class SplitStage(Stage):
    """A stage that goes by the split.

    It waits for the survey, which is no part of its fingerprint, so that new test footage does not retrain.
    """

    @cached_property
    def prerequisites(self) -> list[Stage]:
        return [survey_of(self), *self.inputs]

    def _make(self) -> Any:
        project = self.project
        if project.survey is None:  # the plan was fixed before the survey, as on Slurm or in luigi.build()
            planned, now = project.with_split(None), project.with_split(read_survey(survey_of(self).path))
            if now.split != planned.split:
                moved = f"The frames change the split of {_moved(planned.split, now.split)}."
                cure = "Nothing is lost: repeat the command, and it goes on with the new split."
                raise UserError(" ".join(filter(None, (moved, now.copies_note, cure))))
        return super()._make()


def _moved(old: Split, new: Split) -> str:
    names = [
        name
        for name in old.train | old.test | new.train | new.test
        if (old.train.get(name), old.test.get(name)) != (new.train.get(name), new.test.get(name))
    ]
    more = f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else ""
    return ", ".join(names[:MAX_NAMED]) + more or "the footage"
