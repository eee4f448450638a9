"""These steps define the store's format.

Each takes it from one version to the next, and none is ever changed.
"""

import sqlite3
from pathlib import Path

from ..base import schemas

APPLICATION_ID = 0x54444147  # "TDAG"

# Inside a JSON string the quotes would be escaped, so no text can pass for these.
DISOWNED = """(instr(CAST(body AS TEXT), '"archived":true') OR instr(CAST(body AS TEXT), '"mark":"wrong"'))"""


def _to_format_2(connection: sqlite3.Connection) -> None:
    from .format_2 import convert

    convert(connection)


STEPS: tuple[tuple[schemas.Statement, ...], ...] = (
    (
        """CREATE TABLE canvases (
            id TEXT PRIMARY KEY, name TEXT NOT NULL, updated TEXT NOT NULL,
            revision INTEGER NOT NULL DEFAULT 0, deleted INTEGER NOT NULL DEFAULT 0,
            foreign_fields TEXT NOT NULL DEFAULT '')""",
        # A removed node or wire stays as a row with no body, so other processes learn that it went.
        """CREATE TABLE records (
            canvas TEXT NOT NULL REFERENCES canvases ON DELETE CASCADE,
            kind TEXT NOT NULL, id TEXT NOT NULL, revision INTEGER NOT NULL, body BLOB,
            PRIMARY KEY (canvas, kind, id))""",
        "CREATE INDEX records_by_revision ON records (canvas, revision)",
        """CREATE TABLE blobs (
            canvas TEXT NOT NULL REFERENCES canvases ON DELETE CASCADE,
            digest TEXT NOT NULL, body TEXT NOT NULL,
            PRIMARY KEY (canvas, digest))""",
        # An undone operation is kept even when a new edit puts it out of redo's reach.
        """CREATE TABLE operations (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            canvas TEXT NOT NULL REFERENCES canvases ON DELETE CASCADE,
            label TEXT NOT NULL, subject TEXT NOT NULL, time TEXT NOT NULL, batch TEXT NOT NULL,
            undone INTEGER NOT NULL DEFAULT 0, superseded_by INTEGER)""",
        "CREATE INDEX operations_by_state ON operations (canvas, undone, superseded_by)",
        """CREATE TABLE images (
            operation INTEGER NOT NULL REFERENCES operations ON DELETE CASCADE,
            kind TEXT NOT NULL, id TEXT NOT NULL, before BLOB, after BLOB,
            PRIMARY KEY (operation, kind, id))""",
        "CREATE INDEX images_by_record ON images (id)",
        # What is remembered but is no edit: cursors, folds and drafts. The scope is a canvas, or empty.
        """CREATE TABLE state (
            scope TEXT NOT NULL, key TEXT NOT NULL, body BLOB NOT NULL, PRIMARY KEY (scope, key))""",
        # `day` is local. Unless they were `reported`, the counts are our estimates.
        """CREATE TABLE usage (
            day TEXT NOT NULL, job TEXT NOT NULL, canvas TEXT NOT NULL, node TEXT NOT NULL,
            model TEXT NOT NULL, input INTEGER NOT NULL, output INTEGER NOT NULL, cost REAL,
            reported INTEGER NOT NULL)""",
        "CREATE INDEX usage_by_day ON usage (day)",
        f"CREATE INDEX records_disowned ON records (canvas) WHERE {DISOWNED}",
    ),
    (
        # What the images of a large node are made of; see `pieces`.
        """CREATE TABLE pieces (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            canvas TEXT NOT NULL REFERENCES canvases ON DELETE CASCADE,
            node TEXT NOT NULL, digest BLOB NOT NULL, body BLOB NOT NULL, UNIQUE (canvas, node, digest))""",
        "ALTER TABLE usage ADD COLUMN cached INTEGER NOT NULL DEFAULT 0",  # it is a part of `input`
        _to_format_2,
    ),
)


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    return schemas.version_of(connection, path, APPLICATION_ID, len(STEPS))


def migrate(connection: sqlite3.Connection, path: Path, patience: float) -> None:
    schemas.migrate(connection, path, APPLICATION_ID, STEPS, patience)
