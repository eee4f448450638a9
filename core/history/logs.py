"""The index remembers which files it has read, how far, and which sessions came from each."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..base.text import storable

EARLIER_FORMAT = -1  # in place of a log's time, until the present readers have been through it


def stored(path: str) -> str | bytes:
    """SQLite's text is UTF-8, so a name that is not is kept as its bytes. `os.fsdecode` reads both."""
    return path if storable(path) == path else os.fsencode(path)


class Logs:
    def __init__(self, index: sqlite3.Connection) -> None:
        self._index, self._sql = index, index.execute

    def begin(self) -> None:
        self._sql("BEGIN IMMEDIATE")

    @contextmanager
    def one_file(self) -> Iterator[None]:
        """Guards the writes for one log. If the block fails, they are undone and the transaction goes on."""
        self._sql("SAVEPOINT log")
        try:
            yield
        except sqlite3.OperationalError:  # SQLite may have ended the transaction itself
            raise
        except Exception:
            self._sql("ROLLBACK TO log")
            self._sql("RELEASE log")
            raise
        self._sql("RELEASE log")

    def sizes_and_times(self, only: list[str] | None = None) -> dict[str, tuple[int, int]]:
        select = "SELECT path, size, mtime FROM logs"
        if only is None:
            rows = self._sql(select).fetchall()
        else:
            rows = [row for path in only for row in self._sql(f"{select} WHERE path = ?", (stored(path),))]
        return {os.fsdecode(path): (size, mtime) for path, size, mtime in rows}

    def bookmark(self, path: str) -> tuple[Any, ...] | None:
        """The runner, the offset, the fingerprint and the checkpoint come first, and then the size."""
        sql = "SELECT runner, offset, fingerprint, checkpoint, size FROM logs WHERE path = ?"
        found: tuple[Any, ...] | None = self._sql(sql, (stored(path),)).fetchone()
        return found

    def with_checkpoints(self) -> set[str]:
        return {os.fsdecode(path) for (path,) in self._sql("SELECT path FROM logs WHERE checkpoint NOT NULL")}

    def note(
        self,
        path: str,
        size: int,
        mtime: int,
        bookmark: tuple[Any, ...],
        skipped: Mapping[str, int],
        error: str,
    ) -> None:
        row = stored(path), bookmark[0], size, mtime, *bookmark[1:], json.dumps(skipped), storable(error)
        self._sql("REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def remove(self, path: str) -> None:
        self._sql("DELETE FROM logs WHERE path = ?", (stored(path),))

    def read_all_again(self) -> None:
        self._sql("UPDATE logs SET size = -1, checkpoint = NULL")

    def has_earlier_turns(self) -> bool:
        """Whether the index was upgraded, and no refresh has finished since."""
        sql = """SELECT EXISTS (SELECT 1 FROM logs WHERE mtime = ?)
            OR EXISTS (SELECT 1 FROM sessions WHERE subject IS NULL)"""
        return bool(self._sql(sql, (EARLIER_FORMAT,)).fetchone()[0])

    def drop_checkpoints(self, before: int) -> None:
        self._sql("UPDATE logs SET checkpoint = NULL WHERE mtime < ? AND checkpoint IS NOT NULL", (before,))

    def try_again(self, path: str) -> None:
        self._sql("UPDATE logs SET error = '', size = -1 WHERE path = ? AND error != ''", (stored(path),))

    def sessions(self, path: str) -> list[int]:
        return [row for (row,) in self._sql("SELECT session FROM segments WHERE log = ?", (stored(path),))]

    def outline(self, path: str) -> list[tuple[Any, ...]]:
        """The facts about a log's sessions that decide which other files have to be looked for."""
        sql = """SELECT row, name, kind, cwd, project, segments.gone
            FROM segments JOIN sessions ON row = session WHERE log = ? ORDER BY row, name"""
        return self._sql(sql, (stored(path),)).fetchall()

    def subjects(self, path: str) -> list[str]:
        sql = "SELECT subject FROM segments JOIN sessions ON row = session WHERE log = ? ORDER BY row"
        return [subject for (subject,) in self._sql(sql, (stored(path),))]

    def is_the_users_own(self, path: str) -> bool:
        sql = """SELECT 1 FROM segments JOIN sessions ON row = session
            WHERE log = ? AND (kind = 'memory' OR runner = 'canvas')"""
        return bool(self._sql(sql, (stored(path),)).fetchone())

    def places(self) -> list[tuple[int, str, str, str, bool]]:
        """Each session's row, folder, project and log, and whether some of it is only in the index."""
        sql = """SELECT row, cwd, project, log, row IN (
                SELECT session FROM segments JOIN turns USING (session)
                WHERE segment = name AND (segments.gone OR place IS NULL))
            FROM sessions JOIN segments ON session = row"""
        return [
            (row, cwd, project, os.fsdecode(log), only) for row, cwd, project, log, only in self._sql(sql)
        ]

    def of_conversations(self) -> list[tuple[str, str, str, str]]:
        """Each conversation's runner, project, folder and log."""
        sql = """SELECT runner, project, cwd, log FROM sessions JOIN segments ON session = row
            WHERE kind = 'conversation' AND cwd != '' ORDER BY runner, project, log"""
        return [(runner, project, cwd, os.fsdecode(log)) for runner, project, cwd, log in self._sql(sql)]

    def session_ids(self, runner: str) -> list[str]:
        return [id for (id,) in self._sql("SELECT id FROM sessions WHERE runner = ?", (runner,))]

    def excluded(self) -> list[str]:
        return [os.fsdecode(folder) for (folder,) in self._sql("SELECT folder FROM excluded")]

    def exclude(self, folders: Iterable[str]) -> None:
        self._sql("DELETE FROM excluded")
        self._index.executemany("INSERT OR IGNORE INTO excluded VALUES (?)", [(stored(f),) for f in folders])
