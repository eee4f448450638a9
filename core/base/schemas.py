"""This module tells the format of one of our SQLite files, brings it up to date, and chooses its journal.

Every query of the history passes here, so this imports little.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Sequence

from .errors import Problem, TooNew

Statement = str | Callable[[sqlite3.Connection], None]


class Writing:
    """`with Writing(connection):` is one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def __enter__(self) -> None:
        self._connection.execute("BEGIN IMMEDIATE")

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self._connection.commit()
        finally:
            self._connection.rollback()  # a commit that fails may leave the transaction open


def version_of(connection: sqlite3.Connection, path: object, application_id: int, newest: int) -> int:
    """0 for an empty file. Raises, having written nothing, if it is not one that we can open."""
    # One statement, since another process may be making the tables.
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (tables or application or version) and application != application_id:
        raise Problem(f"{path} is another program's database. Move it away, or set TDAG_HOME.")
    if version > newest:
        raise TooNew(path, version)
    return int(version)


def migrate(
    connection: sqlite3.Connection,
    path: object,
    application_id: int,
    steps: Sequence[Sequence[Statement]],
    patience: float,
) -> None:
    """Take the steps that the file lacks, all or none. One that is not empty is backed up first."""
    version = version_of(connection, path, application_id, len(steps))
    choose_journal(connection, str(path), patience)
    if version == len(steps):
        return
    from .sqlite_files import copy_database

    with Writing(connection):
        version = version_of(connection, path, application_id, len(steps))
        if 0 < version < len(steps):
            copy_database(str(path), f"{path}.format{version}.bak")
        for step in steps[version:]:
            for statement in step:
                if isinstance(statement, str):
                    connection.execute(statement)
                else:
                    statement(connection)
        connection.execute(f"PRAGMA application_id = {application_id}")
        connection.execute(f"PRAGMA user_version = {len(steps)}")
    if 0 < version < len(steps):
        try:
            connection.execute("VACUUM")
        except sqlite3.OperationalError:  # with no room or no quiet for it, the free pages are used in time
            return


MOUNTS = "/proc/self/mounts"
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "jfs", "tmpfs", "overlay"}


def file_system(path: str) -> str:
    """Empty where there is no table of mounts, as on macOS."""
    try:
        with open(MOUNTS, "rb") as table:
            rows = [line.split(" ") for line in os.fsdecode(table.read()).splitlines()]
    except OSError:
        return ""
    # A later mount hides an earlier one at the same place. White space is written in octal.
    kinds = {row[1]: row[2] for row in rows if len(row) > 2}
    place = os.path.realpath(path).translate({ord(each): f"\\{ord(each):03o}" for each in " \t\n\\"})
    while place not in kinds and place != "/":
        place = os.path.dirname(place)
    return kinds.get(place, "")


def is_local(path: str) -> bool:
    return file_system(path) in _LOCAL


def choose_journal(connection: sqlite3.Connection, path: str, patience: float) -> None:
    wanted = "wal" if is_local(path) else "delete"
    # This pragma ignores the busy timeout, which matters when two first starts race.
    deadline = time.monotonic() + patience
    while (present := connection.execute("PRAGMA journal_mode").fetchone()[0]) != wanted:
        try:
            connection.execute(f"PRAGMA journal_mode = {wanted}")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            if present == "wal":
                break  # it cannot be left while another process has it open, so a later start does that
            time.sleep(0.01)
    if wanted == "delete":
        # A long write would otherwise lock every reader out until it ends, those of this process too.
        connection.execute("PRAGMA cache_spill = OFF")
