"""Whom the wearer will pass to, in videos or pictures: a table, maps and an overlay."""

import logging
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import numpy as np

from models.drawing.overlay import Overlay
from models.errors import UnreadableSource, UserError
from models.records import Frame, Prediction, Provenance, Source
from models.split import recordings
from pipeline.commands import add_settings, given_settings
from pipeline.predictor import Predictor
from storage.core.atomic import write_if_changed
from storage.core.hashing import digest
from storage.core.provenance import read_provenance
from storage.results.maps import map_writer
from storage.results.predictions import Table, check_room, gather, prediction_rows, stems
from storage.video.decoding import Video
from storage.video.encoding import write_video
from storage.video.pictures import encode_jpeg
from tasks.core.progress import Progress, progress

log = logging.getLogger("egopass")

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

Predictions = Iterator[tuple[Frame, Prediction]]
Reading = Callable[[np.ndarray, np.ndarray], str]  # from a picture and a box in it to a sentence


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="A work folder, or a model.safetensors.")
    parser.add_argument("inputs", type=Path, nargs="+", help="Videos, pictures, or folders of them.")
    parser.add_argument("--out", type=Path, default=Path("predictions"), help="Default: predictions.")
    parser.add_argument(
        "--fps", type=float, default=1.0, help="Frames a second that the networks see. Default: 1."
    )
    parser.add_argument("--no-overlay", action="store_true", help="Writes only the table and the maps.")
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
    predictor = Predictor(args.model, args.device, boxes_only=True, **given_settings(args))
    why = (
        None if args.why is None else reader(Path(args.why) if args.why else None, predictor.settings.models)
    )
    predict(predictor, sources, args.out, args.fps, why, not args.no_overlay)


def reader(workdir: Path | None, models: str) -> Reading:
    from tasks.why_reading import explain

    return lambda pixels, box_xyxy: explain(pixels, box_xyxy, workdir=workdir, models=models)[0].sentence


def predict(
    predictor: Predictor, sources: Sequence[Source], out: Path, fps: float, why: Reading | None, draws: bool
) -> None:
    failures = {source.name: source.failure for source in sources if source.failure}
    # Chapters go in the order filmed, since the ranker remembers the last.
    readable = [each for some in recordings([each for each in sources if not each.failure]) for each in some]
    files = [(out / f"{stem}.maps.h5", out / f"{stem}.overlay.mp4") for stem in stems(readable)]
    table = Table(out, with_why=bool(why))
    for source, (maps, overlay) in zip(readable, files, strict=True):
        check_room(maps, overlay, source)
    if readable:
        log.info("%s", predictor.describe())
        with ExitStack() as stack:
            tracker = stack.enter_context(
                progress("Predicting", sum(each.duration_s for each in readable), "s")
            )
            stack.callback(table.save)  # also after Ctrl-C, for the sources that are done
            for source, (maps, overlay) in zip(readable, files, strict=True):
                try:
                    with (
                        table.adding(source) as add_row,
                        _map_writer(predictor, source, fps, maps) as add_map,
                    ):
                        predictions = _recorded(predictor.predict(source, fps), source, add_row, add_map, why)
                        if draws:
                            _draw(predictions, source, out, overlay, predictor, tracker)
                        else:
                            for _ in predictions:
                                tracker.advance(1 if source.pictures else 1 / fps)
                except UnreadableSource as error:
                    failures[source.name] = str(error)
        print(
            f"In {out}: predictions.csv, and a .maps.h5{' and an overlay' * draws} for each video or picture"
        )
    if failures:
        raise UserError("\n".join(f"{name} was left out: {reason}." for name, reason in failures.items()))


def _map_writer(predictor: Predictor, source: Source, fps: float, path: Path) -> AbstractContextManager:
    model, settings = (
        read_provenance(predictor.model_path).fingerprint,
        {"video": source.content_id, "fps": fps},
    )
    return map_writer(
        path, Provenance("maps", "predict", digest([model, settings]), settings, [model], source.name)
    )


def _recorded(
    predictions: Predictions, source: Source, add_row: Callable, add_map: Callable, why: Reading | None
) -> Predictions:
    """Each goes into the table and the maps as it passes."""
    in_play = []
    for frame, prediction in predictions:
        rows = prediction_rows(source.name, prediction)
        if why and prediction.chosen is not None:
            boxes = prediction.frame.people.resized(frame.source_size, frame.size).boxes_xyxy
            rows[prediction.chosen].append(why(frame.pixels, boxes[prediction.chosen]))
        for row in rows:
            add_row(row)
        add_map(frame.time_s, prediction.heat, frame.name)
        in_play.append(prediction.in_play)
        yield frame, prediction
    if not any(in_play):
        log.warning("No ball game was found in %s, so no pick in it is in play.", source.name)


def _draw(
    predictions: Predictions, source: Source, out: Path, path: Path, predictor: Predictor, tracker: Progress
) -> None:
    note, threads = "model trained on simulated footage" * predictor.is_simulated, predictor.machine.threads
    if source.pictures:
        for frame, prediction in predictions:
            painted = Overlay(note).draw(0.0, frame.pixels, prediction)
            write_if_changed(out / f"{frame.name}.overlay.jpg", encode_jpeg(painted))
            tracker.advance()
    else:
        video = Video(source.path)
        frames = _painted(video, predictions, Overlay(note), threads, tracker)
        write_video(path, frames, 1 / (video.timeline.step_s or 1), threads=threads, preset="ultrafast")


def _painted(
    video: Video, predictions: Predictions, overlay: Overlay, threads: int, tracker: Progress
) -> Iterator[tuple[float, np.ndarray]]:
    coming, last_s = next(predictions, None), 0.0
    for frame in video.frames(np.arange(len(video.timeline.times_s)), OVERLAY_SIDE_PX, threads):
        prediction = None
        while coming and coming[0].number <= frame.number:
            prediction, coming = coming[1], next(predictions, None)
        width, height = frame.size
        painted = overlay.draw(frame.time_s, frame.pixels, prediction)
        yield frame.time_s, np.ascontiguousarray(painted[: height // 2 * 2, : width // 2 * 2])
        tracker.advance(frame.time_s - last_s)
        last_s = frame.time_s
    deque(predictions, maxlen=0)  # so that the last of them are recorded
    tracker.advance(video.timeline.step_s)
