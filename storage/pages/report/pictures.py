"""The scored frames' pictures. The page holds as many as keep it small, and the rest lie in a folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from models.evaluation.records import FrameScore
from storage.core.atomic import write_if_changed
from storage.core.h5 import read_arrays
from storage.pages import picture_url
from storage.results.frames import read_jpegs
from storage.video.pictures import decode_jpeg

EMBEDDED_BYTES = 3_500_000
EMBEDDED_SIDE_PX, EMBEDDED_QUALITY = 800, 60


def picture_folder(reports: Path, frames_file: Path) -> Path:
    """All the reports of these frames share it."""
    return reports / "pictures" / frames_file.stem


def browsed_frames(frames: Sequence[FrameScore], files: Mapping[str, Path], folder: Path) -> dict[str, Any]:
    """What frames.js shows, in the order given. `files` has the file of frames of each video."""
    sizes = {
        video: read_arrays(path, "frames", "source_size")["source_size"] for video, path in files.items()
    }
    rows, room = [], EMBEDDED_BYTES
    for frame in frames:
        size, pick = sizes[frame.video][frame.row], frame.headline
        (jpeg,) = read_jpegs(files[frame.video], [frame.row])
        if room > 0:
            scale = min(EMBEDDED_SIDE_PX / size.max(), 1)
            width, height = np.ceil(size * scale).astype(int).tolist()
            url = picture_url(decode_jpeg(jpeg, (width, height)), EMBEDDED_QUALITY)
            room -= len(url)
        else:
            file = picture_folder(folder, files[frame.video]) / f"{frame.row}.jpg"
            write_if_changed(file, jpeg)
            url = file.relative_to(folder).as_posix()
        rows.append(
            {
                "video": frame.video,
                "place": frame.place,
                "size": size.tolist(),
                "answer": _whole_pixels(frame.answer_xyxy),
                "pick": _whole_pixels(pick.box_xyxy) if frame.players else None,
                "percent": round(100 * pick.probability),
                "cause": pick.cause,
                "url": url,
            }
        )
    return {"frames": rows, "outside": sum(not row["url"].startswith("data:") for row in rows)}


def _whole_pixels(box_xyxy: np.ndarray) -> list[int]:
    return [round(each) for each in box_xyxy.tolist()]
