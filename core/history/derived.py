"""Where recall keeps its word index, so that removing turns can take that along."""

import os
import sqlite3
from contextlib import suppress

from ..base.errors import Problem

FILE = "passages.sqlite3"


def folder_of(index: sqlite3.Connection) -> str:
    # As bytes, since a path need not be UTF-8.
    (file,) = index.execute(
        "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
    ).fetchone()
    return os.path.dirname(os.fsdecode(file))


def path_beside(index: sqlite3.Connection) -> str:
    return os.path.join(folder_of(index), FILE)


def discard(index: sqlite3.Connection) -> None:
    """Within a write to the index. The file is only made within one, so it cannot come back too early."""
    path = path_beside(index)
    try:
        for name in (path, f"{path}-journal"):
            with suppress(FileNotFoundError):
                os.unlink(name)
    except OSError as error:
        raise Problem(f"Cannot delete {path}: {error.strerror}. Mend that, and try again.") from None
