"""Clocks and the table's rows."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

BIN = Path(sys.executable).parent
HEADER = "| work | egopass | against | its time | ratio | target |\n|" + " --- |" * 6
# A child starts with its parent's peak memory, so a small process has to stand between.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], object], warm: bool = False) -> float:
    """With `warm`, the better of two runs after one that is not counted."""
    times_s = []
    for _ in range(3 if warm else 1):
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    return min(times_s[-2:])


def run(*command: object) -> tuple[float, float]:
    """A whole command's seconds, and its peak memory in MB."""
    start_s = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *map(str, command)], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start_s, int(done.stdout) / 1024


def luigi(goal: str, *flags: object) -> tuple[float, float]:
    return run(BIN / "luigi", "--module", "pipeline", goal, *flags)


def compare(work: str, ours_s: float, peer: str, peer_s: float, target: float | None) -> None:
    ratio = peer_s / ours_s
    verdict = "" if target is None else f"{target:g}x" + ("" if ratio >= target else ", **missed**")
    print(f"| {work} | {_time(ours_s)} | {peer} | {_time(peer_s)} | {ratio:.1f}x | {verdict} |", flush=True)


def alone(work: str, result: tuple[float, float]) -> None:
    print(f"| {work} | {_time(result[0])}, {result[1]:.0f} MB | | | | |", flush=True)


def share(work: str, result: tuple[float, float], length_s: float, target: float | None) -> None:
    """The time as a share of the footage's length."""
    time_s, memory_mb = result
    verdict = (
        "" if target is None else f"{target:g}" + ("" if time_s <= target * length_s else ", **missed**")
    )
    ours = f"{_time(time_s)}, {memory_mb:.0f} MB"
    print(
        f"| {work} | {ours} | its length | {length_s:g} s | {time_s / length_s:.2f} | {verdict} |", flush=True
    )


def _time(time_s: float) -> str:
    return f"{time_s:.3g} s" if time_s >= 1 else f"{1000 * time_s:.3g} ms"
