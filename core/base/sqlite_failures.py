"""This module tells an unwritable store from a damaged one, since callers treat the two differently."""

import sqlite3

from .errors import Problem

NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)


class Unwritable(Problem):
    """The disk is full, read-only or busy. The same write may succeed later."""


class Damaged(Problem):
    """What was read cannot be right. `damage.set_aside` checks that once the store is closed."""

    def __init__(self, finding: str) -> None:
        super().__init__(f"{finding} Quit: it is then set aside, and what can be read is kept.")
        self.finding = finding


def code_of(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_corruption(error: sqlite3.Error) -> bool:
    undecodable = str(error).startswith("Could not decode to UTF-8")  # Python's own, which has no code
    return undecodable or code_of(error) in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT)


def points_to_damage(error: BaseException | None) -> bool:
    """Whether damage is among its causes, however it has been reworded since."""
    while error is not None:
        if isinstance(error, Damaged) or (isinstance(error, sqlite3.Error) and is_corruption(error)):
            return True
        error = error.__context__
    return False
