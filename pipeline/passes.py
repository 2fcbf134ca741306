"""The FindPasses goal."""

from models.errors import UserError
from pipeline.goal import Goal
from pipeline.planning import Request, planner_for
from storage.video.sources import Probes
from tasks.core.stage import Output
from tasks.plan import Plan
from tasks.tracking.passes import FindVideoPasses, found_passes


class FindPasses(Goal):
    """The wearer's passes in each video, and who caught them."""

    @classmethod
    def make_plan(cls, request: Request) -> tuple[Plan, Probes]:
        planner, probes = planner_for(request)
        if not planner.passes:
            raise UserError(
                f"{planner.settings.videos} holds only pictures, which show no pass; give --videos a video."
            )
        return planner.passes_plan(), probes

    @classmethod
    def named_outputs(cls, plan: Plan, only: str | None) -> list[Output]:
        return super().named_outputs(plan, only) if only else plan.outputs

    def describe(self) -> str:
        by_video = found_passes([each for each in self.needed if each.stage is FindVideoPasses])
        passes = [each for some in by_video.values() for each in some]
        if not passes:
            return "No pass by the wearer was found."
        return (
            f"The wearer's passes: {len(passes)}, of which {sum(bool(each.times_s) for each in passes)} show "
            "the receiver about 2 s before.\nThey are model-labelled: confirm them with `egopass label`."
        )
