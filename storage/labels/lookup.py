"""Finds the video or picture that a table or an export names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import PurePosixPath
from urllib.parse import unquote

from models.errors import UserError
from models.records import Source
from storage.labels.raw import RawLabel, video_frame_number
from storage.video.sources import picture_path

# Label Studio puts one before the name of a file that it is given, and one before that of a file it exports.
UPLOAD_PREFIX = r"(?!20[0-9]{2}[01][0-9][0-3][0-9])[0-9a-f]{8}(?:-|__)"  # but no date

Place = tuple[Source, int | None]  # a video, or a folder and the index of its picture


class Lookup:
    """Looks up a video or a picture by its path under the videos folder, or by a unique file name."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._videos = [source for source in sources if not source.pictures]
        self._exact: dict[str, Place] = {}
        self._loose: dict[str, list[str]] = defaultdict(list)
        self._uploaded: dict[str, list[str]] = defaultdict(list)
        for source in sources:
            for index, name in enumerate(source.pictures or [source.name]):
                self._exact[name] = (source, index if source.pictures else None)
                parts = folded(name).split("/")
                endings = {"/".join(parts[start:]) for start in range(len(parts))}
                for key in endings | {ending.rsplit(".", 1)[0] for ending in endings}:
                    self._loose[key].append(name)
                self._uploaded[_as_uploaded(parts[-1])].append(name)

    def find(self, name: str, origin: str) -> Place:
        matches = self._matches(name)
        if len(matches) > 1:
            raise UserError(
                f'{origin}: "{name}" fits both {matches[0]} and {matches[1]}; write the whole path.'
            )
        if not matches:
            close = get_close_matches(name, list(self._exact)[:2000], n=1)
            cure = f"did you mean {close[0]}?" if close else "correct the name, or add the file."
            raise UserError(f'{origin}: there is no video or picture called "{name}" in the footage; {cure}')
        return self._exact[matches[0]]

    def find_label(self, raw: RawLabel) -> Place:
        if not raw.video_unnamed:
            return self.find(raw.name, raw.origin)
        # The name is a frame's, which may be among the pictures, or a CVAT task's, which may be its video's.
        is_frame = video_frame_number(raw.name) is not None
        if any(bool(self._exact[name][0].pictures) == is_frame for name in self._matches(raw.name)):
            return self.find(raw.name, raw.origin)
        if len(self._videos) != 1:
            raise UserError(
                f"{raw.origin}: it labels a frame of a video that it does not name, and the footage has "
                f'{len(self._videos)} videos; export the task as "CVAT for video", or put the video\'s name '
                "in <source> under <meta>."
            )
        return self._videos[0], None

    def lacks(self, raw: RawLabel) -> bool:
        """Whether no footage fits the label's name. Unlike a failed search, this is quick."""
        return not (self._matches(raw.name) or (raw.video_unnamed and self._videos))

    def _matches(self, name: str) -> list[str]:
        if name in self._exact:
            return [name]
        wanted = folded(name)
        return self._loose.get(wanted) or self._by_longer_path(wanted) or self._by_upload(wanted)

    def _by_longer_path(self, wanted: str) -> list[str]:
        """A label may give more of the path than lies under the videos folder, if it names that folder."""
        parts = wanted.split("/")
        return [
            name
            for cut in range(1, len(parts))
            for name in self._loose.get("/".join(parts[cut:]), [])
            if f"/{folded(self._whole_path(name))}".endswith("/" + "/".join(parts[cut - 1 :]))
            and folded(name).count("/") == len(parts) - cut - 1
        ]

    def _by_upload(self, wanted: str) -> list[str]:
        """The folders in such a name are Label Studio's own, and say nothing."""
        name = unquote(wanted.rpartition("/")[2])
        if not (re.search(r"(^|/)(images|upload)/", wanted) and re.match(UPLOAD_PREFIX, name)):
            return []
        while not (found := self._uploaded.get(_as_uploaded(name))) and re.match(UPLOAD_PREFIX, name):
            name = re.sub(UPLOAD_PREFIX, "", name, count=1)
        return found or []

    def _whole_path(self, name: str) -> str:
        source, picture = self._exact[name]
        return str(source.path if picture is None else picture_path(source, picture))


def folded(name: str) -> str:
    """Windows types backslashes, and macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", PurePosixPath(name.replace("\\", "/")).as_posix()).casefold()


def _as_uploaded(name: str) -> str:
    """As Label Studio's server stores it."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
