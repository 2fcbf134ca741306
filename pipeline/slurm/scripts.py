"""What a job asks of Slurm, and the script that it runs."""

import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from models.errors import UserError
from storage.core.jobs import Job
from tasks.core.devices import Resources

WARNING_S = 60  # before the time limit
GPU_CPUS = 8  # they decode pictures for it


@dataclass(frozen=True)
class Cluster:
    """The user's choices."""

    partition: str = ""
    gpu_partition: str = ""
    account: str = ""
    gpus: str = ""
    time: str = ""
    extra: Sequence[str] = ()

    @property
    def name(self) -> str:
        """Of the cluster that sbatch is told to use, or empty."""
        given = [found[1] for each in self.extra if (found := re.fullmatch(r"(?:--clusters?=|-M)(.+)", each))]
        name = given[-1] if given else os.environ.get("SBATCH_CLUSTERS", os.environ.get("SLURM_CLUSTERS", ""))
        if "," in name or name == "all":
            raise UserError(f"Jobs cannot wait for each other across clusters ({name}); give --clusters one.")
        return name


def granted(wanted: Resources, cluster: Cluster) -> Resources:
    on_gpu = wanted.gpu and bool(cluster.gpus)
    return replace(wanted, gpu=on_gpu, cpus=max(wanted.cpus, GPU_CPUS) if on_gpu else wanted.cpus)


def sbatch_arguments(job: Job, wanted: Resources, cluster: Cluster, after: Sequence[str]) -> list[str]:
    """Not #SBATCH lines, which cannot hold every path. A later option beats an earlier one."""
    is_array = len(job.batches) > 1
    open_to_change = {
        "cpus-per-task": wanted.cpus,
        "mem": "" if any(each.startswith("--mem-per-") for each in cluster.extra) else f"{wanted.memory_gb}G",
        "time": (not job.is_last and cluster.time) or wanted.time_min,
        "gres": wanted.gpu and f"gpu:{cluster.gpus}",
        "partition": (wanted.gpu and cluster.gpu_partition) or cluster.partition,
        "account": cluster.account,
    }
    fixed = {
        "job-name": job.name,
        "array": is_array and f"0-{len(job.batches) - 1}",
        "dependency": after and ":".join(["afterok", *after]),
        "kill-on-invalid-dep": "yes",
        "signal": f"B:USR1@{WARNING_S}",
        "output": _log_pattern(job, "%a" if is_array else "0"),
        "open-mode": "append",
    }
    return [*_options(open_to_change), "--requeue", *cluster.extra, *_options(fixed), str(job.script)]


def _options(values: Mapping[str, object]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value]


def _log_pattern(job: Job, index: str) -> str:
    """The script opens its log itself; this adds Slurm's own remarks, such as "out of memory"."""
    folder = str(job.folder)
    if "\\" in folder:  # Slurm would drop it, and stop filling in the index
        return "/dev/null"
    return f"{folder.replace('%', '%%')}/{job.log(index).name}"


def script(job: Job, wanted: Resources) -> str:
    index = "${SLURM_ARRAY_TASK_ID}" if len(job.batches) > 1 else "0"
    # -P, or a folder called models in the current one would pass for our package.
    python = shlex.join([sys.executable, "-P", "-u", "-m", "pipeline.slurm.work"])
    return (
        "#!/bin/sh\n"
        f"folder={shlex.quote(str(job.folder))}\n"
        f'exec >>"$folder/{job.log(index).name}" 2>&1\n'
        "trap '' USR1  # until Python listens for it\n"
        f'exec {python} "$folder" {job.number} "{index}" {"cuda" if wanted.gpu else "cpu"}\n'
    )
