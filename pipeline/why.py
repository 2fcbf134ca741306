"""The RunWhy goal and the `egopass why` command."""

from pathlib import Path

from models.errors import UnreadableSource, UserError
from models.why.methods import METHOD_NAMES
from pipeline.goal import Goal
from pipeline.planning import Request, settle
from storage.core.workdir import read_remembered
from storage.results.scores import read_summary
from storage.video.pictures import read_picture
from storage.video.sources import Probes
from tasks.plan import Plan
from tasks.why.stages import ScoreWhy, why_plan
from tasks.why_reading import explain

MAX_READINGS = 1000


class RunWhy(Goal):
    """From a table of pictures and words to a trained, scored model of motivations."""

    whole_plan = True

    @classmethod
    def make_plan(cls, request: Request) -> tuple[Plan, Probes]:
        if not request.workdir:
            raise UserError("RunWhy needs a folder for its results; add one, such as --workdir runs/why.")
        workdir, settings = settle(request)
        if settings.videos:
            raise UserError(
                f"RunWhy takes no videos, and {workdir} is set to some; give it a --workdir of its own."
            )
        if not settings.labels:
            raise UserError(
                f"{workdir} is not a work folder yet; check its name, or start it with --labels TABLE."
            )
        return why_plan(workdir, settings), {}

    def describe(self) -> str:
        scores = read_summary(self.plan.of(ScoreWhy.title)[0].path)
        if not scores["n"]:
            return "The model is trained. No test row has a picture and a motivation, so it is not scored."
        lines = [
            f"The true motivation's rank among {scores['motivations']}, on {scores['n']} test pictures.",
            f"\n{'':<22}{'median':>7}{'mean':>7}   95% interval of the mean",
        ]
        for method, each in scores["methods"].items():
            low, high = each["mean_ci95"]
            figures = f"{each['median_rank']:>7g}{each['mean_rank']:>7.2f}   {low:.2f} to {high:.2f}"
            lines.append(f"{METHOD_NAMES[method]:<22}{figures}")
        return "\n".join(lines)


def why_text(picture: Path, k: int, workdir: Path | None, models: str) -> str:
    if not 1 <= k <= MAX_READINGS:
        raise UserError(f"--top cannot be {k}; write a whole number from 1 to {MAX_READINGS}.")
    if not picture.is_file():
        raise UserError(f"{picture} is not a file; name a picture.")
    try:
        pixels = read_picture(picture)
    except UnreadableSource as error:
        raise UserError(f"{error}.") from error
    if workdir and not models:
        models = (read_remembered(workdir.resolve()) or {}).get("models", "")
    readings = explain(pixels, k=k, workdir=workdir, models=models)
    return "\n".join(f"{place}. {reading.sentence}" for place, reading in enumerate(readings, 1))
