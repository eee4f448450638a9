"""The ledger stores the labels, facts, reviews and changelogs that go with topics and dossiers.

Its write lock also guards `topics.toml` and the dossiers, so that two processes lose nothing.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from ..base.errors import Problem
from ..base.files import make_private_folder
from ..base.paths import Paths
from ..base.schemas import Writing, migrate
from ..history.hits import Reading
from ..history.index import BUSY_SECONDS, FILE, open_index, unusable

_T = TypeVar("_T")

APPLICATION_ID = 0x5444414D  # "TDAM"
# Each step takes the format from one version to the next; none is ever changed.
# A turn is named by `TurnRef.identity`, which outlasts the index's rows.
STEPS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE labels (topic TEXT, runner TEXT, session TEXT, turn TEXT, yes INTEGER NOT NULL,
            origin TEXT NOT NULL, PRIMARY KEY (topic, runner, session, turn)) WITHOUT ROWID""",
        # The state that a session was in when the rule last went over it.
        """CREATE TABLE scanned (topic TEXT, runner TEXT, session TEXT, stamp TEXT NOT NULL,
            PRIMARY KEY (topic, runner, session)) WITHOUT ROWID""",
        # The turns that a dossier has taken into account.
        """CREATE TABLE seen (topic TEXT, runner TEXT, session TEXT, turn TEXT,
            PRIMARY KEY (topic, runner, session, turn)) WITHOUT ROWID""",
        """CREATE TABLE facts (id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL,
            text TEXT NOT NULL, source BLOB NOT NULL, state TEXT NOT NULL)""",
        """CREATE TABLE changelog (id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL,
            body BLOB NOT NULL, undone INTEGER NOT NULL DEFAULT 0)""",
        "CREATE TABLE state (topic TEXT, key TEXT, body BLOB NOT NULL, PRIMARY KEY (topic, key))",
    ),
)
VERSION = len(STEPS)


def folder(paths: Paths) -> Path:
    return paths.data / "memory"


@contextmanager
def ledger(paths: Paths, write: bool = False) -> Iterator[sqlite3.Connection]:
    """With `write`, the block is one transaction. Such blocks must not be nested."""
    path = folder(paths) / "topics.sqlite3"
    try:
        make_private_folder(path.parent)
        # Closing any handle of the file would drop the locks that other threads hold on it.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise Problem(f"Cannot use {path}: {error.strerror}. Mend that, or set TDAG_HOME.") from None
    try:
        with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as book:
            migrate(book, path, APPLICATION_ID, STEPS, BUSY_SECONDS)
            if write:
                with Writing(book):
                    yield book
            else:
                yield book
    except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
        raise Problem(
            f"Cannot use {path}: {error}. It was left as it is; restore it, or move it away to label afresh."
        ) from None


@contextmanager
def history(paths: Paths) -> Iterator[sqlite3.Connection]:
    """One state of the index as it stands, on a connection of this thread's own."""
    try:
        with closing(open_index(str(paths.data))) as index, Reading(index):
            yield index
    except sqlite3.DatabaseError as error:
        raise unusable(str(paths.data / FILE), error) from None


def get(book: sqlite3.Connection, topic: str, key: str, kind: type[_T], default: _T) -> _T:
    found = book.execute("SELECT body FROM state WHERE topic = ? AND key = ?", (topic, key)).fetchone()
    return msgspec.json.decode(found[0], type=kind) if found else default


def put(book: sqlite3.Connection, topic: str, key: str, value: object) -> None:
    book.execute("REPLACE INTO state VALUES (?, ?, ?)", (topic, key, msgspec.json.encode(value)))
