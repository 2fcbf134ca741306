"""How well the default networks find people, judge their facing, and leave the wearer out."""

import argparse
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from models.boxes import iou
from models.errors import UserError
from models.people.appearance import Appearance
from models.people.candidates import Candidates
from models.people.detector import QueryDetector
from models.people.finder import PeopleFinder
from models.people.pairs import facing_from_pairs
from models.people.runtime import Network, Outputs
from models.records import People, Size
from models.settings import Settings
from storage.core.downloads import hub_folder
from storage.core.table import Row, read_table
from storage.pose_import.coco_keypoints import LabelledPhoto, read_labelled_photos
from storage.video.sources import exact_frames, find_sources
from tasks.networks import people_finder

MIN_IOU = 0.5
MIN_KEYPOINTS = 8
CORNERS = ("x1", "y1", "x2", "y2")
WEARER_LINES = {
    "wearer": "wearer's boxes dropped",
    "other": "other people kept",
    "unclear": "unclear boxes dropped",
}

Outcome = tuple[str, bool]  # a line of the report, and whether one case counts toward it


@dataclass
class TimedNetwork:
    network: Network
    input_size: Size | None
    cpu_s: float = 0.0

    def __call__(self, pictures: Iterable[np.ndarray]) -> list[Outputs]:
        start_s = time.process_time()
        outputs = self.network(pictures)
        self.cpu_s += time.process_time() - start_s
        return outputs


def matches(labelled_xyxy: np.ndarray, found_xyxy: np.ndarray) -> dict[int, int]:
    """The found box for each labelled one that has any. No box serves two people."""
    overlaps = iou(labelled_xyxy, found_xyxy)
    rows, columns = linear_sum_assignment((overlaps >= MIN_IOU) * (1 + overlaps), maximize=True)
    return {
        row: column for row, column in zip(rows, columns, strict=True) if overlaps[row, column] >= MIN_IOU
    }


def photo_outcomes(photo: LabelledPhoto, everyone: People, kept: People) -> list[Outcome]:
    before, after = (matches(photo.boxes_xyxy, people.boxes_xyxy) for people in (everyone, kept))
    shares = facing_from_pairs(photo.keypoints)
    estimates = {"looks": kept.facing, "pairs": facing_from_pairs(kept.keypoints)}
    outcomes = []
    for row in np.flatnonzero((photo.keypoints[..., 2] > 0).sum(axis=1) >= MIN_KEYPOINTS).tolist():
        outcomes += [("recall", row in after), ("recall before any box is dropped", row in before)]
        for method, facing in estimates.items():
            if row in after and shares[row] >= 0.8:
                outcomes.append((f"fronts right by {method}", bool(facing[after[row]] > 0.5)))
            if row in after and shares[row] <= 0.2:
                outcomes.append((f"backs right by {method}", bool(facing[after[row]] < 0.5)))
    return outcomes


def frame_outcomes(
    labels: list[str], boxes_xyxy: np.ndarray, everyone: People, kept: People
) -> list[Outcome]:
    """Only boxes that the detector finds count: those that it misses say nothing about the rule."""
    detected = iou(boxes_xyxy, everyone.boxes_xyxy).max(axis=1, initial=0) >= MIN_IOU
    outcomes = [("labelled boxes detected", bool(found)) for found in detected]
    is_other = np.array([label == "other" for label in labels], bool)
    stayed = matches(boxes_xyxy[is_other & detected], kept.boxes_xyxy)
    outcomes += [(WEARER_LINES["other"], row in stayed) for row in range((is_other & detected).sum())]
    gone = iou(boxes_xyxy, kept.boxes_xyxy).max(axis=1, initial=0) < MIN_IOU
    return outcomes + [
        (WEARER_LINES[labels[row]], bool(gone[row])) for row in np.flatnonzero(detected & ~is_other)
    ]


def on_photos(annotations: Path, folder: Path, finder: PeopleFinder) -> None:
    photos = read_labelled_photos([annotations], folder)
    network = finder.candidates.appearance.network
    timed = TimedNetwork(network, network.input_size)
    finder = replace(finder, candidates=Candidates(Appearance(timed), facing_by_appearance=True))
    outcomes, total_s, count = [], 0.0, 0
    for photo in photos:
        picture = photo.pixels()
        start_s = time.process_time()
        [everyone] = finder.everyone([picture])
        [kept] = finder.candidates([picture], [everyone])
        total_s += time.process_time() - start_s
        count += len(kept)
        outcomes += photo_outcomes(photo, everyone, kept)
    print(f"{len(photos)} photos, {count / len(photos):.1f} candidates each")
    report(outcomes)
    rest_s = total_s - timed.cpu_s
    print(
        f"CPU time a photo: {1000 * rest_s / len(photos):.0f} ms for boxes and keypoints; "
        f"looks add {1000 * timed.cpu_s / len(photos):.0f} ms ({timed.cpu_s / rest_s:.0%})"
    )


def on_clips(labels: Path, folder: Path, finder: PeopleFinder) -> None:
    clips: dict[str, dict[float, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in read_table(labels, ["clip", "time_s", *CORNERS, "label"]):
        if row.cells["label"] not in ("", *WEARER_LINES):
            raise row.error(
                "label", f"write {', '.join(WEARER_LINES)}, or nothing for a frame without boxes."
            )
        clips[row.cells["clip"]][_number(row, "time_s")] += [row] if row.cells["label"] else []
    sources = {source.name: source for source in find_sources(folder)}
    if missing := sorted(clips.keys() - sources.keys()):
        raise UserError(
            f"{folder} lacks {', '.join(missing)}; docs/people.md says where the clips come from."
        )
    outcomes = []
    for name, rows_at in clips.items():
        times_s = sorted(rows_at)
        frames = exact_frames(sources[name], times_s, Settings.frame_side_px, 1)
        for time_s, frame in zip(times_s, frames, strict=True):
            rows = rows_at[time_s]
            boxes = np.array([[_number(row, corner) for corner in CORNERS] for row in rows]).reshape(-1, 4)
            found = finder.everyone([frame.pixels])
            found += finder.candidates([frame.pixels], found)
            everyone, kept = (people.resized(frame.size, frame.source_size) for people in found)
            outcomes += frame_outcomes([row.cells["label"] for row in rows], boxes, everyone, kept)
    print(f"{sum(map(len, clips.values()))} frames of {len(clips)} clips")
    report(outcomes)


def default_finder() -> PeopleFinder:
    return people_finder(Settings(), "cpu", threads=1)


def float32_finder() -> PeopleFinder:
    from models.people.hf_network import PersonNetwork
    from models.people.torch_runtime import TorchNetwork

    network = TorchNetwork(PersonNetwork(hub_folder(Settings.detector)), "cpu", None)
    return replace(default_finder(), detector=QueryDetector(network))


def _number(row: Row, column: str) -> float:
    try:
        return float(row.cells[column])
    except ValueError:
        raise row.error(column, f'"{row.cells[column]}" is not a number.') from None


def report(outcomes: list[Outcome]) -> None:
    cases, hits = Counter(line for line, _ in outcomes), Counter(line for line, hit in outcomes if hit)
    for line in sorted(cases):
        print(f"{line}: {hits[line]} of {cases[line]} ({hits[line] / cases[line]:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "labels", type=Path, help="COCO keypoint JSON, or a CSV of boxes in first-person clips"
    )
    parser.add_argument("folder", type=Path, help="the photos, or the clips")
    parser.add_argument("--float32", action="store_true", help="the detector in torch, to compare with int8")
    arguments = parser.parse_args()
    benchmark = on_clips if arguments.labels.suffix.lower() == ".csv" else on_photos
    benchmark(arguments.labels, arguments.folder, float32_finder() if arguments.float32 else default_finder())


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(str(error))
