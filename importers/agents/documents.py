"""This reads what is indexed besides logs: our canvases, ThoughtDAG's, and agents' memory files."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

import msgspec

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, read_data
from ...core.base.paths import Paths
from ...core.base.text import storable
from ...core.history.records import Session, Turn
from ..decoding import decode
from .log_file import Bookmark, Reading
from .transcript import TEXT_LIMIT, Transcript, moment

if TYPE_CHECKING:
    from ...core.graph.canvas import Canvas
    from ...core.graph.model import Node
    from ...core.store.records import CanvasEntry

RUNNER = "canvas"
CANVAS_SUFFIX = ".thoughtdag.json"
STORE = "canvases.sqlite3"
OWN = "canvas:"  # with an id, stands for the path of one of our canvases
MEMORY_LIMIT = 8 * MEGABYTE


def read_memory(path: Path, runner: str, project: str) -> Reading:
    text = decode(read_data(path, MEMORY_LIMIT), path).text.strip()
    time = moment(path.stat().st_mtime * 1000)
    id = storable(str(path))
    session = Session(runner, id, kind="memory", cwd=project, title=storable(path.name), started=time)
    return Reading(
        [Transcript(session, [Turn(id, "", time, material=text)] if text else [])], Bookmark(runner)
    )


def read_canvas_file(path: Path) -> Reading | None:
    """Its id is its path, which `thoughtdag open` takes."""
    from ...core.graph.canvas import Canvas
    from ..canvases import read_canvas

    try:
        file = read_canvas(path)
    except Problem:
        if path.name.lower().endswith(CANVAS_SUFFIX):
            raise
        return None  # some other JSON file, beside the canvases
    started = moment(path.stat().st_mtime * 1000)
    return _reading(
        Canvas().apply(file.content), Session(RUNNER, storable(str(path)), title=file.name, started=started)
    )


class OwnCanvases:
    def __init__(self, paths: Paths) -> None:
        from ...core.store.store import Store

        self._store = Store(paths)

    def close(self) -> None:
        self._store.close()

    def listed(self) -> Iterator[tuple[str, int, int, Callable[[], Reading]]]:
        """Each one's path, two numbers that change when it does, and how to read it."""
        revisions = self._store.revisions()
        for entry in self._store.canvases():
            yield (
                OWN + entry.id,
                revisions.get(entry.id, -1),
                crc32(entry.name.encode()),
                partial(self._read, entry),
            )

    def _read(self, entry: "CanvasEntry") -> Reading:
        from ...core.store.workspace import Workspace

        # With no starting time it sorts first, and so outranks a backup of itself.
        session = Session(RUNNER, entry.id, cwd=self._store.recalled_in(entry.id), title=entry.name)
        return _reading(Workspace(self._store, entry).canvas, session)


def _reading(canvas: "Canvas", session: Session) -> Reading:
    nodes = [
        node
        for node in sorted(canvas.nodes.values(), key=lambda node: node.order)
        if node.kind != "frame"
        and not node.copied_from
        and not node.condensed_from
        and node.version.origin != "example"
        # A mirrored turn is the agent's session's, until the user rewrites it.
        and not (node.source and node.version.origin == "agent" and not node.version.reworded)
    ]
    positions = {node.id: position for position, node in enumerate(nodes)}
    turns = [_indexed(canvas, node) for node in nodes]
    for node, turn in zip(nodes, turns, strict=True):
        turn.parent = next((positions[id] for id in canvas.parents[node.id] if id in positions), None)
    return Reading([Transcript(session, turns)], Bookmark(RUNNER))


def _indexed(canvas: "Canvas", node: "Node") -> Turn:
    from ...core.history.canvas_turns import turn_of

    turn = turn_of(canvas, node)
    files = [f"{each.name}\n{canvas.blobs[each.text] if each.text else ''}" for each in node.attachments]
    # A note that a model wrote, such as a criticism, is a claim like any answer.
    if claimed := node.kind == "note" and node.version.origin != "user" and bool(node.version.model):
        turn.said = [node.question]
    material = "\n\n".join(files if node.kind == "turn" or claimed else [node.question, *files]).strip()
    turn.time, turn.material, turn.truncated = (
        moment(node.created),
        material[:TEXT_LIMIT],
        len(material) > TEXT_LIMIT,
    )
    turn.origin = _mirrored_from(node)
    turn.inherited = bool(turn.origin)
    return turn


def _mirrored_from(node: "Node") -> str:
    """The session that ThoughtDAG says a node mirrors."""
    source = msgspec.json.decode(node.foreign).get("data", {}).get("importSource") if node.foreign else None
    id = source.get("sessionId") if isinstance(source, dict) else None
    return id if isinstance(id, str) else ""
