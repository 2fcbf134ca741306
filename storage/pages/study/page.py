"""The page on which a participant clicks on the test frames. It is given no answer."""

from collections.abc import Iterable
from pathlib import Path

from models.records import Frame
from storage.core.hashing import digest
from storage.pages import picture_url, write_page

PAGE = "study.html"


def write_study_page(out: Path, frames: Iterable[tuple[str, float, Frame]], lead_s: float) -> None:
    """Each frame comes with its source's name and its labelled time."""
    questions = [
        {
            "video": frame.name or name,
            "time_s": None if frame.name else time_s,
            "size": frame.source_size,
            "url": picture_url(frame.pixels),
        }
        for name, time_s, frame in frames
    ]
    data = {"key": "egopass-study-" + digest(questions), "questions": questions}
    write_page(out / PAGE, "study/study.html", data=data, lead_s=lead_s)
