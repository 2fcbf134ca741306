"""BuildReport."""

from dataclasses import astuple
from typing import Any

from storage.core.hashing import digest
from storage.core.tensors import read_tensors
from storage.pages import picture_url
from storage.pages.report.charts import line_chart
from storage.results.maps import read_prior
from storage.results.scores import read_frame_scores, read_summary
from tasks.core.devices import Resources
from tasks.core.graph import unreadable, walk
from tasks.core.stage import Stage
from tasks.report.contents import write_report
from tasks.student.frames import ExtractFrames, damage_lines
from tasks.student.score import ScoreTest
from tasks.tracking.passes import FindPasses


class BuildReport(Stage):
    """One page of the results, which opens with a verdict."""

    kind, suffix = "report", ".html"
    version = 2
    slurm = Resources(cpus=1, memory_gb=8, time_min=60)
    publishes = ("report.html",)

    def requires(self) -> dict[str, Any]:
        """The frames of all the videos, so that the page can name those that are unreadable."""
        return {"scores": self.clone(ScoreTest), "frames": self.clone(ExtractFrames)}

    def depends_on(self) -> dict[str, Any]:
        return {
            "study": digest([astuple(click) for click in self.project.clicks]),
            "unread_files": digest(self.project.passed_over),
        }

    def run(self) -> None:
        from tasks.report.galleries import map_gallery
        from tasks.report.passes import passes_section
        from tasks.report.study import study_section

        needs, behind = self.requires(), walk([self])
        scores = needs["scores"]
        frames, poses = read_frame_scores(scores.path), scores.requires()["poses"]
        write_report(
            self.path,
            self.provenance,
            read_summary(scores.path),
            frames,
            {each.source_name: each.requires().path for each in poses if not each.failure()},
            unreadable=unreadable(behind),
            skipped=[*filter(None, [self.project.passed_over]), *damage_lines(behind)],
            training=_training_section(scores),
            gallery=map_gallery(scores, frames, self.machine),
            passes=passes_section(self.project, [each for each in behind if isinstance(each, FindPasses)]),
            study=study_section(scores, frames, self.project.clicks),
            folds=read_summary(needs["folds"].path) if "folds" in needs else None,
            experiments=read_summary(needs["experiments"].path) if "experiments" in needs else None,
        )


def _training_section(scores: Stage) -> dict[str, Any]:
    from models.drawing import paint

    arrays, about = read_tensors(scores.input()["model"].path)
    prior = paint.coloured(paint.by_peak(read_prior(scores.input()["prior"].path)), (640, 360))
    return {"model": about, "loss": line_chart(arrays["loss"]), "prior": picture_url(prior, 90)}
