"""A real Slurm of one node, on loopback, with all of its files in a scratch folder."""

import getpass
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from unattended import free_port, wait_for

CONFIG = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
PlugStackConfig=/dev/null
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize=2
MinJobAge=3600
MessageTimeout=100
BatchStartTimeout=300
KillWait=300
UnkillableStepTimeout=600
NodeName=node NodeHostname={host} NodeAddr={address} CPUs=4 RealMemory=64000
PartitionName=main Nodes=node Default=YES MaxTime=INFINITE
"""
SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin"


def slurm(*command):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, check=True).stdout.strip()


def queued():
    """The ids and states of the jobs that have not ended, by stage."""
    found = {}
    for line in slurm("squeue", "--array", "--noheader", "--sort=i", "--format=%j %i %T").splitlines():
        name, job_id, state = line.split()
        found.setdefault(name.split("-")[1], {})[job_id] = state
    return found


def pause():
    """Jobs can be queued, but none starts."""
    slurm("scontrol", "update", "PartitionName=main", "State=DOWN")


def resume():
    slurm("scontrol", "update", "PartitionName=main", "State=UP")


def run_all_jobs():
    resume()
    wait_for(lambda: not queued(), lambda: slurm("scontrol", "show", "jobs"))


def restart_now(job_id):
    """Slurm makes a requeued job wait two minutes."""
    wait_for(lambda: slurm("squeue", "--noheader", "--format=%T", f"--jobs={job_id}") == "PENDING")
    time.sleep(2)  # the node refuses a job in the second in which it was stopped
    slurm("scontrol", "update", f"JobId={job_id}", "StartTime=now")


@contextmanager
def running_cluster(patch):
    """`patch` is a pytest.MonkeyPatch, through which Slurm's commands are pointed at this cluster."""
    for program in ("munged", "slurmctld", "slurmd"):
        assert shutil.which(program, path=SEARCH_PATH), f"{program} is missing: install slurm-wlm and munge"
    # Not under pytest's folder: a socket's path must be short, and munged wants it open to all.
    with tempfile.TemporaryDirectory(prefix="slurm-") as scratch, ExitStack() as daemons:
        folder = Path(scratch)
        folder.chmod(0o755)
        for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_", "SQUEUE_"))]:
            patch.delenv(name)
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        prefix = _configure(folder)
        munged = [
            f"--{name}={folder}/munge.{name}" for name in ("socket", "key-file", "pid-file", "seed-file")
        ]
        daemons.enter_context(_daemon(folder, [], "munged", "--foreground", *munged))
        wait_for((folder / "munge.socket").exists, lambda: _logs(folder))
        started = [
            daemons.enter_context(_daemon(folder, prefix, "slurmctld", "-D")),
            daemons.enter_context(_daemon(folder, prefix, "slurmd", "-D", "-N", "node")),
        ]

        def is_up():
            assert all(daemon.poll() is None for daemon in started), _logs(folder)
            state = subprocess.run(["sinfo", "--noheader", "--format=%T"], capture_output=True, text=True)
            return state.stdout.strip() == "idle"

        wait_for(is_up, lambda: _logs(folder))
        try:
            yield
        finally:
            cancel_all()


def cancel_all():
    slurm("scancel", "--quiet", "--partition=main")
    wait_for(lambda: not queued())


def _configure(folder):
    """Slurm listens where the host's name points. Gives the command prefix that makes that loopback."""
    host, prefix = socket.gethostname(), []
    try:
        address = socket.gethostbyname(host)
    except OSError:
        address = "0.0.0.0"
    if not ipaddress.ip_address(address).is_loopback:
        host, address = "localhost", "127.0.0.1"
        prefix = ["unshare", "--uts", "sh", "-c", 'hostname localhost && exec "$@"', "sh"]
    ports = set()
    while len(ports) < 2:
        ports.add(free_port())
    values = {"host": host.split(".")[0], "address": address, "user": getpass.getuser(), "folder": folder}
    (folder / "slurm.conf").write_text(
        CONFIG.format(**values, controller_port=ports.pop(), node_port=ports.pop())
    )
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "munge.key-file").touch(0o600)
    (folder / "munge.key-file").write_bytes(os.urandom(128))
    return prefix


@contextmanager
def _daemon(folder, prefix, program, *arguments):
    with (folder / f"{program}.log").open("w") as log:
        command = [*prefix, shutil.which(program, path=SEARCH_PATH), *arguments]
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _logs(folder):
    return "\n".join(path.read_text() for path in folder.glob("*.log"))
