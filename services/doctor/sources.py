"""These check the agents' folders, the index of them, and whether the system reports changes to them."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ...core.base.paths import Paths
from ...core.base.sqlite_files import open_to_read
from ...core.base.text import count
from ...core.history import index as index_file
from ...core.history.upkeep import status
from ...importers.agents.agent import Source, sources, within
from ...importers.agents.survey import changed_paths, saved_survey
from .findings import Finding, advice, broken, ok, settings_or_defaults, short
from .storage import sound_format


def _enabled(paths: Paths) -> list[Source]:
    return [each for each in sources(settings_or_defaults(paths).history, os.environ) if each.enabled]


def _is_there(source: Source) -> bool:
    return os.access(source.folder, os.F_OK)


def agents(paths: Paths) -> Iterator[Finding]:
    enabled = _enabled(paths)
    for source in enabled:
        place, name = short(source.folder), source.runner or "added"
        if not _is_there(source):
            if not source.runner:  # few people have every agent
                yield advice(
                    f"{place} is gone.", "Mount it, or take it out with `thoughtdag sources --remove DIR`."
                )
        elif os.access(source.folder, os.R_OK | os.X_OK if Path(source.folder).is_dir() else os.R_OK):
            yield ok(f"{name}: {place}")
        else:
            yield broken(f"You cannot read {place}.", "Mend that, or run `thoughtdag sources --disable DIR`.")
    if not any(map(_is_there, enabled)):
        yield advice(
            "No agent's logs were found, so there is no history to search.",
            "If they are elsewhere, run `thoughtdag sources --add DIR`.",
        )


def index(paths: Paths) -> Iterator[Finding]:
    path = paths.data / index_file.FILE
    mend = "Move it away and run `thoughtdag index`; only a backup has the turns whose logs are gone."
    version = sound_format(path, index_file.APPLICATION_ID, len(index_file.STEPS), mend)
    if version < len(index_file.STEPS):
        yield ok(f"{'Of an older format' if version else 'Not built yet'}; the next query sees to that")
        return
    with closing(open_to_read(str(path))) as connection:
        found, survey = status(connection), saved_survey(connection)
    # The store is a source too, and its files are touched by every command that opens it.
    behind = not survey or any(not within(each, [str(paths.data)]) for each in changed_paths(survey))
    state = "the next query reads what is new" if behind else "up to date with the logs"
    yield ok(f"{count(found.sessions, 'session')}, {count(found.turns, 'turn')}; {state}")
    if found.errors:
        yield advice(
            f"{count(len(found.errors), 'file')} could not be read.", "`thoughtdag status` says why."
        )


def watching(paths: Paths) -> Iterator[Finding]:
    """It tries a watch, since the limits do not say how much of them other programs have taken."""
    import watchfiles

    if not (folders := [each.folder for each in _enabled(paths) if _is_there(each)]):
        return
    changes = watchfiles.watch(
        *folders,
        step=1,
        rust_timeout=1,
        yield_on_timeout=True,
        force_polling=False,
        ignore_permission_denied=True,
    )
    try:
        with closing(changes):
            next(changes)
    except UnicodeError:
        yield ok("A folder's name is not UTF-8, so mirrors poll for changes")
    except (OSError, RuntimeError):
        yield advice(
            "The system will not report changes to the logs, so mirrors poll for them.",
            "With sysctl, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances.",
        )
    else:
        yield ok("The system reports changes to the logs")
