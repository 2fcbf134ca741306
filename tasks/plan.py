"""The files that a goal needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from models.settings import Settings
from tasks.core.graph import unreadable
from tasks.core.stage import Output, Stage


@dataclass(frozen=True)
class Plan:
    workdir: Path
    settings: Settings
    outputs: list[Output]  # each after its inputs
    tops: Sequence[Output]  # those that stand at the work folder's top, other goals' among them
    note: str = ""  # what to tell the user on every run

    def stages(self) -> list[type[Stage]]:
        return list(dict.fromkeys(output.stage for output in self.outputs))

    def of(self, title: str) -> list[Output]:
        return [output for output in self.outputs if output.stage.title == title]

    def failures(self) -> dict[str, str]:
        """Why each unreadable video is so."""
        return unreadable(self.outputs)
