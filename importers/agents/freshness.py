"""This opens the index and brings it up to date.

When nothing has changed, that costs only a stat of each log.
"""

import os
import sqlite3
from collections.abc import Callable

from ...core.base.folders import data_folder
from ...core.history.index import FILE, is_refusal, open_for_queries, open_index, open_read_only, unusable
from .survey import Progress, changed_paths, saved_survey

PATIENCE_SECONDS = 1.0
BUSY = "Another process is still indexing, so turns may be missing here. Ask again when it is done."
READ_ONLY = "The data folder is read-only here, so the index may be behind."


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
