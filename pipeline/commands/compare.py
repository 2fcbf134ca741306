"""Lists the scored variants of work folders by the settings in which they differ."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from models.errors import UserError
from models.evaluation.comparison import differing, on_shared_frames
from models.evaluation.records import FrameScore
from models.evaluation.verdict import counted, standing
from storage.core.hashing import digest
from storage.results.scores import read_frame_scores
from storage.results.variants import Variant, scored_variants
from tasks.core.flags import FIELDS, shown
from tasks.core.project import check_is_workdir

HEADER = (
    "",
    "model",
    "score",
    "95% interval",
    "frames",
    "against 1, on shared frames",
    "settings, where unlike 1",
)
KEY = (
    "A difference is in points, with its 95% interval. Where that holds 0, none is shown to exist.\n"
    "The best of many variants is partly lucky: score it again on footage that did not choose it."
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("workdirs", nargs="+", type=Path, metavar="WORKDIR", help="One or several.")


def run(args: Namespace) -> None:
    variants, traits = [], []
    for workdir in {each.expanduser().resolve(): each for each in args.workdirs}.values():
        check_is_workdir(workdir)
        if not (found := scored_variants(workdir.expanduser())):
            raise UserError(f"{workdir} holds no scores; run `luigi --module pipeline RunAll` on it first.")
        variants += found
        traits += [{"workdir": str(workdir), **_traits(each)} for each in found]
    print(table(variants, differing(traits)))
    print(
        "\n" + (KEY if variants[1:] else "There is only one. Run again with other settings to get another.")
    )


def _traits(variant: Variant) -> dict[str, Any]:
    traits = {
        "stage": variant.stage.replace("PoolFolds", "CrossValidate"),
    }
    traits |= {
        name: "" if value is False and FIELDS[name].metadata["is_path"] else value
        for name, value in variant.settings.items()
        if name in FIELDS
    }
    if train := variant.summary["split"].get("train"):
        traits["trained_on"] = f"{counted(len(train), 'video')} ({digest(train)[:4]})"
    return traits


def table(variants: Sequence[Variant], differences: Sequence[dict[str, Any]]) -> str:
    first = read_frame_scores(variants[0].path)
    rows: list[Sequence[str]] = [HEADER]
    for number, (variant, own) in enumerate(zip(variants, differences, strict=True), 1):
        summary, score = variant.summary, variant.score
        words = " ".join(
            f"{name}={shown(value) or 'none'}"
            for name, value in own.items()
            if number == 1 or differences[0].get(name) != value
        )
        if own in differences[: number - 1]:
            words += " (other labels, footage or code)"
        rows.append(
            (
                str(number),
                variant.method + " (current)" * variant.is_current,
                f"{summary['measure']} {score[summary['measure']]:.1%}",
                "{:.0%} to {:.0%}".format(*score["ci95"]),
                str(summary["n"]) + " simulated" * summary["simulated"],
                _against(variant, variants[0], first) if number > 1 else "",
                words.strip(),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _against(variant: Variant, first: Variant, first_frames: Sequence[FrameScore]) -> str:
    if "agreement" in (variant.summary["measure"], first.summary["measure"]):
        return "needs labels"  # each agrees with a teacher of its own
    if not (gain := on_shared_frames(read_frame_scores(variant.path), first_frames)):
        return "none shared"
    difference, low, high = (100 * each for each in (gain["difference"], *gain["ci95"]))
    return f"{difference:+.1f} ({low:+.1f} to {high:+.1f}) on {gain['n']}: {standing(gain)}"
