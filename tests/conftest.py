import os
import shutil
from pathlib import Path

import pytest
from footage import QUICK, run_luigi

from tasks.core.devices import devices

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the test data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def small_game(tmp_path_factory):
    """A folder with videos/ (two training games and a test game) and labels.csv. Copy it to change it."""
    from storage.labels.matching import labels_csv
    from tasks.builtin import film_game

    folder = tmp_path_factory.mktemp("small_game")
    games = [("a.mp4", 101, "train", 6), ("b.mp4", 102, "train", 6), ("c.mp4", 103, "test", 18)]
    labels = [each for name, *rest in games for each in film_game(folder / "videos" / name, *rest)]
    (folder / "labels.csv").write_text(labels_csv(labels))
    return folder


@pytest.fixture(scope="session")
def finished_run(small_game):
    """A work folder, beside small_game's videos, after RunAll through the real networks. Do not change it."""
    workdir = small_game / "run"
    inputs = ["--videos", small_game / "videos", "--labels", small_game / "labels.csv"]
    done = run_luigi("RunAll", *inputs, "--workdir", workdir, *QUICK)
    assert done.returncode == 0, done.stderr
    return workdir


@pytest.fixture
def project(finished_run, tmp_path):
    """A copy to change: videos/, labels.csv and the finished run/."""
    return Path(shutil.copytree(finished_run.parent, tmp_path / "project"))


@pytest.fixture(scope="module")
def browser():
    """Chromium, or with TEST_BROWSER=firefox that one."""
    from browser import launched

    with launched(os.environ.get("TEST_BROWSER", "chromium")) as chosen:
        yield chosen


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and devices("auto") == ["cpu"]:
        pytest.skip("no GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failing_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failing_skips_in_ci((yield))


def _failing_skips_in_ci(report):
    """CI has all the data and programs, so only the want of a GPU excuses a test there."""
    if report.skipped and os.environ.get("CI") and "no GPU" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report
