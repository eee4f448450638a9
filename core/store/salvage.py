"""Copying what can still be read of a damaged store into a new one."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..errors import Problem
from ..paths import Paths
from ..text import count
from . import migrations, records
from .format_2 import convert
from .pieces import is_folded
from .sqlite_files import open_to_read
from .store import Store

# A table comes after those that it refers to.
_TABLES = ("canvases", "records", "blobs", "operations", "images", "pieces", "state", "usage")
_SINGLE_STEPS = 2000  # over unreadable rows, before the steps start to double
_LAST_ROW = 2**62


def salvage(damaged: Path, folder: Path) -> str:
    """Make a store in `folder`. Returns what it holds, in words; empty if nothing could be read."""
    with closing(open_to_read(str(damaged))) as old, closing(Store(Paths(folder, folder))) as store:
        try:
            old.execute("PRAGMA writable_schema = ON")  # otherwise a file that is cut short is refused whole
            if not (version := migrations.version_of(old, damaged)):
                return ""
        except (sqlite3.DatabaseError, UnicodeError):
            return ""
        with store.database.write() as new:
            tables = [table for table in _TABLES if table != "pieces" or version > 1]
            lost = Counter(
                table for table in tables for row in _rows(old, table) if not _copy(new, table, row)
            )
            _drop_loose_wires(new)
            # An undo could bring back a wire to a node that is gone.
            if forgets := lost.keys() & {"canvases", "records", "operations", "images", "pieces"}:
                new.execute("DELETE FROM operations")
                new.execute("DELETE FROM pieces")
            if version == 1:
                convert(new)
        entries = store.canvases() + store.canvases(deleted=True)
        nodes = sum(store.size(entry.id)[0] for entry in entries)
    canvases = f"{len(entries):,} canvas{'es' * (len(entries) != 1)}"
    history = f"{'without' if forgets else 'with'} undo history"
    kept = f"A new store holds what could be read: {count(nodes, 'node')} on {canvases}, {history}"
    return kept if entries else ""


def _rows(old: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...] | None]:
    """None for each attempt that fails. One row at a time, since a scan ends at the first bad page."""
    start = failures = 0
    while start < _LAST_ROW:
        try:
            sql = f"SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
            if (row := old.execute(sql, (start,)).fetchone()) is None:
                return
        except (sqlite3.DatabaseError, UnicodeError):
            failures += 1
            start += 1 << max(0, failures - _SINGLE_STEPS) // 4
            yield None
        else:
            start, failures = max(start, row[0]) + 1, 0
            yield row[1:]


def _copy(new: sqlite3.Connection, table: str, row: tuple[Any, ...] | None) -> bool:
    if row is not None:
        with suppress(Problem, sqlite3.IntegrityError):
            for body in {"records": row[4:], "images": row[3:]}.get(table, ()):
                records.change_of([] if table == "images" and is_folded(body) else [(row[1], row[2], body)])
            new.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
            return True
    return False


def _drop_loose_wires(new: sqlite3.Connection) -> None:
    for (canvas,) in new.execute("SELECT id FROM canvases").fetchall():
        sql = "SELECT kind, id, body FROM records WHERE canvas = ? AND body NOT NULL"
        content = records.change_of(new.execute(sql, (canvas,)))
        loose = [
            (canvas, id)
            for id, wire in content.wires.items()
            if wire and not (wire.source in content.nodes and wire.target in content.nodes)
        ]
        new.executemany("DELETE FROM records WHERE canvas = ? AND kind = 'wire' AND id = ?", loose)
