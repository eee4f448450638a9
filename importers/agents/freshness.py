"""The index, brought up to date. When nothing has changed, that takes a stat of each log and no more."""

import marshal
import os
import sqlite3
from collections.abc import Callable

from ... import __version__
from ...core.folders import config_folder, data_folder
from ...core.history.index import FILE, is_refusal, open_for_queries, open_index, open_read_only, unusable

Stamp = tuple[int, int, int] | None  # the size, the time of the last write, and of any change at all
Progress = Callable[[int, int], object]  # bytes done, and in all; 0 of 0 while another process indexes
# A survey: the variables behind it, its paths, their stamps, and how many of the first paths are logs.
Saved = tuple[list[str], list[str], list[Stamp], int]

SURVEY = "survey"
PATIENCE_SECONDS = 1.0
BUSY = "Another process is still indexing, so turns may be missing here. Ask again when it is done."
READ_ONLY = "The data folder is read-only here, so the index may be behind."


def stamp(path: str) -> Stamp:
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


def circumstances(variables: list[str]) -> list[object]:
    """What decides where logs are looked for."""
    return [__version__, config_folder(), os.path.expanduser("~"), *map(os.environ.get, variables)]


def current_index(
    progress: Progress | None = None, full: bool = False, behind: Callable[[str], object] | None = None
) -> sqlite3.Connection:
    """With `full`, every log is read again from its start.

    With `behind`, the caller only reads. Another process's indexing is then waited for only briefly, and a
    data folder that is read-only will do. In either case `behind` is told why turns may be missing.
    """
    folder = data_folder()
    index, writable = open_for_queries(folder) if behind else (open_index(folder), True)
    try:
        if not writable and behind:
            behind(READ_ONLY)
            return index
        saved = None if full else saved_survey(index)
        changed = changed_paths(saved) if saved else []
        if changed or not saved:
            from .refresh import refresh

            patience = PATIENCE_SECONDS if behind else None
            done = refresh(index, progress or (lambda done, total: None), full, patience, (saved, changed))
            if behind and not done:
                behind(BUSY)
    except BaseException as error:
        index.close()
        if behind and is_refusal(error):
            behind(READ_ONLY)
            return open_read_only(folder)
        if isinstance(error, sqlite3.DatabaseError):
            raise unusable(os.path.join(folder, FILE), error) from None
        raise
    return index


def saved_survey(index: sqlite3.Connection) -> Saved | None:
    row = index.execute("SELECT value FROM cache WHERE key = ?", (SURVEY,)).fetchone()
    try:
        then, variables, paths, stamps, logs = marshal.loads(row[0])
    except (TypeError, ValueError, EOFError):  # there is none, or another Python wrote it
        return None
    return (variables, paths, stamps, logs) if then == circumstances(variables) else None


def changed_paths(saved: Saved) -> list[str]:
    return [path for path, then in zip(saved[1], saved[2], strict=True) if stamp(path) != then]
