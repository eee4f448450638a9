"""The word index says which passages hold a word.

It holds no text, and is rebuilt whenever it is in doubt.
"""

# FTS5 cannot take a row out of such a table without the row's text. So the passages of a turn that changed
# stay, under a number that is never used again, until there are enough of them to start afresh.

import os
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from ...base.errors import Problem
from ...base.projects import working_project
from ...base.schemas import Writing
from ...history import side_files
from ...history.events import stored_turn
from ...history.index import BUSY_SECONDS
from ...history.logs import stored
from ...text.terms import indexed
from .passages import Texts, cut, masked, size_of, texts_of

# Of the tables, of how text is cut and split into words, and of the masker: the file records which turns
# hold no secret.
VERSION = 5
BITS = 16  # a passage's rowid is its entry's number, and then its own in these bits
RECALLED = "NOT copy AND kind IN ('conversation', 'memory')"
_BATCH = 500  # turns between two commits
_DEAD_ALLOWED = 500  # or as many as are alive, if that is more

_TABLES = (
    """CREATE VIRTUAL TABLE words USING fts5(
        text, content='', tokenize='porter unicode61 remove_diacritics 2')""",
    # `clean` means that masking changes nothing. To mask each excerpt anew took longer than all the rest.
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL, segment TEXT NOT NULL,
        position INTEGER NOT NULL, parent INTEGER, day TEXT NOT NULL, digest INTEGER NOT NULL,
        size INTEGER NOT NULL, clean INTEGER NOT NULL)""",
    "CREATE INDEX entries_by_session ON entries (session)",
    "CREATE TABLE vectors (number INTEGER PRIMARY KEY, data BLOB NOT NULL)",  # see `vectors.py`
    "CREATE TABLE sessions (row INTEGER PRIMARY KEY, stamp TEXT NOT NULL)",
    # `edition` is drawn anew at each change. `passages` counts the dead ones too, as FTS5 does.
    "CREATE TABLE state (edition INTEGER NOT NULL, passages INTEGER NOT NULL)",
    "INSERT INTO state VALUES (random(), 0)",
    f"PRAGMA user_version = {VERSION}",
)
# Each store replaces its segment's row, which then has a higher rowid. The rest tells two indexes apart.
_STAMPS = """
    SELECT row, id || ' ' || updated || ' ' || turns || ' ' || max(segments.rowid) || ' ' || total(logs.size)
    FROM sessions JOIN segments ON session = row LEFT JOIN logs ON path = log
    WHERE kind IN ('conversation', 'memory') GROUP BY row"""
# The last is taken first. Sizes are of the logs, so that progress reads as the index's own does.
_BY_URGENCY = """
    SELECT row, ifnull(sum(max(logs.size, 0)), 0)
    FROM sessions JOIN segments ON session = row LEFT JOIN logs ON path = log
    GROUP BY row ORDER BY project = ?, updated, row"""
_TURNS = f"""
    SELECT segment, position, turns.parent, substr(time, 1, 10), turns.row
    FROM turns JOIN sessions ON sessions.row = session
    WHERE session = ? AND {RECALLED}"""


class Outdated(sqlite3.DatabaseError):
    """The file has to be made anew."""


def digest(texts: Texts) -> int:
    return zlib.crc32("\0".join(text for _, text in texts).encode("utf-8", "replace"))


def connect(path: str) -> sqlite3.Connection:
    # Not WAL: with a rollback journal, SQLite refuses to write to a file that has been deleted.
    words = sqlite3.connect(
        f"file:{quote(os.fsencode(path))}?mode=rw", timeout=BUSY_SECONDS, isolation_level=None, uri=True
    )
    try:
        if words.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            raise Outdated
    except BaseException:
        words.close()
        raise
    return words


def is_damage(error: sqlite3.DatabaseError) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Outdated) or code in (
        sqlite3.SQLITE_NOTADB,
        sqlite3.SQLITE_CORRUPT,
        sqlite3.SQLITE_ERROR,  # a table is missing
    )


def identity(path: str) -> int | None:
    """None if there is no file, or nothing in it yet."""
    try:
        facts = Path(path).stat()
    except FileNotFoundError:
        return None
    return facts.st_ino if facts.st_size else None


def update(index: sqlite3.Connection, progress: Callable[[int, int], object]) -> None:
    path, failure = side_files.path_beside(index), ""
    try:
        for _ in range(4):
            if not (file := identity(path)):
                _create(index, path)
                file = identity(path)
            try:
                with closing(connect(path)) as words:
                    return _catch_up(index, words, progress)
            except sqlite3.DatabaseError as error:
                failure = str(error)
                with Writing(index):  # which also waits for whoever is making the file
                    if is_damage(error) and identity(path) == file:
                        side_files.discard(index)
    except (OSError, sqlite3.DatabaseError) as error:
        failure = getattr(error, "strerror", None) or str(error)
    raise Problem(f"Cannot use {path}: {failure}. Check the disk's space and permissions, and try again.")


def _create(index: sqlite3.Connection, path: str) -> None:
    with Writing(index):  # see `side_files.discard`
        if identity(path):
            return
        side_files.discard(index)
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with (
            closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as words,
            Writing(words),
        ):
            for statement in _TABLES:
                words.execute(statement)


def _catch_up(
    index: sqlite3.Connection, words: sqlite3.Connection, progress: Callable[[int, int], object]
) -> None:
    # Stamps are read before texts, so a turn that changes in between is read again next time.
    stamps, held = dict(index.execute(_STAMPS)), dict(words.execute("SELECT * FROM sessions"))
    if stamps == held:
        return
    alive, last = words.execute("SELECT count(*), ifnull(max(number), 0) FROM entries").fetchone()
    if last - alive > max(_DEAD_ALLOWED, alive):
        raise Outdated
    changed = {row for row in stamps.keys() | held.keys() if stamps.get(row) != held.get(row)}
    sizes = {
        row: size for row, size in index.execute(_BY_URGENCY, (stored(working_project()),)) if row in changed
    }
    waiting = [*sizes, *(changed - sizes.keys())]
    done, total = 0, sum(sizes.values()) + 1
    words.execute("PRAGMA synchronous = NORMAL")
    while waiting:
        progress(done, total)
        with Writing(words):
            turns = 0
            while waiting and turns < _BATCH:
                row = waiting.pop()
                turns += _take(index, words, row)
                done += sizes.get(row, 0)
                words.execute("DELETE FROM sessions WHERE row = ?", (row,))
                if row in stamps:
                    words.execute("INSERT INTO sessions VALUES (?, ?)", (row, stamps[row]))
            words.execute("UPDATE state SET edition = random()")
    if words.execute("SELECT count(*) FROM entries").fetchone()[0] > 2 * alive + _BATCH:
        # A word is looked up in each of the segments that the batches have left.
        words.execute("INSERT INTO words (words) VALUES ('optimize')")
    progress(total, total)


def _take(index: sqlite3.Connection, words: sqlite3.Connection, session: int) -> int:
    """Returns how many of the session's turns were new."""
    sql = "SELECT number, segment, position, parent, day, digest FROM entries WHERE session = ?"
    old = {tuple(facts): number for number, *facts in words.execute(sql, (session,))}
    rows: list[tuple[int, str]] = []
    new = 0
    for *place, row in index.execute(_TURNS, (session,)):
        texts = texts_of(stored_turn(index, row))
        facts = *place, digest(texts)
        if old.pop(facts, None) is None:
            safe = masked(texts)
            sql = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)"
            number = (
                words.execute(
                    sql, (session, *facts, sum(size_of(text) for _, text in safe), safe == texts)
                ).lastrowid
                or 0
            )
            parts = (f"{each.of(safe)} {safe[each.field][0].words}" for each in cut(safe)[: 1 << BITS])
            rows += enumerate(map(indexed, parts), number << BITS)
            new += 1
    words.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", rows)
    for table in ("entries", "vectors"):
        words.executemany(f"DELETE FROM {table} WHERE number = ?", [(number,) for number in old.values()])
    words.execute("UPDATE state SET passages = passages + ?", (len(rows),))
    return new
