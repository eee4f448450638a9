"""These functions open, copy and check any of our SQLite files."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from .sqlite_failures import code_of

_PATIENCE_SECONDS = 30
_PAGES_A_STEP = 4096


def open_to_read(path: str) -> sqlite3.Connection:
    """Writes nothing, not even beside the file. It may miss what another process writes meanwhile."""
    log, shared = Path(f"{path}-wal"), Path(f"{path}-shm")
    if log.exists() and log.stat().st_size:
        options = "mode=ro&readonly_shm=1" if shared.exists() else "mode=ro"
    elif Path(f"{path}-journal").exists():
        options = "mode=ro"  # a write is under way, and the file alone is not whole
    else:
        options = "mode=ro&immutable=1"
    return sqlite3.connect(f"{Path(path).absolute().as_uri()}?{options}", timeout=_PATIENCE_SECONDS, uri=True)


def drop_earlier_formats(path: Path) -> None:
    """The copies from before a migration would go on holding what has been erased since."""
    for copy in path.parent.glob(f"{path.name}.format*.bak*"):
        copy.unlink(missing_ok=True)


def copy_database(path: str, target: str, tick: Callable[[], object] = lambda: None) -> None:
    """One state of the file, whoever writes to it meanwhile. `tick` may raise, to stop."""
    os.close(os.open(target, os.O_CREAT | os.O_WRONLY, 0o600))
    with closing(_open_to_copy(path)) as source, closing(sqlite3.connect(target)) as copy:
        copy.execute("PRAGMA locking_mode = EXCLUSIVE")  # needs no shared memory, so any disk will do
        # Outside a transaction, each write of another process would start the copy again.
        source.execute("BEGIN")
        source.execute("SELECT 1 FROM sqlite_master").fetchall()
        source.backup(copy, pages=_PAGES_A_STEP, progress=lambda *_: tick())


def _open_to_copy(path: str) -> sqlite3.Connection:
    """A disk that is full or has turned read-only is when a backup is needed most."""
    if os.access(path, os.W_OK):
        connection = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None)
        try:
            connection.execute("SELECT 1 FROM sqlite_master").fetchall()
            return connection
        except sqlite3.DatabaseError as error:
            connection.close()
            if code_of(error) == sqlite3.SQLITE_BUSY:
                raise
    return open_to_read(path)


def damage_in(path: str) -> str:
    """The first fault of a file that nobody else has open; empty if it is sound."""
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return "" if verdict == "ok" else str(verdict).splitlines()[-1]


def is_in_use(path: str) -> bool:
    """With a write-ahead log, even an idle connection holds a lock. A damaged file is of use to nobody."""
    if not os.access(path, os.F_OK):
        return False
    try:
        with closing(sqlite3.connect(path, timeout=0.2, isolation_level=None)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.DatabaseError as error:
        return code_of(error) == sqlite3.SQLITE_BUSY
    return False


def check_whole(connection: sqlite3.Connection) -> None:
    (fault,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if fault != "ok":
        raise sqlite3.DatabaseError(fault.splitlines()[-1])
