"""Whom the wearer will pass to, in videos or pictures: a table, maps and an overlay."""

import logging
import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TextIO

import numpy as np

from models.drawing.overlay import Overlay
from models.errors import UnreadableSource, UserError
from models.records import Frame, Prediction, Provenance, Source
from pipeline.commands import add_settings, given_settings
from pipeline.predictor import Predictor
from storage.core.atomic import atomic_path, write_if_changed
from storage.core.hashing import digest
from storage.core.provenance import read_provenance
from storage.core.table import csv_text
from storage.results.maps import map_writer
from storage.video.decoding import Video
from storage.video.encoding import write_video
from storage.video.pictures import encode_jpeg
from storage.video.sources import find_sources
from tasks.core.progress import Progress, progress

log = logging.getLogger("egopass")

COLUMNS = ("video", "time_s", "x", "y", "w", "h", "probability", "chosen")
OVERLAY_SIDE_PX = 720
# A model finds people as its training did, unless these say otherwise.
PEOPLE_FLAGS = (
    "models",
    "detector",
    "keypoints",
    "mmdet_model",
    "mmdet_checkpoint",
    "mmpose_model",
    "mmpose_checkpoint",
)

Reading = Callable[[np.ndarray, np.ndarray], str]  # from a picture and a box in it to a sentence


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="A work folder, or a model.safetensors.")
    parser.add_argument("inputs", type=Path, nargs="+", help="Videos, pictures, or folders of them.")
    parser.add_argument("--out", type=Path, default=Path("predictions"), help="Default: predictions.")
    parser.add_argument(
        "--fps", type=float, default=1.0, help="Frames a second that the networks see. Default: 1."
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N.")
    parser.add_argument(
        "--why",
        nargs="?",
        const="",
        metavar="WORKDIR",
        help="Adds what the chosen player is doing and why, by RunWhy's model or the built-in vocabulary.",
    )
    add_settings(parser, PEOPLE_FLAGS)


def run(args: Namespace) -> None:
    if not 1 <= args.fps <= 240:
        raise UserError(f"--fps cannot be {args.fps:g}; write a number from 1 to 240.")
    sources = gather(args.inputs)
    predictor = Predictor(args.model, args.device, **given_settings(args))
    why = (
        None if args.why is None else reader(Path(args.why) if args.why else None, predictor.settings.models)
    )
    predict(predictor, sources, args.out, args.fps, why)


def reader(workdir: Path | None, models: str) -> Reading:
    from tasks.why_reading import explain

    return lambda pixels, box_xyxy: explain(pixels, box_xyxy, workdir=workdir, models=models)[0].sentence


def gather(paths: Sequence[Path]) -> list[Source]:
    """Each is named by its path under the folder that was given, or by more where that is not enough."""
    notes: list[str] = []
    found = [(path, source) for path in dict.fromkeys(paths) for source in find_sources(path, notes=notes)]
    for note in notes:
        log.warning("%s", note)
    names = Counter(name for _, source in found for name in source.pictures or [source.name])
    if max(names.values()) == 1:
        return [source for _, source in found]
    bases = [(path if path.is_dir() else path.parent).resolve() for path, _ in found]
    prefixes = [base.relative_to(os.path.commonpath(bases)) for base in bases]
    renamed = [
        replace(
            source,
            name=(prefix / source.name).as_posix(),
            pictures=tuple((prefix / each).as_posix() for each in source.pictures),
        )
        for prefix, (_, source) in zip(prefixes, found, strict=True)
    ]
    return list({(source.name, source.pictures): source for source in renamed}.values())


def predict(
    predictor: Predictor, sources: Sequence[Source], out: Path, fps: float, why: Reading | None
) -> None:
    failures = {source.name: source.failure for source in sources if source.failure}
    readable = [source for source in sources if not source.failure]
    if readable:
        with (
            atomic_path(out / "predictions.csv") as partial,
            partial.open("w", encoding="utf-8", newline="") as table,
            progress("Predicting", sum(source.duration_s for source in readable), "s") as tracker,
        ):
            table.write(csv_text([(*COLUMNS, "why") if why else COLUMNS]))
            for source, stem in zip(readable, stems(readable), strict=True):
                start = table.tell()
                try:
                    _predict_one(predictor, source, out, stem, fps, _row_writer(table, source, why), tracker)
                except UnreadableSource as error:
                    failures[source.name] = str(error)
                    table.truncate(table.seek(start))
        print(f"In {out}: predictions.csv, and a .maps.h5 and an overlay for each video or picture")
    if failures:
        raise UserError("\n".join(f"{name} was left out: {reason}." for name, reason in failures.items()))


def stems(sources: Sequence[Source]) -> list[str]:
    """Each source's files are named after it, with their suffixes only where two would collide."""
    names = [source.pictures[0] if len(source.pictures) == 1 else source.name for source in sources]
    names = ["pictures" if name == "." else name for name in names]
    short = [str(PurePosixPath(name).with_suffix("")) for name in names]
    return short if len(set(short)) == len(short) else names


def _row_writer(table: TextIO, source: Source, why: Reading | None) -> Callable[[Frame, Prediction], None]:
    def write(frame: Frame, prediction: Prediction) -> None:
        people = prediction.frame.people
        for index, (x1, y1, x2, y2) in enumerate(people.boxes_xyxy.tolist()):
            box = [round(value, 1) for value in (x1, y1, x2 - x1, y2 - y1)]
            is_chosen = index == prediction.chosen
            probability = round(float(prediction.probabilities[index]), 6)
            row = [frame.name or source.name, frame.time_s, *box, probability, int(is_chosen)]
            if why:
                in_frame = people.resized(frame.source_size, frame.size).boxes_xyxy[index]
                row.append(why(frame.pixels, in_frame) if is_chosen else "")
            table.write(csv_text([row]))

    return write


def _predict_one(
    predictor: Predictor,
    source: Source,
    out: Path,
    stem: str,
    fps: float,
    write_rows: Callable[[Frame, Prediction], None],
    tracker: Progress,
) -> None:
    model = read_provenance(predictor.model_path).fingerprint
    settings = {"video": source.content_id, "fps": fps}
    provenance = Provenance("maps", "predict", digest([model, settings]), settings, [model], source.name)
    with map_writer(out / f"{stem}.maps.h5", provenance) as write_map:

        def predictions() -> Iterator[tuple[Frame, Prediction]]:
            for frame, prediction in predictor.frames(predictor.sample(source, fps)):
                write_rows(frame, prediction)
                write_map(frame.time_s, prediction.heat, frame.name)
                yield frame, prediction

        if source.pictures:
            for frame, prediction in predictions():
                painted = Overlay().draw(0.0, frame.pixels, prediction)
                write_if_changed(out / f"{frame.name}.overlay.jpg", encode_jpeg(painted))
                tracker.advance()
        else:
            video, threads = Video(source.path), predictor.machine.threads
            painted_frames = _painted(video, predictions(), threads, tracker)
            write_video(
                out / f"{stem}.overlay.mp4",
                painted_frames,
                1 / (video.timeline.step_s or 1),
                threads=threads,
                preset="ultrafast",
            )


def _painted(
    video: Video, predictions: Iterator[tuple[Frame, Prediction]], threads: int, tracker: Progress
) -> Iterator[tuple[float, np.ndarray]]:
    overlay, coming, last_s = Overlay(), next(predictions, None), 0.0
    for frame in video.frames(np.arange(len(video.timeline.times_s)), OVERLAY_SIDE_PX, threads):
        prediction = None
        while coming and coming[0].number <= frame.number:
            prediction, coming = coming[1], next(predictions, None)
        width, height = frame.size
        painted = overlay.draw(frame.time_s, frame.pixels, prediction)
        yield frame.time_s, np.ascontiguousarray(painted[: height // 2 * 2, : width // 2 * 2])
        tracker.advance(frame.time_s - last_s)
        last_s = frame.time_s
    tracker.advance(video.timeline.step_s)
