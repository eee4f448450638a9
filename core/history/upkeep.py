"""This module reports what the index holds, and takes sessions and canvases out of it for good."""

import fcntl
import json
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..base.locks import try_lock
from ..base.schemas import Writing
from ..base.sqlite_files import drop_earlier_formats
from ..base.text import storable
from . import side_files, sieve
from .grouping import regroup
from .index import FILE
from .side_files import discard, folder_of
from .writer import Writer


@contextmanager
def sole_writer(
    data_folder: str, on_wait: Callable[[], object] = lambda: None, patience: float | None = None
) -> Iterator[bool]:
    """One process changes the index at a time; the next then finds the work done.

    Gives False, and holds no lock, if another still has it after `patience` seconds.
    """
    lock = os.open(os.path.join(data_folder, f"{FILE}.lock"), os.O_CREAT | os.O_RDWR, 0o600)
    try:
        if not (held := try_lock(lock)):
            on_wait()
            if patience is None:
                fcntl.flock(lock, fcntl.LOCK_EX)
            held = try_lock(lock, patience or 0)
        yield held
    finally:
        os.close(lock)


_OF_TURNS = "touches", "events", "folded", "folded_tools", "texts", "turns"
_OF_SESSIONS = "segments", "sessions", "files", "former_checkouts", "titles", "logs"
# The turns that no log could bring back.
ONLY_HERE = """FROM segments JOIN turns USING (session)
    WHERE segment = name AND (segments.gone OR place IS NULL)"""


class Tally(NamedTuple):
    sessions: int
    turns: int


class Status(NamedTuple):
    sessions: int
    turns: int
    runners: dict[str, Tally]
    subthreads: int
    memory_files: int
    gone: Tally  # that no log holds any more
    changes: int  # observed in tool calls
    bytes: int
    skipped: dict[str, int]  # by runner and reason
    errors: dict[str, str]  # by file


def by_runner(index: sqlite3.Connection) -> dict[str, Tally]:
    sql = "SELECT runner, count(*), sum(turns) FROM sessions WHERE kind = 'conversation' GROUP BY runner"
    return {runner: Tally(*counts) for runner, *counts in index.execute(sql)}


def status(index: sqlite3.Connection) -> Status:
    def tally(condition: str) -> Tally:
        return Tally(
            *index.execute(
                f"SELECT count(*), ifnull(sum(turns), 0) FROM sessions WHERE {condition}"
            ).fetchone()
        )

    skipped = Counter[str]()
    for runner, reasons in index.execute("SELECT runner, skipped FROM logs WHERE skipped != '{}'"):
        skipped.update(
            {f"{runner or 'no agent'}: {reason}": number for reason, number in json.loads(reasons).items()}
        )
    changes = """SELECT count(*) FROM touches JOIN turns ON row = turn
        WHERE ok AND NOT copy AND kind NOT IN ('read', 'fetch')"""
    errors = "SELECT path, error FROM logs WHERE error != '' ORDER BY path"
    return Status(
        *tally("kind = 'conversation'"),
        by_runner(index),
        tally("kind = 'subthread'").sessions,
        tally("kind = 'memory'").sessions,
        Tally(
            *index.execute(
                f"SELECT count(DISTINCT session), ifnull(sum(asked AND NOT copy), 0) {ONLY_HERE}"
            ).fetchone()
        ),
        index.execute(changes).fetchone()[0],
        index.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0],
        dict(sorted(skipped.items())),
        {storable(os.fsdecode(path)): error for path, error in index.execute(errors)},
    )


def forget(index: sqlite3.Connection, row: int) -> list[str]:
    """Remove a session with its sub-threads, and never index it again. Returns the forks that repeat it."""
    runner, id = index.execute("SELECT runner, id FROM sessions WHERE row = ?", (row,)).fetchone()
    family = """
        WITH RECURSIVE family (row, id) AS (
            VALUES (?, ?) UNION
            SELECT sessions.row, sessions.id FROM sessions JOIN family ON parent = family.id AND runner = ?)
        SELECT * FROM family"""
    with _erasing(index):
        forks = """SELECT id FROM sessions
            WHERE forked_from = ? AND EXISTS (SELECT 1 FROM turns WHERE session = sessions.row AND copy)"""
        repeated = [fork for (fork,) in index.execute(forks, (id,))]
        members = index.execute(family, (row, id, runner)).fetchall()
        side_files.note_forgotten(folder_of(index), [(runner, name) for _, name in members])
        for member, name in members:
            index.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", (runner, name))
            remove(index, [member])
    return repeated


def forget_listed(index: sqlite3.Connection, data_folder: str) -> int:
    """Make the index and the list agree, as after a restore. Returns how many sessions that removed."""
    side_files.note_forgotten(data_folder, index.execute("SELECT runner, id FROM forgotten").fetchall())
    index.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", side_files.forgotten(data_folder))
    rows = [row for (row,) in index.execute("SELECT row FROM sessions JOIN forgotten USING (runner, id)")]
    if rows:
        remove(index, rows)
    return len(rows)


def erase_canvas(index: sqlite3.Connection, id: str) -> None:
    with _erasing(index):
        sql = "SELECT row FROM sessions WHERE runner = 'canvas' AND id = ?"
        remove(index, [row for (row,) in index.execute(sql, (id,))])
        index.execute("DELETE FROM logs WHERE path = ?", (f"canvas:{id}",))
        discard(index)


def remove(index: sqlite3.Connection, rows: list[int]) -> None:
    """A log's checkpoint holds its last turns, so that goes too."""
    sql = "UPDATE logs SET checkpoint = NULL WHERE path IN (SELECT log FROM segments WHERE session = ?)"
    index.executemany(sql, [(row,) for row in rows])
    sql = "DELETE FROM titles WHERE (runner, id) = (SELECT runner, id FROM sessions WHERE row = ?)"
    index.executemany(sql, [(row,) for row in rows])
    Writer(index).remove(rows)
    regroup(index)


def purge(index: sqlite3.Connection, only_cache: bool) -> None:
    """Empties the index, or only its caches. The forgotten sessions, links and partings are always kept."""
    with _erasing(index):
        discard(index)
        index.execute("DELETE FROM cache")
        sieve.drop_from(index, 0)
        index.execute("UPDATE logs SET checkpoint = NULL")
        for table in () if only_cache else (*_OF_TURNS, *_OF_SESSIONS):
            index.execute(f"DELETE FROM {table}")
    index.execute("VACUUM")
    index.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def _erasing(index: sqlite3.Connection) -> Iterator[None]:
    with Writing(index):
        yield
    index.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    drop_earlier_formats(Path(folder_of(index), FILE))


def only_in_index(index: sqlite3.Connection, row: int) -> int:
    """How many turns of a session and its sub-threads no log could bring back."""
    family = """SELECT other.row FROM sessions AS own JOIN sessions AS other ON other.runner = own.runner
        WHERE own.row = ? AND own.id IN (other.id, other.parent)"""
    return int(index.execute(f"SELECT count(*) {ONLY_HERE} AND session IN ({family})", (row,)).fetchone()[0])


def places_only_here(index: sqlite3.Connection) -> list[tuple[str, str]]:
    """The folder and the project of each session that no log could bring back whole."""
    return index.execute(
        f"SELECT cwd, project FROM sessions WHERE row IN (SELECT session {ONLY_HERE})"
    ).fetchall()
