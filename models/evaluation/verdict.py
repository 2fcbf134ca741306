"""What the scores show and what they do not, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from models.evaluation.intervals import FEW_VIDEOS
from models.evaluation.records import BASELINES, METHOD_NAMES, headline_method

FEW_FRAMES, MOSTLY_PLAY = 100, 0.8
GUESSES = {"centre": "the player nearest the centre", "largest": "the player who looks largest"}


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def standing(gain: Mapping[str, Any]) -> str:
    """What a paired difference shows: `better`, `worse` or `not shown`."""
    low, high = gain["ci95"]
    return "better" if low > 0 else "worse" if high < 0 else "not shown"


def headline(summary: Mapping[str, Any]) -> str:
    """The result in a sentence."""
    if _has_no_play(summary, "test"):
        where = "footage" if _has_no_play(summary, "train") else "held-out footage"
        return f"No ball game was found in the {where}, so there is no score."
    if not summary["n"]:
        return "The model is trained, but how far to trust it is unknown: no held-out frame could be scored."
    score = summary["methods"][headline_method(summary["methods"])]
    low, high = score["ci95"]
    share = f"{score[summary['measure']]:.0%} of {summary['n']}"
    frames = f"{'simulated ' if summary['simulated'] else ''}frames (95% interval {low:.0%} to {high:.0%})"
    if summary["measure"] == "accuracy":
        return f"The model picks the receiver in {share} held-out {frames}."
    return f"No test labels were given. The model agrees with its teacher in {share} held-out {frames}."


def _has_no_play(summary: Mapping[str, Any], part: str) -> bool:
    frames = summary.get("frames", {}).get(part)
    return bool(frames and frames["total"] and not frames["in_play"])


def play_limits(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    frames = summary.get("frames", {}).get("train")
    if _has_no_play(summary, "train"):
        yield (
            "No ball game was found in the training videos.",
            "The detector was never sure of a ball there. The model learnt from all their frames, and its "
            "picks mean little.",
        )
    elif frames and frames["in_play"] < MOSTLY_PLAY * frames["total"]:
        yield (
            f"Only {frames['in_play']} of the {frames['total']} training frames show a ball game.",
            "The others did not train the model. A game counts from a sure sighting of a ball, for a minute.",
        )


def findings(summary: Mapping[str, Any]) -> list[dict[str, str]]:
    """Against the best simple guess and against chance: each a `standing`, a `claim` and its `evidence`."""
    if "chance" not in summary:
        return []
    accuracy = {name: score["accuracy"] for name, score in summary["methods"].items()}
    gains = summary[f"{METHOD_NAMES[headline_method(accuracy)]}_minus"]
    best = max(BASELINES, key=lambda name: accuracy[name])
    if standing(gains[best]) == "better":  # then it has to beat the other too
        best = next((name for name in BASELINES if standing(gains[name]) != "better"), best)
    chance = summary["chance"]
    return [
        _finding("the best simple guess", GUESSES[best], accuracy[best], gains[best]),
        _finding("chance", "a player at random", chance["accuracy"], chance["lead"]),
    ]


def _finding(rival: str, rule: str, accuracy: float, gain: Mapping[str, Any]) -> dict[str, str]:
    claims = {
        "better": f"It beats {rival}.",
        "worse": f"It does worse than {rival}.",
        "not shown": f"It is not shown to beat {rival}.",
    }
    low, high = (f"{abs(end) * 100:.1f} points {'behind' if end < 0 else 'ahead'}" for end in gain["ci95"])
    evidence = f"Picking {rule} is right in {accuracy:.0%}. The model is plausibly between {low} and {high}."
    return {"standing": standing(gain), "claim": claims[standing(gain)], "evidence": evidence}


def limits(summary: Mapping[str, Any], found_passes: int | None) -> Iterator[tuple[str, str]]:
    """Each limit of the claim, and what it means. `found_passes` is None where none were looked for."""
    n, videos = summary["n"], len(summary["by_video"])
    if summary["simulated"]:
        yield (
            "The footage is simulated.",
            "These scores check the software, and say nothing about real games.",
        )
    if summary["measure"] != "accuracy":
        yield (
            "Agreement is not accuracy.",
            "Without labels nobody knows who got the ball, and the teacher is often wrong too. Mark some "
            "passes with `egopass label WORKDIR`, then run again with `--labels labels.csv`.",
        )
    elif 0 < n < FEW_FRAMES:
        yield (
            f"It rests on only {counted(n, 'frame')}.",
            "A hundred labelled passes give an interval of about 10 points each way.",
        )
    if 0 < videos < FEW_VIDEOS:
        yield (
            f"The frames come from {counted(videos, 'video')}.",
            "Another game or wearer may score outside the interval.",
        )
    if confirmed := summary.get("confirmed"):
        yield (
            f"{confirmed} of the {n} scored labels were proposed by a model and confirmed by a person.",
            "They cover only passes that the model could find, and receivers whom the detector had already "
            "boxed. That flatters the share of receivers detected, and every method's accuracy. For an "
            "independent score, mark the test videos' passes yourself.",
        )
    yield from lead_limits(summary)
    yield from play_limits(summary)
    if found_passes == 0:
        yield (
            "No pass by the wearer was found in the training videos.",
            "So the model learnt from the teacher's formula alone, and never from who really got the ball.",
        )


def lead_limits(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if moved := summary.get("moved"):
        yield (
            f"Labels made for another lead: {moved}, of which {summary['lost']} could not be scored.",
            "A tracker followed each receiver to this lead, and those whom it lost are left out. It follows "
            "only detected players, and may swap them. For an independent score, label at this lead.",
        )
    if unknown := summary.get("of_unknown_lead"):
        yield (
            f"Labels that do not say when the ball was released: {unknown}.",
            "They are scored at their own times, whatever the lead. Give them a column `release_s`.",
        )


def model_score(summary: Mapping[str, Any]) -> dict[str, Any]:
    """What a model file says of itself. It gets passed around, so this names no video."""
    about = {name: summary[name] for name in ("measure", "n", "simulated", "confirmed")}
    about |= {"videos": len(summary["by_video"]), "lead_s": summary["settings"]["lead_s"]}
    sentences = [headline(summary), *(each["claim"] for each in findings(summary))]
    if summary["n"]:
        method = headline_method(summary["methods"])
        score = summary["methods"][method]
        about |= {"method": method, "value": score[summary["measure"]], "ci95": score["ci95"]}
        sentences.append(f"It was scored on {counted(about['videos'], 'video')}.")
    if summary["confirmed"]:
        sentences.append(f"A model proposed {summary['confirmed']} of the labels, which flatters the score.")
    return about | {"sentence": " ".join(sentences)}
