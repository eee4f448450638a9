"""The store keeps the list of canvases, and whatever else is remembered between runs."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ..base.errors import Problem
from ..base.paths import Paths
from ..base.projects import project_of, working_project
from ..base.sqlite_files import drop_earlier_formats, open_to_read
from ..base.text import storable
from ..graph.canvas import Change
from ..graph.model import Node, new_id, now
from . import records
from .database import Database
from .migrations import DISOWNED
from .records import CanvasEntry, NewCanvas

FILE = "canvases.sqlite3"
NAME_LIMIT = 200
_T = TypeVar("_T")
_RETRACTED, _ERASED, _UNNAMED = "retracted ", "erased ", "unnamed"


class Retraction(msgspec.Struct, frozen=True):
    """A mirrored turn that was archived or marked wrong, on a node that is no longer there."""

    canvas: str
    node: str
    runner: str
    session: str
    turn: int
    reason: str


class Store:
    def __init__(self, paths: Paths) -> None:
        self.database = Database(paths.data / FILE)

    def close(self) -> None:
        self.database.close()

    def writes(self) -> int:
        """The number changes with every write to the store, and costs nothing to read."""
        return int(self.database.query("PRAGMA data_version")[0][0])

    def canvases(self, deleted: bool = False) -> list[CanvasEntry]:
        """Oldest first."""
        rows = self.database.query(
            "SELECT id, name, updated FROM canvases WHERE deleted = ? ORDER BY rowid", deleted
        )
        return [CanvasEntry(*row) for row in rows]

    def revisions(self) -> dict[str, int]:
        """For each canvas, a number that grows with every change to it."""
        return dict(self.database.query("SELECT id, revision FROM canvases"))

    def size(self, id: str) -> tuple[int, int]:
        """How many nodes and wires a canvas has."""
        sql = "SELECT kind, count(*) FROM records WHERE canvas = ? AND body NOT NULL GROUP BY kind"
        counts = dict(self.database.query(sql, id))
        return counts.get("node", 0), counts.get("wire", 0)

    def marked(self) -> list[Node]:
        """The mirrored turns that have a mark or a highlight."""
        rows = self.database.query(
            """SELECT body FROM (SELECT body, CAST(body AS TEXT) AS text FROM records)
            WHERE instr(text, '"source":{') AND (instr(text, '"mark":"') OR instr(text, '"highlights":["'))"""
        )
        return [records.decode_node(body) for (body,) in rows]

    def disowned(self) -> list[tuple[str, Node]]:
        """The nodes that are archived or marked wrong, each with its canvas."""
        rows = self.database.query(
            f"SELECT canvas, body FROM records INDEXED BY records_disowned WHERE {DISOWNED}"
        )
        nodes = [(canvas, records.decode_node(body)) for canvas, body in rows]
        return [(canvas, node) for canvas, node in nodes if disowned_as(node)]

    def keep_retracted(self, canvas: str, nodes: Iterable[Node]) -> None:
        """Records retractions before their nodes are removed, since a wrong turn stays wrong."""
        for node in nodes:
            if not node.source or node.copied_from:
                continue
            source, reason = node.source, disowned_as(node)
            retraction = Retraction(canvas, node.id, source.runner, source.session, source.turn, reason)
            self.remember("", f"{_RETRACTED}{canvas} {node.id}", retraction if reason else None)

    def retractions(self) -> list[Retraction]:
        """Lists the retractions. Once undo has brought a node back, the node's own state counts instead."""
        sql = "SELECT 1 FROM records WHERE canvas = ? AND kind = 'node' AND id = ? AND body NOT NULL"
        kept = self.recall_all("", _RETRACTED, Retraction)
        return [each for each in kept if not self.database.query(sql, each.canvas, each.node)]

    def adopt_retraction(self, retraction: Retraction) -> None:
        self.remember("", f"{_RETRACTED}{retraction.canvas} {retraction.node}", retraction)

    def erased(self) -> list[str]:
        return self.recall_all("", _ERASED, str)

    def project(self, id: str) -> str | None:
        """The project that a canvas belongs to. Empty for a chat that was imported, which belongs to none.

        None if that is not known, as for a canvas file. A question on it then keeps to the working
        folder's project.
        """
        return self.recall(id, "project", str | None, None)  # type: ignore[arg-type]

    def recalled_in(self, id: str) -> str:
        """The folder in which a canvas's turns are history. Empty if they are so nowhere."""
        return self.project(id) or self.recall(id, "imported in", str, "")

    def find(self, name_or_id: str, deleted: bool = False) -> CanvasEntry:
        entries, name = self.canvases(deleted)[::-1], _tidy(name_or_id)
        found = (
            [entry for entry in entries if entry.id == name_or_id]
            or [entry for entry in entries if entry.name == name]
            or [entry for entry in entries if entry.name.casefold() == name.casefold()]
        )
        if not found:
            kind, flag = ("deleted canvas", " --deleted") if deleted else ("canvas", "")
            raise Problem(f"There is no {kind} '{name}'. `thoughtdag list{flag}` shows those that there are.")
        return found[0]

    def create(self, name: str, project: str = "") -> CanvasEntry:
        """By default it belongs to the working folder's project."""
        with self.database.write() as connection:
            canvas = NewCanvas(_available(connection, name), Change(""), project=project or working_project())
            return _insert(connection, canvas)

    def add(self, canvases: Sequence[NewCanvas]) -> list[CanvasEntry]:
        """Add all of them or none. A name that is taken gets a number."""
        with self.database.write() as connection:
            taken = _taken(connection)
            return [_insert(connection, each._replace(name=_numbered(taken, each.name))) for each in canvases]

    def find_or_add(self, canvas: NewCanvas) -> CanvasEntry:
        """In one transaction, so that processes that start together end up on the same canvas."""
        name = _tidy(canvas.name).casefold()

        def found() -> CanvasEntry | None:
            return next((entry for entry in self.canvases() if entry.name.casefold() == name), None)

        if entry := found():  # which a read-only store allows too
            return entry
        with self.database.write() as connection:
            return found() or _insert(connection, canvas._replace(name=_available(connection, canvas.name)))

    def blank(self) -> CanvasEntry:
        """Returns an empty canvas of this project that has no name yet. One that is there is used again."""
        project = working_project()
        with self.database.write():
            for entry in self.canvases():
                if (
                    self.is_unnamed(entry.id)
                    and self.project(entry.id) == project
                    and not self.size(entry.id)[0]
                ):
                    return entry
            (entry,) = self.add([NewCanvas("New canvas", Change(""), project=project)])
            self.remember(entry.id, _UNNAMED, True)
        return entry

    def is_unnamed(self, id: str) -> bool:
        return self.recall(id, _UNNAMED, bool, False)

    def name_once(self, id: str, name: str) -> None:
        """Name a canvas that has no name yet. A name that is taken gets a number."""
        with self.database.write() as connection:
            if self.is_unnamed(id):
                self.rename(id, _numbered(_taken(connection, id), name))

    def rename(self, id: str, name: str) -> None:
        with self.database.write() as connection:
            self.remember(id, _UNNAMED, None)
            connection.execute(
                "UPDATE canvases SET name = ? WHERE id = ?", (_available(connection, name, id), id)
            )

    def delete(self, id: str) -> None:
        """Hide a canvas. It can be restored until it is erased."""
        with self.database.write() as connection:
            connection.execute("UPDATE canvases SET deleted = 1 WHERE id = ?", (id,))

    def restore(self, entry: CanvasEntry) -> CanvasEntry:
        with self.database.write() as connection:
            name = _numbered(_taken(connection), entry.name)
            connection.execute("UPDATE canvases SET deleted = 0, name = ? WHERE id = ?", (name, entry.id))
        return entry._replace(name=name)

    def erase(self, id: str) -> None:
        with self.database.write() as connection:
            self.keep_retracted(id, [node for canvas, node in self.disowned() if canvas == id])
            self.remember("", f"{_ERASED}{id}", id)
            connection.execute("DELETE FROM canvases WHERE id = ?", (id,))
            connection.execute("DELETE FROM state WHERE scope = ?", (id,))
        self.database.empty_log()
        drop_earlier_formats(self.database.path)

    def foreign(self, id: str) -> str:
        rows = self.database.query("SELECT foreign_fields FROM canvases WHERE id = ?", id)
        return str(rows[0][0]) if rows else ""

    def recall(self, scope: str, key: str, kind: type[_T], default: _T) -> _T:
        rows = self.database.query("SELECT body FROM state WHERE scope = ? AND key = ?", scope, key)
        try:
            return msgspec.json.decode(rows[0][0], type=kind) if rows else default
        except (msgspec.DecodeError, UnicodeError):  # another version remembered it in another shape
            return default

    def recall_all(self, scope: str, prefix: str, kind: type[_T]) -> list[_T]:
        """The values of the keys that start with `prefix`, oldest first."""
        sql = "SELECT body FROM state WHERE scope = ? AND substr(key, 1, ?) = ? ORDER BY rowid"
        values = []
        for (body,) in self.database.query(sql, scope, len(prefix), prefix):
            with suppress(msgspec.DecodeError, UnicodeError):
                values.append(msgspec.json.decode(body, type=kind))
        return values

    def remembers(self, scope: str, *prefixes: str) -> bool:
        """Whether any key starts with one of `prefixes`."""
        keys = self.database.query("SELECT key FROM state WHERE scope = ?", scope)
        return any(key.startswith(prefixes) for (key,) in keys)

    def revise(self, scope: str, key: str, kind: type[_T], default: _T, change: Callable[[_T], _T]) -> _T:
        """Change a remembered value without losing what another process does to it meanwhile."""
        with self.database.write() as connection:
            value = change(self.recall(scope, key, kind, default))
            _put(connection, scope, key, value)
        return value

    def remember(self, scope: str, key: str, value: object) -> None:
        """Keep a value outside the undo history; None forgets it."""
        with self.database.write() as connection:
            if value is None:
                connection.execute("DELETE FROM state WHERE scope = ? AND key = ?", (scope, key))
            else:
                _put(connection, scope, key, value)


def disowned_as(node: Node) -> str:
    return "marked wrong" if node.version.mark == "wrong" else "archived" if node.archived else ""


def _put(connection: sqlite3.Connection, scope: str, key: str, value: object) -> None:
    """Nothing is kept for a canvas that has been erased, though a workspace may still have it open."""
    connection.execute(
        "REPLACE INTO state SELECT ?1, ?2, ?3 WHERE ?1 = '' OR ?1 IN (SELECT id FROM canvases)",
        (scope, key, msgspec.json.encode(value)),
    )


def _tidy(name: str) -> str:
    return " ".join(storable(name).split())


def _taken(connection: sqlite3.Connection, besides: str = "") -> set[str]:
    rows = connection.execute("SELECT name FROM canvases WHERE NOT deleted AND id != ?", (besides,))
    return {name.casefold() for (name,) in rows}


def _available(connection: sqlite3.Connection, name: str, besides: str = "") -> str:
    name = _tidy(name)
    if not 0 < len(name) <= NAME_LIMIT:
        raise Problem(f"A canvas's name needs 1 to {NAME_LIMIT} characters. Choose another.")
    if name.casefold() in _taken(connection, besides):
        raise Problem(f"There is already a canvas '{name}'. Choose another name.")
    return name


def _numbered(taken: set[str], name: str) -> str:
    """A free name, which joins those that are taken."""
    stem = name = _tidy(name)[:NAME_LIMIT] or "Untitled"
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem} ({number})"
    taken.add(name.casefold())
    return name


def _insert(connection: sqlite3.Connection, canvas: NewCanvas) -> CanvasEntry:
    entry = CanvasEntry(new_id(), canvas.name, now())
    sql = "INSERT INTO canvases (id, name, updated, foreign_fields) VALUES (?, ?, ?, ?)"
    connection.execute(sql, (*entry, canvas.foreign))
    if canvas.project is not None:
        _put(connection, entry.id, "project", storable(canvas.project))
    elif canvas.imported and (folder := working_project()) and not project_of(folder):
        # A file may hold anything, so it never joins a repository, whose history agents can search.
        _put(connection, entry.id, "imported in", storable(folder))
    records.write_blobs(connection, entry.id, canvas.content.blobs)
    records.write(connection, entry.id, records.rows_of(canvas.content))
    return entry


def names_in(path: Path, deleted: bool) -> list[str]:
    """The canvases' names, read without writing anything or waiting for anyone."""
    with suppress(OSError, sqlite3.Error), closing(open_to_read(str(path))) as store:
        return [name for (name,) in store.execute("SELECT name FROM canvases WHERE deleted = ?", (deleted,))]
    return []
