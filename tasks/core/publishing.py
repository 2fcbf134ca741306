"""Undoing a stage, and keeping the work folder's top in step with the current settings."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from storage.core.atomic import write_if_changed
from storage.core.h5 import read_arrays
from storage.core.hashing import digest
from storage.core.provenance import stored_files
from storage.core.workdir import read_claims, write_claims
from storage.video.sources import whole_id
from tasks.core.stage import Output
from tasks.plan import Plan

log = logging.getLogger("egopass")


def invalidate(plan: Plan, outputs: Sequence[Output]) -> None:
    """Deletes these files and all that was made from them, under any settings."""
    known = [(output.path, output.provenance) for output in plan.outputs]
    known += stored_files(plan.workdir)
    files, children = defaultdict(set), defaultdict(set)
    for path, provenance in known:
        files[provenance.fingerprint].add(path)
        for parent in provenance.inputs:
            children[parent].add(provenance.fingerprint)

    def delete(fingerprint: str) -> None:
        # The last made goes first, so that a kill in between leaves no file without its inputs.
        for child in children.pop(fingerprint, ()):
            delete(child)
        for path in files.pop(fingerprint, ()):
            path.unlink(missing_ok=True)

    for output in outputs:
        delete(output.provenance.fingerprint)


def mended(outputs: Sequence[Output]) -> list[Output]:
    """Records of failure whose video is no longer the same. A repair can miss all of the sampled bytes."""
    return [
        output
        for output in outputs
        if output.source and not output.source.failure and not output.inputs and output.failure()
        if read_arrays(output.path, "failure")["whole_id"][0] != whole_id(output.source)
    ]


def _claims(plan: Plan) -> dict[str, str]:
    """By the first of the files that share a name, on which all goals agree."""
    return {name: each.provenance.fingerprint for each in plan.tops[::-1] for name in each.stage.publishes}


def claim_top(plan: Plan) -> None:
    """Another goal's claims stand while the settings do."""
    settings, earlier = {"": digest(asdict(plan.settings))}, read_claims(plan.workdir)
    standing = earlier if settings.items() <= earlier.items() else settings
    write_claims(plan.workdir, standing | _claims(plan))


def is_superseded(plan: Plan) -> bool:
    """Whether a run that started later, on other settings or videos, owns the work folder's top."""
    newest = read_claims(plan.workdir)
    return bool(newest) and not _claims(plan).items() <= newest.items()


def top_files(plan: Plan) -> Iterator[tuple[Path, bytes | None]]:
    """What each file at the work folder's top should hold; None where its stage is not done.

    The report with the experiments' tables comes after the plain one, and takes its place once it is there.
    """
    contents: dict[str, bytes | None] = {name: None for each in plan.tops for name in each.stage.publishes}
    for output in (each for each in plan.tops if each.path.exists()):
        contents.update(zip(output.stage.publishes, output.stage.published(output), strict=True))
    return ((plan.workdir / name, content) for name, content in contents.items())


def is_published(plan: Plan) -> bool:
    return all((path.read_bytes() if path.exists() else None) == content for path, content in top_files(plan))


def publish(plan: Plan) -> None:
    """The top holds only copies, so taking one away loses nothing."""
    outdated = []
    for path, content in top_files(plan):
        if content is not None:
            write_if_changed(path, content)
        elif path.exists():
            outdated.append(path.name)
            path.unlink(missing_ok=True)
    if outdated:
        log.info("Out of date, so no longer at the top of the work folder: %s.", ", ".join(outdated))
