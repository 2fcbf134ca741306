"""python -m benchmarks.passes FOLDER [PART ...] films simulated games, and scores FindPasses on them.

The footage and the work folders stay in FOLDER, so a second run does only what is missing.
"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.passes import footage
from benchmarks.passes.footage import Reel
from benchmarks.passes.marking import marks, shares
from benchmarks.speed.timing import luigi
from benchmarks.students import students
from pipeline import FindPasses
from storage.labels.matching import labels_csv
from tasks.builtin import film_game
from tasks.core.devices import cores

# The finder was developed on seeds from 200 to 229, and on those of the built-in training games.
SETS = {
    "plain": lambda: footage.whole_games(range(1000, 1023)),
    "30fps": lambda: footage.whole_games(range(1100, 1112), fps=30),
    "120deg": lambda: footage.whole_games(range(1200, 1224), field_of_view_deg=120),
    "cuts": lambda: footage.cut_games(range(1400, 1416)),
}
TRAINING_GAMES, TEST_SEEDS = 12, range(1500, 1524)


def filmed(folder: Path, name: str) -> list[Reel]:
    reels = SETS[name]()
    with ProcessPoolExecutor(cores()) as pool:
        list(pool.map(Reel.film, reels, [folder / name] * len(reels)))
    return reels


def finding(folder: Path, name: str) -> None:
    reels, workdir = filmed(folder, name), folder / f"{name}-run"
    time_s, _ = luigi("FindPasses", "--videos", folder / name, "--workdir", workdir)
    stage = FindPasses(workdir=workdir)
    found = stage.found()
    counts = sum((marks(reel, found[reel.name]) for reel in reels), Counter())
    length_s = sum(scene.duration_s for reel in reels for scene in reel.scenes)
    figures = " | ".join(f"{share:.1%}" for share in shares(counts))
    print(f"| {name} | {counts['true']} | {figures} | {time_s / length_s:.2f} |", flush=True)


def hindsight(folder: Path) -> None:
    """Three rows of RunExperiments, with three seeds."""
    videos = folder / "hindsight"
    games = [(reel.scenes[0].seed, "train") for reel in SETS["plain"]()[:TRAINING_GAMES]]
    games += [(seed, "test") for seed in TEST_SEEDS]
    if not (videos / "labels.csv").exists():
        with ProcessPoolExecutor(cores()) as pool:
            jobs = [pool.submit(film_game, videos / f"{seed}.mp4", seed, split, 60) for seed, split in games]
            labels = [label for job in jobs for label in job.result()]
        (videos / "labels.csv").write_text(labels_csv(labels))
    compared = ["student with hindsight", "default student on the true labels"]
    students(videos, videos / "labels.csv", folder / "hindsight-run", compared)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(SETS)} and hindsight. Default: all.")
    args = parser.parse_args()
    print("| footage | passes | found | precision | with a box | right | of all found | time |")
    for part in args.parts or [*SETS, "hindsight"]:
        if part == "hindsight":
            hindsight(args.folder)
        else:
            finding(args.folder, part)


if __name__ == "__main__":
    main()
