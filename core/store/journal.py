"""The journal is the undo history. It keeps each operation's rows as they were before it and after it."""

import sqlite3
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import NamedTuple

from ..graph.canvas import Change
from ..graph.model import Node, new_id, now
from .pieces import SMALL, Pieces, is_folded
from .records import Row, decode_node, encode

Image = tuple[str, str, bytes | None, bytes | None]


class Step(NamedTuple):
    label: str
    subject: str
    rows: list[Row]
    operation: int  # the last that it took
    left: tuple[str, ...] = ()  # the files that it did not touch, because they have changed since

    @property
    def warning(self) -> str:
        if not self.left:
            return ""
        if len(self.left) == 1:
            return f"{self.left[0]} has changed since, so it was left as it is."
        return f"{', '.join(self.left)} have changed since, so they were left as they are."


class Journal:
    """One canvas's history, inside a write transaction."""

    def __init__(self, connection: sqlite3.Connection, canvas: str) -> None:
        self._sql = connection
        self._canvas = canvas

    def record(self, change: Change, images: Iterable[Image], batch: str) -> int:
        operation = self._sql.execute(
            "INSERT INTO operations (canvas, label, subject, time, batch) VALUES (?, ?, ?, ?, ?)",
            (self._canvas, change.label, change.subject, now(), batch or new_id()),
        ).lastrowid
        assert operation is not None
        self._sql.executemany(
            "INSERT INTO images VALUES (?, ?, ?, ?, ?)", [(operation, *self._folded(each)) for each in images]
        )
        self._sql.execute(
            "UPDATE operations SET superseded_by = ?"
            " WHERE canvas = ? AND undone = 1 AND superseded_by IS NULL",
            (operation, self._canvas),
        )
        return operation

    def step(self, back: bool) -> Step | None:
        """Undo or redo the next operation, with its neighbours of the same batch."""
        reachable = self._reachable(back)
        if (first := reachable.fetchone()) is None:
            return None
        operations = [first, *takewhile(lambda other: other[3] == first[3], reachable)]
        reachable.close()
        rows: list[Row] = []
        for id, *_ in operations:
            rows += self._images(id, "before" if back else "after")
            self._sql.execute("UPDATE operations SET undone = ? WHERE id = ?", (back, id))
        oldest = operations[-1] if back else first
        return Step(oldest[1], oldest[2], rows, operations[-1][0])

    def retract(self, operation: int) -> list[Row] | None:
        """Forget the newest operation as if it had not happened. None if it is not the newest."""
        newest = self._reachable(back=True).fetchone()
        if newest is None or newest[0] != operation or self._reachable(back=False).fetchone():
            return None
        rows = self._images(operation, "before")
        self._sql.execute("DELETE FROM operations WHERE id = ?", (operation,))
        self._sql.execute(
            "UPDATE operations SET superseded_by = NULL"
            " WHERE canvas = ? AND undone = 1 AND superseded_by = ?",
            (self._canvas, operation),
        )
        return rows

    def rewrite(self, node: str, revise: Callable[[Node], Node]) -> None:
        """Revise every remembered state of a node."""
        images = self._sql.execute(
            "SELECT images.rowid, before, after FROM images"
            " CROSS JOIN operations ON operations.id = operation"
            " WHERE images.id = ? AND kind = 'node' AND canvas = ?",
            (node, self._canvas),
        ).fetchall()
        pieces, kept, changed = Pieces(self._sql, self._canvas, node), [], False
        for row, *old in images:
            new = [image and pieces.fold(revise(pieces.unfold(image))) for image in old]
            kept += new
            if new != old:
                self._sql.execute("UPDATE images SET before = ?, after = ? WHERE rowid = ?", (*new, row))
                changed = True
        if changed:
            pieces.keep_only(kept)

    def extend(self, operation: int, image: Image, keeping: str = "") -> None:
        """Add to an operation after the fact. If it has that record, the side `keeping` stays as it is."""
        sides = ", ".join(f"{side} = excluded.{side}" for side in ("before", "after") if side != keeping)
        self._sql.execute(
            "INSERT INTO images VALUES (?, ?, ?, ?, ?)"
            f" ON CONFLICT (operation, kind, id) DO UPDATE SET {sides}",
            (operation, *self._folded(image)),
        )

    def remover(self, node: str) -> int:
        """The newest operation in force that deleted a node; 0 if there is none."""
        (operation,) = self._sql.execute(
            "SELECT ifnull(max(operation), 0) FROM images CROSS JOIN operations ON operations.id = operation"
            " WHERE images.id = ? AND kind = 'node' AND after IS NULL AND canvas = ? AND NOT undone",
            (node, self._canvas),
        ).fetchone()
        return int(operation)

    def _reachable(self, back: bool) -> sqlite3.Cursor:
        return self._sql.execute(
            "SELECT id, label, subject, batch FROM operations"
            f" WHERE canvas = ? AND undone = ? AND superseded_by IS NULL"
            f" ORDER BY id {'DESC' if back else 'ASC'}",
            (self._canvas, not back),
        )

    def _images(self, operation: int, side: str) -> list[Row]:
        rows = self._sql.execute(f"SELECT kind, id, {side} FROM images WHERE operation = ?", (operation,))
        return [
            (kind, id, encode(Pieces(self._sql, self._canvas, id).unfold(body)) if is_folded(body) else body)
            for kind, id, body in rows.fetchall()
        ]

    def _folded(self, image: Image) -> Image:
        kind, id, *sides = image
        if kind != "node":
            return image
        pieces = Pieces(self._sql, self._canvas, id)
        before, after = (
            pieces.fold(decode_node(body)) if body and len(body) > SMALL else body for body in sides
        )
        return kind, id, before, after
