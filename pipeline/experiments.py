"""The RunExperiments goal."""

from models.errors import UserError
from pipeline.goal import Goal
from pipeline.planning import Request, planner_for
from storage.results.experiments import full_name
from storage.results.scores import read_summary
from storage.video.sources import Probes
from tasks.experiments import TabulateExperiments
from tasks.plan import Plan


class RunExperiments(Goal):
    """The paper's Tables 2 and 3 on this footage: in the report, as CSV and as LaTeX."""

    whole_plan = True

    @classmethod
    def make_plan(cls, request: Request) -> tuple[Plan, Probes]:
        planner, probes = planner_for(request, for_experiments=True)
        if not planner.test_set.labels:
            raise UserError(
                "The experiments need test labels; make some with `egopass label`, and pass --labels FILE."
            )
        return planner.experiments_plan(), probes

    def describe(self) -> str:
        summary = read_summary(self.plan.of(TabulateExperiments.title)[0].path)
        lines = [
            f"Accuracy on {summary['n']} held-out {'simulated ' * summary['simulated']}frames (95% interval)."
        ]
        for table in (2, 3):
            lines.append(f"\nTable {table}")
            lines += [
                "{:.3f}   {:.3f} to {:.3f}   ".format(row["accuracy"], *row["ci95"])
                + full_name(row)
                + ", supervised" * row["supervised"]
                for row in summary["rows"]
                if row["table"] == table
            ]
        if not any(row["supervised"] for row in summary["rows"]):
            lines.append("\nThe supervised rows are left out, since no training video has labels.")
        return "\n".join(lines)
