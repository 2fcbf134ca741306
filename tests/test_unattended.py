"""Runs that are killed, that overlap, or that have no network end with the same results as any other."""

import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from footage import BIN, luigi_command, run_luigi
from unattended import AWKWARD_NAME, STEPS, egopass, environment, film_tiny_game, free_port, results, wait_for

KILLS = int(os.environ.get("EGOPASS_KILLS", 2))

# Luigi, with a checkpoint after every step. It dies `delay_s` after the given one has been written.
KILLED_AFTER_CHECKPOINT = """
import os, signal, sys, threading
import luigi.cmdline
from tasks.student import train

left, delay_s = int(sys.argv[1]), float(sys.argv[2])
timer = threading.Timer(delay_s, os.kill, (os.getpid(), signal.SIGKILL))

def write(*arguments, write_tensors=train.write_tensors):
    global left
    write_tensors(*arguments)
    left -= 1
    if left == 0:
        timer.start()
    if left == -2:
        timer.join()  # however fast the machine, training must not finish

train.SAVE_INTERVAL_S, train.write_tensors = 0, write
luigi.cmdline.luigi_run(sys.argv[3:])
"""


@dataclass
class Reference:
    flags: list
    workdir: Path
    duration_s: float
    trace: str | None


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """A run that is left alone, after `egopass fetch`, with its network calls noted."""
    scratch = tmp_path_factory.mktemp("unattended")
    folder, trace = scratch / AWKWARD_NAME, scratch / "trace"
    flags = film_tiny_game(folder)
    egopass("fetch")
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=%network,execve", "-o", trace]
    command = [*(strace if shutil.which("strace") else []), *luigi_command("RunAll", *flags)]
    start_s = time.monotonic()
    done = subprocess.run(
        [*command, "--workdir", folder / "run"],
        capture_output=True,
        text=True,
        env=environment(),
        cwd=scratch,
    )
    assert done.returncode == 0, done.stderr
    assert not (scratch / "pwned").exists()
    return Reference(
        flags, folder / "run", time.monotonic() - start_s, trace.read_text() if trace.exists() else None
    )


def test_after_fetch_a_whole_run_makes_no_network_connection(reference):
    if reference.trace is None:
        pytest.skip("needs strace")
    assert "execve(" in reference.trace
    # urllib3 binds to ::1 when it is imported, to learn whether there is IPv6.
    assert not re.findall(r".*\b(?:connect|send\w*)\(.*AF_INET.*", reference.trace)


def kill_at_any_moment(reference, workdir, chance):
    moment_s = chance.uniform(0, reference.duration_s)
    command = luigi_command("RunAll", "--workdir", workdir, *reference.flags)
    while True:
        with subprocess.Popen(command, env=environment(), start_new_session=True) as run:
            with suppress(subprocess.TimeoutExpired):
                assert run.wait(moment_s) == 0
            if run.returncode is None:
                os.killpg(run.pid, signal.SIGKILL)
        if run.returncode == -signal.SIGKILL:
            return
        shutil.rmtree(workdir)  # this run was quicker than the reference
        moment_s *= 0.7


def kill_after_a_checkpoint(reference, workdir, chance):
    for kind in ("frames", "poses"):
        shutil.copytree(reference.workdir / kind, workdir / kind)
    moment = [str(chance.randint(1, STEPS - 2)), str(chance.uniform(0, 0.5))]
    arguments = luigi_command("RunAll", "--workdir", workdir, *reference.flags)[1:]
    run = subprocess.run(
        [sys.executable, "-c", KILLED_AFTER_CHECKPOINT, *moment, *arguments], env=environment()
    )
    assert run.returncode == -signal.SIGKILL


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_run_ends_as_one_that_was_left_alone(reference, tmp_path, seed):
    workdir, in_training = tmp_path / "run", seed % 3 == 1
    (kill_after_a_checkpoint if in_training else kill_at_any_moment)(reference, workdir, random.Random(seed))

    again = run_luigi("RunAll", "--workdir", workdir, *reference.flags, env=environment())

    assert again.returncode == 0, again.stderr
    assert not in_training or "going on from step" in again.stderr
    assert results(workdir) == results(reference.workdir)
    shutil.rmtree(workdir)


@pytest.fixture
def scheduler_port(tmp_path):
    port = free_port()
    command = [
        BIN / "luigid",
        "--address",
        "127.0.0.1",
        "--port",
        str(port),
        "--state-path",
        tmp_path / "state",
    ]

    def answers():
        assert luigid.poll() is None
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with (
        (tmp_path / "luigid.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as luigid,
    ):
        try:
            wait_for(answers)
            yield port
        finally:
            luigid.kill()


def test_two_runs_at_once_on_one_folder_through_the_central_scheduler(reference, tmp_path, scheduler_port):
    scheduler = ["--scheduler-host", "127.0.0.1", "--scheduler-port", scheduler_port]
    command = luigi_command("RunAll", "--workdir", tmp_path / "run", *reference.flags, *scheduler)

    runs = [subprocess.Popen(command, env=environment()) for _ in range(2)]

    assert [run.wait() for run in runs] == [0, 0]
    assert results(tmp_path / "run") == results(reference.workdir)
    assert "/api/get_work" in (tmp_path / "luigid.log").read_text()
    assert not list(tmp_path.glob("run/**/*partial"))
