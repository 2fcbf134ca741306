"""BuildReport."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from models.evaluation.summary import METHOD_NAMES, headline
from models.records import Click
from models.settings import UNSTATED
from storage.core.hashing import digest
from storage.core.tensors import read_tensors
from storage.pages import picture_url, write_page
from storage.pages.report.charts import line_chart
from storage.results.maps import read_prior
from storage.results.scores import read_summary
from tasks.core.graph import unreadable, with_ancestors
from tasks.core.stage import Output, Stage

MAX_LISTED = 100  # videos in a table or a list; with the galleries' fixed size, this bounds the page


class BuildMainReport(Stage):
    title = "BuildReport"
    kind = "report"
    suffix = ".html"
    publishes = ("report.html",)

    @classmethod
    def plan(
        cls,
        workdir: Path,
        scores: Output,
        frames: Sequence[Output],
        clicks: Sequence[Click],
        experiments: Output | None,
    ) -> Output:
        """`frames` are of all the videos, so that the page can name those that are unreadable."""
        depends_on = {"study": digest([astuple(click) for click in clicks])}
        inputs = {"scores": [scores], "frames": frames, "experiments": [experiments] if experiments else []}
        return cls.planned(workdir, scores.settings, depends_on, inputs, detail=clicks)

    def make(self, outputs: Sequence[Output]) -> None:
        from models.drawing import paint
        from tasks.report.galleries import galleries
        from tasks.report.study import study_section

        (output,) = outputs
        scores = output.input("scores")
        summary = read_summary(scores.path)
        arrays, about = read_tensors(scores.input("model").path)
        prior = paint.coloured(paint.by_peak(read_prior(scores.input("prior").path)), (640, 360))
        write_page(
            output.path,
            "report/report.html",
            output.provenance,
            headline=headline(summary),
            summary=summary,
            names=METHOD_NAMES,
            most=MAX_LISTED,
            unreadable=unreadable(with_ancestors([output])),
            prior=picture_url(prior, 90),
            loss=line_chart(arrays["loss"]),
            model=about,
            settings=_settings_used(scores),
            hindsight=bool(about.get("known_frames")),
            experiments=next((read_summary(each.path) for each in output.inputs["experiments"]), None),
            study=study_section(scores, output.detail),
            **galleries(scores, self.machine),
        )


def _settings_used(scores: Output) -> dict[str, Any]:
    """Those that the stages depend on. A path stays out, since a report gets passed around."""
    names = {name: None for each in with_ancestors([scores]) for name in each.provenance.settings}
    names |= dict.fromkeys(UNSTATED)
    values = {
        name: getattr(scores.settings, name)
        for name in names
        if name not in ("labels", "study") and hasattr(scores.settings, name)
    }
    return {
        name: Path(value).name if Path(str(value)).is_absolute() else value for name, value in values.items()
    }
