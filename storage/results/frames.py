"""Files of kind `frames`: JPEG bytes end to end, with offsets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from models.records import Damage, Frame, Provenance, Size
from storage.core.h5 import append, create_h5, growing_dataset, open_h5, read_arrays, write_arrays
from storage.video.pictures import decode_jpeg, encode_jpeg

CHUNK_BYTES = 32_768
FRAMES_PER_READ = 32

T = TypeVar("T")


def write_frames(
    path: Path,
    provenance: Provenance,
    frames: Iterable[Frame | None],
    damage: Sequence[Damage] = (),
    whole_id: Callable[[], str] = str,
) -> None:
    """None stands for a frame that was asked for and is damaged. `damage` is read after the last frame.

    Where frames were lost, the file keeps `whole_id()`, a hash of the source by which a repair is noticed.
    """
    left_out = []
    rows, offsets = [], [0]
    with create_h5(path, provenance) as file:
        jpegs = growing_dataset(file, "jpeg", (CHUNK_BYTES,), np.uint8, gzip=False)
        for place, frame in enumerate(frames):
            if frame is None:
                left_out.append(place)
                continue
            append(jpegs, np.frombuffer(encode_jpeg(frame.pixels), np.uint8))
            offsets.append(len(jpegs))
            rows.append((frame.time_s, frame.source_size, frame.number, frame.name))
        times_s, sizes, numbers, names = zip(*rows, strict=True) if rows else ((),) * 4
        write_arrays(file, {"time_s": times_s, "source_size": sizes, "offsets": offsets})
        write_arrays(file, {"names": names} if any(names) else {"frame_numbers": numbers})
        if damage:
            stretches, texts = [(each.start_s, each.end_s) for each in damage], [each.text for each in damage]
            write_arrays(file, {"damaged_s": stretches, "damage": texts})
        if any(each.start_s < each.end_s for each in damage):
            write_arrays(file, {"whole_id": [whole_id()]})
        if left_out:
            write_arrays(file, {"left_out": left_out})


def read_damage(path: Path) -> list[Damage]:
    table = read_arrays(path, "frames", "damaged_s", "damage")
    rows = zip(table["damaged_s"].tolist(), table["damage"], strict=True) if table else ()
    return [Damage(start_s, end_s, text) for (start_s, end_s), text in rows]


def by_frame(path: Path, asked: Sequence[T]) -> tuple[list[T], list[T]]:
    """Of one thing for each frame that was asked for: those of the file's rows, and those left out."""
    left_out = {int(place) for place in read_arrays(path, "frames", "left_out").get("left_out", ())}
    return [each for place, each in enumerate(asked) if place not in left_out], [
        asked[n] for n in sorted(left_out)
    ]


def frame_times(path: Path) -> np.ndarray:
    return read_arrays(path, "frames", "time_s")["time_s"]


def read_jpegs(path: Path, rows: Iterable[int]) -> list[bytes]:
    with open_h5(path, "frames") as file:
        jpegs, offsets = file["jpeg"], file["offsets"]
        return [jpegs[slice(*offsets[row : row + 2])].tobytes() for row in rows]


def read_frames(
    path: Path, rows: Sequence[int] | None = None, size: Size | None = None, threads: int = 1
) -> Iterator[Frame]:
    """The frames in these rows, or all. The next few are decoded while the caller works on the last."""
    table = read_arrays(path, "frames", "time_s", "source_size", "names", "frame_numbers")
    rows = range(len(table["time_s"])) if rows is None else rows

    def decode(row: int, jpeg: bytes) -> Frame:
        return Frame(
            time_s=float(table["time_s"][row]),
            pixels=decode_jpeg(jpeg, size),
            source_size=tuple(table["source_size"][row].tolist()),
            name=table["names"][row] if "names" in table else "",
            number=int(table["frame_numbers"][row]) if "frame_numbers" in table else 0,
        )

    with ThreadPoolExecutor(threads) as pool:
        ready: Iterable[Frame] = ()
        for start in range(0, len(rows), FRAMES_PER_READ):
            some = rows[start : start + FRAMES_PER_READ]
            coming = pool.map(decode, some, read_jpegs(path, some))
            yield from ready
            ready = coming
        yield from ready
