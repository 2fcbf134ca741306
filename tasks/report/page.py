"""BuildReport."""

from dataclasses import astuple
from typing import Any

from models.evaluation.frame_scores import METHOD_NAMES
from models.evaluation.summary import headline
from storage.core.hashing import digest
from storage.core.tensors import read_tensors
from storage.pages import picture_url, write_page
from storage.pages.report.charts import line_chart
from storage.results.maps import read_prior
from storage.results.scores import read_summary
from tasks.core.devices import Resources
from tasks.core.graph import unreadable, walk
from tasks.core.stage import Stage
from tasks.student.frames import ExtractFrames, damage_lines
from tasks.student.score import ScoreTest

MAX_LISTED = 100  # videos in a table or a list; with the galleries' fixed size, this bounds the page


class BuildReport(Stage):
    """One self-contained page of the results."""

    kind, suffix = "report", ".html"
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
        from models.drawing import paint
        from tasks.report.galleries import galleries
        from tasks.report.study import study_section

        scores, experiments = self.requires()["scores"], self.requires().get("experiments")
        summary = read_summary(scores.path)
        arrays, about = read_tensors(scores.input()["model"].path)
        prior = paint.coloured(paint.by_peak(read_prior(scores.input()["prior"].path)), (640, 360))
        write_page(
            self.path,
            "report/report.html",
            self.provenance,
            headline=headline(summary),
            summary=summary,
            names=METHOD_NAMES,
            most=MAX_LISTED,
            unreadable=unreadable(walk([self])),
            skipped=[*filter(None, [self.project.passed_over]), *damage_lines(walk([self]))],
            prior=picture_url(prior, 90),
            loss=line_chart(arrays["loss"]),
            model=about,
            settings=summary["settings"],
            hindsight=bool(about.get("known_frames")),
            experiments=read_summary(experiments.path) if experiments else None,
            study=study_section(scores, self.project.clicks),
            **galleries(scores, self.machine),
        )
