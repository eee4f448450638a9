"""A workspace is an open canvas. Every change to a canvas goes through one."""

import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ..base import project_files
from ..base.errors import Problem
from ..base.project_files import Writing
from ..base.sqlite_failures import Unwritable
from ..graph.blobs import Blobs
from ..graph.canvas import Canvas, Change
from ..graph.edits import Edit
from ..graph.model import Node
from ..graph.node_text import measured
from ..graph.recall import Recall
from . import records
from .growth import Growth, mend_loose_wires
from .journal import Journal, Step
from .records import CanvasEntry, Row
from .store import Store

_NEWER = "SELECT revision, kind, id, body FROM records WHERE canvas = ? AND revision > ? ORDER BY revision"
_WRITTEN = "written "


class Saved(NamedTuple):
    label: str  # empty if the edit changed nothing
    subject: str
    operation: int = 0


class Held(NamedTuple):
    """An amendment that the store could not take yet."""

    node: str
    revise: Callable[[Node], Node]
    blobs: Mapping[str, str]
    cause: str  # empty if nothing would be lost with it
    then: Callable[[], object]  # once it is saved


class Workspace:
    """Safe to call from any thread. `canvas` shows what is on disk, and the answers that are `held`."""

    def __init__(
        self,
        store: Store,
        entry: CanvasEntry,
        stale_notice: bool = True,
        screened: Callable[[Recall], Recall] = lambda recall: recall,
    ) -> None:
        self.store = store
        self.id = entry.id
        self.name = entry.name
        self.deleted = self.erased = False
        self.held: tuple[Held, ...] = ()
        self._lock = threading.RLock()
        self._revision = 0
        self._streaming: set[str] = set()  # the nodes that some process says it is answering
        loaded = self._news(store.database.query(_NEWER, self.id, 0))
        self.canvas = self._stored = Canvas(
            filter(None, loaded.nodes.values()),
            filter(None, loaded.wires.values()),
            Blobs(self.blob),
            stale_notice,
            screened,
        )
        self._mark_abandoned()

    def blob(self, digest: str) -> str | None:
        return next(
            (each.blobs[digest] for each in self.held if digest in each.blobs), None
        ) or self.saved_blob(digest)

    def saved_blob(self, digest: str) -> str | None:
        rows = self.store.database.query(
            "SELECT body FROM blobs WHERE canvas = ? AND digest = ?", self.id, digest
        )
        return str(rows[0][0]) if rows else None

    def keep(self, blobs: Mapping[str, str]) -> None:
        """Store texts that no node refers to yet."""
        with self._transaction() as (connection, _):
            records.write_blobs(connection, self.id, blobs)

    def refresh(self) -> None:
        """Pick up what other processes have saved, and close the answers of any that has died."""
        with self._lock:
            with suppress(Unwritable):
                self.save_held()
            self._catch_up()
            self._mark_abandoned()
            rows = self.store.database.query("SELECT name, deleted FROM canvases WHERE id = ?", self.id)
            self.name, self.deleted = rows[0] if rows else (self.name, True)
            self.erased = not rows

    def commit(self, edit: Edit, batch: str = "") -> Saved:
        """Run an edit against the newest canvas and save it. Neighbours of one `batch` undo together."""
        with self._transaction() as (connection, rows):
            canvas = self.canvas
            change = edit(canvas)
            images = []
            for kind, id, after in records.rows_of(change):
                before = records.encode(canvas.nodes.get(id) if kind == "node" else canvas.wires.get(id))
                if before != after:
                    images.append((kind, id, before, after))
                    rows.append((kind, id, after))
            if not images:
                return Saved("", change.subject)
            records.write_blobs(connection, self.id, change.blobs)
            removed = [
                canvas.nodes[id] for id, node in change.nodes.items() if not node and id in canvas.nodes
            ]
            self.store.keep_retracted(self.id, removed)
            return Saved(
                change.label, change.subject, Journal(connection, self.id).record(change, images, batch)
            )

    def write_files(self, label: str, subject: str, writing: Writing) -> None:
        """Change the project's files as one undo step.

        The step is saved first, so that no crash leaves a write that cannot be undone. The files' bytes are
        kept outside the nodes, so that no export carries them and no import can cause a write.
        """
        with self._lock:
            project_files.require_unchanged(writing)
            with self._transaction() as (connection, _):
                operation = Journal(connection, self.id).record(Change(label, subject), [], "")
                self.store.remember(self.id, f"{_WRITTEN}{operation}", writing)
            try:
                project_files.write(writing)
            except Problem:
                with suppress(Unwritable), self._transaction() as (connection, _):
                    if Journal(connection, self.id).retract(operation) is not None:
                        self.store.remember(self.id, f"{_WRITTEN}{operation}", None)
                raise

    def undo(self) -> Step:
        return self._step(back=True)

    def redo(self) -> Step:
        return self._step(back=False)

    def amend(self, id: str, revise: Callable[[Node], Node], blobs: Mapping[str, str] = {}) -> None:
        """Fill something in without a new undo step, as an arriving answer does.

        The history is revised too, so that no undo or redo brings back the unfilled node.
        """

        with self.growing() as growth:
            growth.keep(blobs)
            growth.revise(id, revise)

    def hold(self, amendment: Held) -> None:
        """Show an amendment now.

        It is saved before the next edit, or by the first `refresh` that finds room.
        """
        with self._lock:
            self.held += (amendment,)
            self._show(self._stored)

    @property
    def unsaved(self) -> list[Node]:
        """The turns whose answers exist only here."""
        nodes = self.canvas.nodes
        return [nodes[each.node] for each in self.held if each.cause and each.node in nodes]

    def save_held(self) -> None:
        with self._lock:
            if not (held := self.held):
                return
            with self._writing() as (connection, rows):
                growth = Growth(connection, self.id, self._stored, rows)
                for each in held:
                    growth.keep(each.blobs)
                    growth.revise(each.node, each.revise)
            self.held = ()
            self._show(self._stored)
            for each in held:
                each.then()

    @contextmanager
    def growing(self) -> Iterator[Growth]:
        """One transaction for what arrives by itself, against the newest canvas."""
        with self._transaction() as (connection, rows):
            yield Growth(connection, self.id, self.canvas, rows)

    def in_force(self, operation: int) -> bool:
        return bool(
            self.store.database.query("SELECT 1 FROM operations WHERE id = ? AND NOT undone", operation)
        )

    def retract(self, operation: int) -> bool:
        """Take an operation back without a trace, unless something has happened since."""
        with self._transaction() as (connection, rows):
            rows += Journal(connection, self.id).retract(operation) or []
            return bool(rows)

    def _step(self, back: bool) -> Step:
        with self._lock:
            with self._transaction() as (connection, rows):
                journal = Journal(connection, self.id)
                step = journal.step(back)
                if step is None:
                    raise Problem(f"There is nothing to {'undo' if back else 'redo'} on this canvas.")
                rows += step.rows + mend_loose_wires(self.canvas, journal, step, back)
                if writing := self._written_by(step):
                    step = step._replace(left=tuple(project_files.repeat(writing, back)))
            self._mark_abandoned()
        return step

    def _written_by(self, step: Step) -> Writing | None:
        """A salvaged store numbers its operations afresh, so an edit may have the number of an old write."""
        if step.rows:
            return None
        key = f"{_WRITTEN}{step.operation}"
        return self.store.recall(self.id, key, Writing | None, None)  # type: ignore[arg-type]

    @contextmanager
    def _transaction(self) -> Iterator[tuple[sqlite3.Connection, list[Row]]]:
        with self._lock:
            self.save_held()
            with self._writing() as begun:
                yield begun

    @contextmanager
    def _writing(self) -> Iterator[tuple[sqlite3.Connection, list[Row]]]:
        """Catch up under the write lock, then save the rows that the block adds to the list."""
        rows: list[Row] = []
        with self._lock:
            with self.store.database.write() as connection:
                if not connection.execute("SELECT 1 FROM canvases WHERE id = ?", (self.id,)).fetchone():
                    raise Problem(f"The canvas '{self.name}' has been erased. Open another.")
                self._catch_up()
                yield connection, rows
                revision = records.write(connection, self.id, rows) if rows else self._revision
            if rows:
                self._revision = revision
                self._show(self._stored.apply(self._read(rows)))

    def _catch_up(self) -> None:
        if rows := self.store.database.query(_NEWER, self.id, self._revision):
            self._show(self._stored.apply(self._news(rows)))

    def _show(self, stored: Canvas) -> None:
        canvas = self._stored = stored
        for each in self.held:
            if (node := canvas.nodes.get(each.node)) and (new := each.revise(node)) != node:
                if each.cause:
                    new = new.with_version(new.active, notice=f"Not saved yet. {each.cause}")
                canvas = canvas.apply(Change("").put(measured(new)))
        self.canvas = canvas

    def _news(self, rows: list[tuple[int, str, str, bytes | None]]) -> Change:
        change = self._read(row[1:] for row in rows)
        self._revision = rows[-1][0] if rows else self._revision
        return change

    def _read(self, rows: Iterable[Row]) -> Change:
        change = records.change_of(rows)
        self._streaming -= change.nodes.keys()
        self._streaming |= {
            id for id, node in change.nodes.items() if node for version in node.versions if version.writer
        }
        return change

    def _mark_abandoned(self) -> None:
        """An answer whose process died will never finish."""
        for node in [self.canvas.nodes[id] for id in self._streaming]:
            if self._interrupted(node) is not node:
                try:
                    self.amend(node.id, self._interrupted)
                except Unwritable:
                    self.hold(Held(node.id, self._interrupted, {}, "", lambda: None))

    def _interrupted(self, node: Node) -> Node:
        for index, version in enumerate(node.versions):
            if version.writer and not self.store.database.writers.is_alive(version.writer):
                notice = "thoughtdag ended before this answer did."
                node = node.with_version(index, status="interrupted", notice=notice, writer=0)
        return node
