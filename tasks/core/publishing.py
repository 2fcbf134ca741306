"""Keeps copies of the current results at the work folder's top. We replace or remove only what we wrote."""

import logging
from collections.abc import Sequence

from models.errors import UserError
from storage.core.atomic import write_if_changed
from storage.core.hashing import digest
from storage.core.workdir import SETTINGS_FILE, read_newest_run
from storage.results.published import Published, content_id, read_published, write_published
from tasks.core.flags import changed_settings, resolve
from tasks.core.graph import unreadable, walk
from tasks.core.project import Project
from tasks.core.stage import Stage

log = logging.getLogger("egopass")

MAX_NAMED = 10


def publishers(tasks: Sequence[Stage]) -> list[Stage]:
    """The stages behind these tasks whose results belong at the top: no fold, and no other settings."""
    stages = [each for each in walk(tasks) if each.publishes and each.all_settings == tasks[0].all_settings]
    own = (each for each in stages if not each.project.fold)
    return list(dict.fromkeys(each.clone(only=None) if each.only else each for each in own))


def owns_top(project: Project) -> bool:
    """Not where the folder remembers other settings, or a newer run on other inputs has started."""
    remembers = (project.workdir / SETTINGS_FILE).exists()
    is_newest = read_newest_run(project.workdir) in (project.id, project.previous_run)
    return is_newest and (not remembers or resolve({}, "", project.workdir) == project.settings)


def check_room(task: Stage) -> None:
    workdir = task.project.workdir
    record = read_published(workdir)
    for stage in publishers([task]):
        for index, path in enumerate(workdir / name for name in stage.publishes):
            is_foreign = path.exists() and not record.origin(path)
            if is_foreign and not (stage.complete() and path.read_bytes() == stage.published()[index]):
                raise UserError(
                    f"{workdir} already holds a {path.name} that egopass did not write, which would be lost; "
                    "move it, or choose another --workdir."
                )


def missing_footage(project: Project, record: Published, failed: Sequence[str] = ()) -> list[str]:
    """The videos behind the published results that have vanished, or can no longer be read."""
    working = {
        each.name: each.content_id
        for each in (*project.readable, *project.skipped)
        if each.name not in failed
    }
    ids = set(working.values())
    return [name for name, content in record.footage.items() if name not in working and content not in ids]


def vanished_note(project: Project) -> str:
    present = {source.name for source in project.sources}
    names = [
        name for name in missing_footage(project, read_published(project.workdir)) if name not in present
    ]
    more = f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else ""
    listed = ", ".join(names[:MAX_NAMED])
    return f"Missing since the last run, so left out: {listed}{more}. Is a disk unplugged?" if names else ""


def publish(task: Stage, goals: Sequence[Stage]) -> None:
    """`goals` are all that can run in the folder. Of two results with one name, the later is put there."""
    project, workdir = task.project, task.project.workdir
    record, everything = read_published(workdir), publishers(goals)
    own = [each for each in publishers([task]) if each in everything]
    failed = list(unreadable(walk(goals)))
    # While footage is missing, a command changes only the results that it was asked for.
    is_whole = not missing_footage(project, record, failed)
    stages = everything if is_whole else own
    settings_id = digest(changed_settings(project.settings))
    origins = {name: record.origin(workdir / name) for stage in everything for name in stage.publishes}

    done = {
        name: stage
        for stage in stages
        if stage.members and stage.complete()
        for name in stage.publishes
        if stage.original(name).exists()
    }
    contents, replaced = {}, set()
    for stage in dict.fromkeys(done.values()):
        new = [name for name in stage.publishes if done[name] is stage and not _is_from(origins[name], stage)]
        for name, content in zip(stage.publishes, stage.published() if new else (), strict=bool(new)):
            path = workdir / name
            if name in new and (origins[name] or not path.exists() or path.read_bytes() == content):
                record.add(name, content, stage.fingerprint, stage.original(name))
                contents[name] = content
                # A model that only gains or loses its score outdates nothing.
                if not (old := origins[name]) or workdir / old[1] != stage.original(name):
                    replaced.add(stage.fingerprint)
    write_published(workdir, record)  # first, so that a kill in between leaves no file of ours unrecorded
    for name, content in contents.items():
        write_if_changed(workdir / name, content)
        record.files[name] = {content_id(content): record.files[name][content_id(content)]}

    has_new_settings = is_whole and record.settings_id not in ("", settings_id)
    outdated = {
        name: None
        for stage in everything
        if has_new_settings or (replaced and any(each.fingerprint in replaced for each in walk([stage])))
        for name in stage.publishes
        if name not in done and (origin := origins[name]) and (workdir / origin[1]).exists()
        if not _is_from(origin, stage)
    }
    for name in outdated:
        (workdir / name).unlink(missing_ok=True)
    if outdated:
        log.info("Out of date, so no longer at the top of the work folder: %s.", ", ".join(outdated))
    if is_whole or any(stage.kind == "model" for stage in own):
        record.footage = {each.name: each.content_id for each in project.readable if each.name not in failed}
        record.settings_id = settings_id
    write_published(workdir, record)


def _is_from(origin: list[str] | None, stage: Stage) -> bool:
    return origin is not None and origin[0] == stage.fingerprint
