"""This module sets a damaged database aside and salvages what it can.

Nothing is deleted, and a suspicion alone moves nothing.
"""

import os
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from ..base import restore_lock
from ..base.errors import Problem
from ..base.files import flush
from ..base.paths import Paths
from ..base.sqlite_failures import is_corruption
from ..base.sqlite_files import is_in_use, open_to_read
from ..base.text import count
from ..history import index
from ..memory import ledger
from ..store import migrations, records
from ..store.format_2 import convert
from ..store.pieces import Pieces, is_folded
from ..store.store import Store
from .manifest import DATABASES, LEDGER, SIDECARS, STORE
from .restore import free_name

ASIDE = "damaged"
# Each file's application id, and the newest format that we know.
_OURS = {
    STORE: (migrations.APPLICATION_ID, len(migrations.STEPS)),
    index.FILE: (index.APPLICATION_ID, len(index.STEPS)),
    LEDGER: (ledger.APPLICATION_ID, ledger.VERSION),
}
_AFRESH = {
    STORE: "Nothing in it could be read, so the next start has no canvases",
    index.FILE: "The next `thoughtdag index` reads the logs again, without the turns whose logs are gone",
    LEDGER: "Topics and dossiers stay; their labels, inbox and reviews start afresh",
}


def set_aside(paths: Paths, complaint: str) -> str:
    """What to tell the user; empty if nothing is damaged. The caller has closed its own connections."""
    named = [name for name in DATABASES if str(paths.data / name) in complaint]
    told = []
    with restore_lock.Alone(str(paths.data)) as alone:
        for name in named or DATABASES:
            path = paths.data / name
            if not _is_ours(path, name) or not (fault := _fault(path)):
                continue
            finding = f"{path} is damaged ({fault})."
            if not alone or is_in_use(str(path)):
                told.append(
                    f"{finding} It is left as it is while in use. Close every workspace, and any agent that "
                    "runs `thoughtdag mcp`, then try again."
                )
                continue
            try:
                told.append(f"{finding} {_move(paths, name)}")
            except (OSError, Problem):
                told.append(f"{finding} It cannot be set aside. Check the disk's space and permissions.")
    return " ".join(told)


def _is_ours(path: Path, name: str) -> bool:
    """By its header, since SQLite may not get that far. A file with none is taken for ours by its name."""
    try:
        with path.open("rb") as file:
            header = file.read(100)
    except OSError:
        return False
    if not header.startswith(b"SQLite format 3\0") or len(header) < 100:
        return bool(header)
    application, newest = _OURS[name]
    return int.from_bytes(header[68:72]) == application and int.from_bytes(header[60:64]) <= newest


def _fault(path: Path) -> str:
    try:
        with closing(open_to_read(str(path))) as connection:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                return str(verdict).splitlines()[-1][:80]
            if path.name == STORE:
                _read_every_row(connection)
    except sqlite3.DatabaseError as error:
        return str(error)[:40] if is_corruption(error) else ""
    except Problem:
        return "a node or a wire cannot be read"
    return ""


def _read_every_row(store: sqlite3.Connection) -> None:
    for table in ("canvases", "blobs", "operations", "state", "usage"):
        for _ in store.execute(f"SELECT * FROM {table}"):
            pass
    for row in store.execute("SELECT kind, id, body FROM records"):
        records.change_of([row])
    sql = """SELECT canvas, kind, images.id, before, after
        FROM images JOIN operations ON operations.id = operation"""
    for canvas, kind, id, *images in store.execute(sql):
        for image in images:
            if is_folded(image):
                Pieces(store, canvas, id).unfold(image)
            else:
                records.change_of([(kind, id, image)])


def _move(paths: Paths, name: str) -> str:
    """What is salvaged is ready first, so that a failure leaves the file where it was."""
    path = paths.data / name
    scratch = Path(tempfile.mkdtemp(dir=paths.data, prefix=".tdag-salvage-"))
    try:
        outcome = salvage(path, scratch) if name == STORE else ""
        aside = free_name(paths, ASIDE)
        aside.mkdir(0o700)
        # The log goes first: SQLite would delete one that it found beside a new file.
        for ending in (*SIDECARS, ""):
            if os.path.lexists(f"{path}{ending}"):
                Path(f"{path}{ending}").rename(aside / f"{path.name}{ending}")
        if outcome:
            (scratch / STORE).rename(path)
        for folder in (aside, path.parent):
            flush(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    single = ", and `thoughtdag import FILE` a canvas's automatic one" if name == STORE else ""
    return (
        f"It is now in {aside}, unchanged. {outcome or _AFRESH[name]}. "
        f"`thoughtdag restore FILE` brings back a backup{single}."
    )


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
    canvases = f"{len(entries):,} canvas{'' if len(entries) == 1 else 'es'}"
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
            # An older format's rows lack the last columns.
            names = [column[1] for column in new.execute(f"PRAGMA table_info({table})")][: len(row)]
            new.execute(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(row))})", row)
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
