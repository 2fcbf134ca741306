"""From planned files to Luigi tasks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle

from tasks.core.devices import shares
from tasks.core.stage import RUN_ID, Output, Stage


def with_ancestors(outputs: Iterable[Output]) -> list[Output]:
    """The outputs and all that they are made from, each after its inputs."""
    ordered: dict[Output, None] = {}

    def visit(output: Output) -> None:
        if output not in ordered:
            for each in output.all_inputs():
                visit(each)
            ordered[output] = None

    for output in outputs:
        visit(output)
    return list(ordered)


def in_groups(outputs: Sequence[Output]) -> list[list[Output]]:
    """Those of one stage and settings, each group after all that it needs. Inputs must come first."""
    depths: dict[Output, int] = {}
    for output in with_ancestors(outputs):
        depths[output] = 1 + max((depths[each] for each in output.all_inputs()), default=0)
    groups = defaultdict(list)
    for output in sorted(outputs, key=depths.__getitem__):
        groups[output.stage, output.settings, depths[output], output.source is None and output].append(output)
    return list(groups.values())


def balanced(outputs: Sequence[Output], count: int) -> list[list[Output]]:
    """At most `count` batches with about the same length of footage. A video's files stay together."""
    videos = defaultdict(list)
    for output in outputs:
        videos[output.provenance.source].append(output)
    batches: list[list[Output]] = [[] for _ in range(min(count, len(videos)))]
    loads_s = [0.0] * len(batches)
    for some in sorted(videos.values(), key=lambda some: -footage_s(some[:1])):
        lightest = loads_s.index(min(loads_s))
        batches[lightest] += some
        loads_s[lightest] += footage_s(some[:1]) + 1e-3
    return batches


def footage_s(outputs: Sequence[Output]) -> float:
    return sum(output.source.duration_s for output in outputs if output.source)


def luigi_tasks(missing: Sequence[Output], workers: int, devices: list[str]) -> list[Stage]:
    """One batch of each stage for each worker."""
    task_of: dict[Output, Stage] = {}
    tasks, turns = [], cycle(devices)
    for group in in_groups(missing):
        batches = balanced(group, workers)
        takes_all = len(batches) == 1 and group[0].stage.uses_gpu
        for batch, machine in zip(
            batches, shares(len(batches), [next(turns)] if takes_all else devices), strict=True
        ):
            # Also those behind a file that exists, since a stage may read its inputs' inputs.
            needed = map(task_of.get, with_ancestors(batch))
            task = batch[0].stage(batch, machine, [each for each in dict.fromkeys(needed) if each])
            if takes_all:  # several such tasks, as in RunExperiments, take turns on a device
                task.resources = {f"egopass_{machine.device}_{RUN_ID}": 1}
            task_of.update(dict.fromkeys(batch, task))
            tasks.append(task)
    return tasks


def unreadable(outputs: Iterable[Output]) -> dict[str, str]:
    """The videos among these outputs' that could not be read, and why."""
    first = ((each.source, each) for each in outputs if each.source and not each.inputs)
    return {source.name: why for source, each in first if (why := source.failure or each.failure())}
