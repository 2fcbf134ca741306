"""A bar on a terminal, and a plain line now and then in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

log = logging.getLogger("egopass")

LOG_INTERVAL_S = 15.0
BAR = "{desc} {percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} {unit} [{elapsed}<{remaining}{postfix}]"

T = TypeVar("T")


class Progress:
    def __init__(self, title: str, total: float, unit: str, done: float) -> None:
        self._title, self._total, self._unit = title, max(total, 1), unit
        self.done = done
        self._first_advance: tuple[float, float] | None = None
        self._note = ""
        self._start_s = self._logged_s = time.monotonic()
        self.bar = tqdm(
            desc=title,
            total=self._total,
            initial=done,
            unit=unit,
            bar_format=BAR,
            leave=False,
            disable=not sys.stderr.isatty(),
        )

    def advance(self, amount: float = 1, note: str = "") -> None:
        amount = min(amount, self._total - self.done)  # a total may be an estimate
        self.done += amount
        self._first_advance = self._first_advance or (time.monotonic(), self.done)
        self._note = note
        self.bar.set_postfix_str(note, refresh=False)
        self.bar.update(amount)
        if self.bar.disable and time.monotonic() - self._logged_s >= LOG_INTERVAL_S:
            self._logged_s = time.monotonic()
            self._log(f"{self.done:.0f}/{self._total:.0f} {self._unit}{self._estimate()}")

    def _estimate(self) -> str:
        """From the first advance on, since what comes before it is mostly loading."""
        since_s, done_then = self._first_advance or (0.0, self.done)
        if self.done <= done_then:
            return ""
        left_s = (time.monotonic() - since_s) * (self._total - self.done) / (self.done - done_then)
        return f", {tqdm.format_interval(left_s)} left"

    def counting(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            yield item
            self.advance()

    def finish(self) -> None:
        self._log(f"{self.done:.0f} {self._unit} in {self._elapsed_s():.1f} s")

    def _elapsed_s(self) -> float:
        return time.monotonic() - self._start_s

    def _log(self, text: str) -> None:
        log.info("%s: %s%s", self._title, text, f", {self._note}" if self._note else "")


@contextmanager
def progress(title: str, total: float, unit: str, done: float = 0) -> Iterator[Progress]:
    tracker = Progress(title, total, unit, done)
    with tracker.bar:
        yield tracker
    tracker.finish()
