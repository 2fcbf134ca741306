"""Tells the user what part of a source was skipped."""

import logging
from collections.abc import Iterable, Sequence
from functools import lru_cache

from models.records import Damage

log = logging.getLogger("egopass")

MAX_LISTED = 20


def merged(damage: Iterable[Damage], within_s: float) -> list[Damage]:
    """In order of time, with unreadable stretches that touch as one."""
    stretches: list[Damage] = []
    others = []
    for each in sorted(damage):
        if each != Damage.unreadable(each.start_s, each.end_s):
            others.append(each)
        elif stretches and each.start_s <= stretches[-1].end_s + within_s:
            stretches[-1] = Damage.unreadable(stretches[-1].start_s, max(stretches[-1].end_s, each.end_s))
        else:
            stretches.append(each)
    return sorted(stretches + others)


def damage_line(video: str, damage: Sequence[Damage]) -> str:
    """Pictures need no `video`, since each has its name in its text."""
    texts = [each.text for each in merged(damage, 0)]
    more = f"; and {len(texts) - MAX_LISTED} more" if texts[MAX_LISTED:] else ""
    return f"{f'In {video}' if video else 'Skipped'}: {'; '.join(texts[:MAX_LISTED])}{more}."


@lru_cache(maxsize=1024)
def warn_once(line: str) -> None:
    """Several stages read the same video, and some read it in many parts."""
    log.warning("%s", line)
