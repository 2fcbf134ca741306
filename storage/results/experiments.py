"""The experiments' tables as CSV, LaTeX and plain text. No text in them is the user's."""

from typing import Any

from storage.core.table import csv_text

Summary = dict[str, Any]


def full_name(row: dict[str, Any]) -> str:
    return row["method"] + (f" ({', '.join(row['caveats'])})" if row["caveats"] else "")


def experiments_csv(summary: Summary) -> str:
    rows = [
        (
            row["table"],
            full_name(row),
            str(row["supervised"]).lower(),
            *(round(value, 4) for value in (row["accuracy"], *row["ci95"])),
        )
        for row in summary["rows"]
    ]
    return csv_text([("table", "method", "supervised", "accuracy", "ci_low", "ci_high"), *rows])


def experiments_latex(summary: Summary) -> str:
    """It needs no package."""
    frames = f"{summary['n']} {'simulated ' * summary['simulated']}test frames"
    seeds = f", the mean of {summary['seeds']} seeds" * (summary["seeds"] > 1)
    lines = []
    for table, reference in ((2, "the student"), (3, "the full model")):
        rows = [row for row in summary["rows"] if row["table"] == table]
        resampled = rows[0]["minus_reference"].get("resampled")  # by the first release
        how = f"resample {resampled}" if resampled else "allow for frames of one video being alike"
        lines += [
            r"\begin{table*}",
            r"\centering\footnotesize",
            r"\begin{tabular}{@{}p{0.3\linewidth}ccp{0.11\linewidth}@{}}",
            r"\hline",
            r"Method & Accuracy (95\%) & Difference (95\%) & Paper \\",
            r"\hline",
            *map(_latex_row, rows),
            r"\hline",
            r"\end{tabular}",
            rf"\caption{{Accuracy on {frames}{seeds}. Differences are from {reference}, paired, and {how}. "
            + r"$\dagger$: trained on labels. " * any(row["supervised"] for row in rows)
            + f"The last column is Table {table} of Bertasius and Shi (2017), from other footage.}}",
            r"\end{table*}",
            "",
        ]
    return "\n".join(lines)


def _latex_row(row: dict[str, Any]) -> str:
    gain = row["minus_reference"]
    cells = [
        r"\raggedright " + full_name(row) + r"$^\dagger$" * row["supervised"],
        "{:.3f} ({:.3f}, {:.3f})".format(row["accuracy"], *row["ci95"]),
        ""
        if row["is_reference"]
        else "${:+.3f}$ (${:+.3f}$, ${:+.3f}$)".format(gain["difference"], *gain["ci95"]),
        f"{row['paper_accuracy']:.3f} {row['paper_name']}".strip() if row["paper_accuracy"] else "",
    ]
    return " & ".join(cells) + r" \\"


def experiments_text(summary: Summary) -> str:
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
