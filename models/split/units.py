"""What belongs together: the chapters of a recording, copies of the same scenes, and the user's groups."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from models.records import Source, Survey, VideoEntry
from models.split.parts import Part, length_s, overlap

Recording = list[Source]  # its chapters, in order

CARD_FOLDER = re.compile(r"[0-9]{3}(?:GOPRO|MEDIA)|DJI_[0-9]{3}", re.IGNORECASE)
# The names that cameras and people give to chapters. Other words may stand before and after.
CHAPTER_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<![a-z])(?:G[HXPLS](?P<chapter>[0-9]{2})|GOPR)(?P<recording>[0-9]{4})(?![0-9])",
        r"(?P<recording>DJI_[0-9]{4})(?:_(?P<chapter>[0-9]{3}))?(?![0-9])",
        r"(?P<recording>VID_[0-9]{8}_[0-9]{6})_[0-9]{2}_(?P<chapter>[0-9]{3})(?![0-9])",  # Insta360
        r"^(?P<recording>.*?[^\W_])[\W_]+(?:part|pt|chapter)[\W_]*(?P<chapter>[0-9]{1,3})(?![0-9])",
    )
]


@dataclass(frozen=True, eq=False)
class Unit:
    """Footage that is held out together or not at all: a group or a recording, with all that copies it."""

    recordings: list[Recording]
    group: str  # the table's name for it, if any; copies can join two groups into one unit
    part: Part  # the stretches that are used, of each of its sources
    footage: Part  # the same, up to each source's end
    people: Part  # those of the footage that show people
    copies: list[tuple[str, str]]

    @property
    def name(self) -> str:
        return self.group or self.recordings[0][0].name

    @cached_property
    def footage_s(self) -> float:
        return self._counted_once(self.footage)

    @cached_property
    def people_s(self) -> float:
        return self._counted_once(self.people)

    def _counted_once(self, part: Part) -> float:
        """The shorter of two copies adds nothing."""
        lesser = {min(pair, key=lambda name: (length_s(part[name]), name)) for pair in self.copies}
        return length_s(*(spans for name, spans in part.items() if name not in lesser))


def recordings(sources: Sequence[Source]) -> list[Recording]:
    """Each recording's chapters in the order filmed. A file with no other chapters is a recording alone."""
    named_alike: dict[object, list[tuple[int, str, Source]]] = defaultdict(list)
    for source in sources:
        key, chapter, other_words = _chapter(source)
        named_alike[key].append((chapter, other_words, source))
    found: dict[object, Recording] = defaultdict(list)
    for key, files in named_alike.items():
        # A chapter that comes twice is another camera's or another version, and the other words say which.
        repeats = len({chapter for chapter, _, _ in files}) < len(files)
        for _, other_words, source in sorted(files, key=lambda file: file[0]):
            found[key, other_words if repeats else ""].append(source)
    return list(found.values())


def _chapter(source: Source) -> tuple[object, int, str]:
    """Its recording, its place in that, and the rest of its name."""
    path = PurePosixPath(source.name)
    # A long recording can run on from 100GOPRO into 101GOPRO.
    card = path.parent.parent if CARD_FOLDER.fullmatch(path.parent.name) else path.parent
    for pattern in () if source.pictures else CHAPTER_NAMES:
        if found := pattern.search(path.stem):
            other_words = path.name[: found.start()] + path.name[found.end() :]
            return (card, found["recording"].casefold()), int(found["chapter"] or 0), other_words.casefold()
    return source.name, 0, ""


def units(sources: Sequence[Source], table: Mapping[str, VideoEntry], survey: Survey | None) -> list[Unit]:
    """All the footage that the table does not skip. Without a survey, only equal files count as copies."""
    entries = {source.name: table.get(source.name, VideoEntry()) for source in sources}
    used = {source.name: source for source in sources if entries[source.name].split != "skip"}
    copies = _pairs((source.content_id, name) for name, source in used.items() if not source.failure)
    copies += [(a, b) for a, b in (survey.copies if survey else ()) if a in used and b in used]
    everything = recordings(list(used.values()))
    chapters = [(each[0].name, source.name) for each in everything for source in each[1:]]
    groups = _pairs((entries[name].group, name) for name in used if entries[name].group)
    leaders = _connected(used, [*copies, *chapters, *groups])

    footage = {name: overlap(entries[name].stretches, ((0, used[name].duration_s),)) for name in used}
    people = {name: overlap(footage[name], survey.people.get(name, ())) for name in used} if survey else {}
    if not length_s(*people.values()):
        people = footage

    recordings_of, copies_of = defaultdict(list), defaultdict(list)
    for each in everything:
        recordings_of[leaders[each[0].name]].append(each)
    for pair in copies:
        copies_of[leaders[pair[0]]].append(pair)
    found = []
    for leader, some in recordings_of.items():
        names = [source.name for each in some for source in each]
        found.append(
            Unit(
                some,
                group=" + ".join(sorted({entries[name].group for name in names} - {""})),
                part={name: entries[name].stretches for name in names},
                footage={name: footage[name] for name in names},
                people={name: people[name] for name in names},
                copies=copies_of[leader],
            )
        )
    return found


def _pairs(keyed_names: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Links each name to the one before it that has the same key."""
    latest: dict[str, str] = {}
    pairs = []
    for key, name in keyed_names:
        if key in latest:
            pairs.append((latest[key], name))
        latest[key] = name
    return pairs


def _connected(names: Iterable[str], links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each name, one that stands for all those linked to it, directly or through others."""
    leaders = {name: name for name in names}

    def leader(name: str) -> str:
        while leaders[name] != name:
            leaders[name] = leaders[leaders[name]]
            name = leaders[name]
        return name

    for first, second in links:
        leaders[leader(second)] = leader(first)
    return {name: leader(name) for name in leaders}
