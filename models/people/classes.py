"""Which of a detector's classes are players, balls and referees, by their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from models.errors import UserError

# Each pattern matches a whole name in lower case, with single spaces between its words.
_SIDE = r"[a-z]|\d+|home|away|light|dark|white|black|red|blue|green|yellow|orange|purple"
PLAYER = re.compile(
    rf"persons?|people|pedestrians?|humans?|.*player.*|home|away|team ?({_SIDE})|({_SIDE}) ?team"
    r"|team ?mates?|opponents?|attackers?|defenders?|ball ?(handler|carrier)"
)
# Things that large vocabularies call a player, and what belongs to one.
NOT_PLAYER = re.compile(
    r"\b(cd|dvd|mp3|cassette|record|media|no|non|not|bench|names?|numbers?|shadow|head|face|hand)\b|nonplayer"
)
BALL = re.compile(r"(sports? ?|basket ?)?balls?( in .+)?")
REFEREE = re.compile(r".*\b(referees?|refs?|umpires?|officials?)\b.*")


@dataclass(frozen=True)
class Classes:
    """The indices of each kind. There is at least one of players."""

    players: list[int]
    balls: list[int]
    referees: list[int]


def find_classes(names: Sequence[str], source: Path) -> Classes:
    plain = [" ".join(re.findall(r"[^\W_]+", name.lower())) for name in names]

    def matching(pattern: re.Pattern[str]) -> list[int]:
        return [index for index, name in enumerate(plain) if pattern.fullmatch(name)]

    referees = matching(REFEREE)
    players = [i for i in matching(PLAYER) if i not in referees and not NOT_PLAYER.search(plain[i])]
    if not players:
        listed = ", ".join([*names[:8], *["..."] * (len(names) > 8)])
        raise UserError(
            f"{source}: none of this detector's classes ({listed}) is called person or player; choose "
            'another detector, or put "player" in the name of each class of players, as in player-Lakers.'
        )
    return Classes(players, [i for i in matching(BALL) if i not in players], referees)
