"""Telling the format of one of our SQLite files, and bringing it up to date.

Every query of the history passes here, so this imports little.
"""

import sqlite3
from collections.abc import Callable, Sequence

from .disks import choose_journal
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
