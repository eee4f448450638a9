"""From a session or a file to a canvas and a node."""

import hashlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

from ..core.base.errors import Problem
from ..core.graph.canvas import Canvas
from ..core.history.sessions import SessionEntry
from ..core.store.records import CanvasEntry
from ..core.store.store import Store


def open_session(
    store: Store,
    index: sqlite3.Connection,
    session: SessionEntry,
    turn: int | None = None,
    *,
    again: bool = False,
    tick: Callable[[], object] = lambda: None,
) -> tuple[CanvasEntry, str]:
    """The node is empty if it is not on the canvas any more. Raises `Remirror` for what needs `again`."""
    from ..importers.agents.mirrors import mirror

    if session.runner != "canvas":
        found = mirror(store, index, session, turn=turn, again=again, tick=tick)
        return found.canvas, found.node
    sql = "SELECT source_id FROM turns WHERE session = ? AND number = ifnull(?, number) ORDER BY number DESC"
    (node,) = index.execute(sql, (session.row, turn)).fetchone() or ("",)
    if not session.id.startswith("/"):
        return store.find(session.id), node
    if session.gone:
        raise Problem(f"{session.id} is gone. `thoughtdag recall` still prints its turns.")
    return import_once(store, Path(session.id)), node


def import_once(store: Store, path: Path, node: str | None = None) -> CanvasEntry:
    """The canvas that these same bytes were opened as before, or else a new one."""
    from ..importers.canvases import read_canvas

    canvas = read_canvas(path)
    key = ""
    if path.is_file():  # a pipe cannot be read twice
        with path.open("rb") as file:
            key = f"opened {hashlib.file_digest(file, 'sha256').hexdigest()}"
    for entry in store.canvases():
        if key and store.recall(entry.id, key, bool, False):
            return entry
    if node is not None:
        Canvas().apply(canvas.content).resolve(node)
    (entry,) = store.add([canvas])
    if key:
        store.remember(entry.id, key, True)
    return entry
