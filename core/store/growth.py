"""This module saves what arrives on a canvas by itself: an answer, or a mirrored turn.

That is no undo step. It is written into the history as if it had always been there, so that undo and redo
neither take it away nor trip over it.
"""

import sqlite3
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from ..graph.canvas import Canvas, Change
from ..graph.model import Node, Wire
from ..graph.node_text import measured
from . import records
from .journal import Journal, Step
from .records import Row, encode


class Growth:
    def __init__(
        self, connection: sqlite3.Connection, canvas_id: str, canvas: Canvas, rows: list[Row]
    ) -> None:
        self.canvas = canvas  # as it was before
        self._connection, self._id, self._rows = connection, canvas_id, rows
        self._journal = Journal(connection, canvas_id)
        self._nodes: dict[str, Node] = {}

    def node(self, id: str) -> Node | None:
        return self._nodes.get(id) or self.canvas.nodes.get(id)

    def keep(self, blobs: Mapping[str, str]) -> None:
        records.write_blobs(self._connection, self._id, blobs)

    def begin(self, label: str, subject: str) -> int:
        """An undo step, for nodes to be added to."""
        return self._journal.record(Change(label, subject), [], "")

    def revise(self, id: str, revise: Callable[[Node], Node]) -> None:
        """The node as it is, and in every state that the history remembers."""

        def revised(old: Node) -> Node:
            new = revise(old)
            return old if new == old else measured(new)

        self._journal.rewrite(id, revised)
        if (old := self.node(id)) and (new := revised(old)) is not old:
            self._put(new)

    def add(self, node: Node, lineage: Sequence[str], operation: int = 0) -> None:
        """A measured node, after the nearest of its forebears that has not been deleted.

        `lineage` names them, nearest first, up to that one. Undoing a deletion puts the node back after
        what was deleted. Undoing `operation` takes the node away.
        """
        self._put(node)

        def wire_from(index: int) -> bytes | None:
            wired = index < len(lineage)
            return encode(Wire(f"{node.id}-in", lineage[index], node.id, node.order)) if wired else None

        nearest = len(lineage) - 1 if lineage and self.node(lineage[-1]) else len(lineage)
        if wire := wire_from(nearest):
            self._rows.append(("wire", f"{node.id}-in", wire))
        removals = [(self._journal.remover(id), -index) for index, id in enumerate(lineage[:nearest])]
        for remover, place in sorted(removals, reverse=True):
            if remover > operation and -place < nearest:
                self._journal.extend(remover, ("wire", f"{node.id}-in", wire_from(-place), wire))
                nearest, wire = -place, wire_from(-place)
        if operation:
            self._journal.extend(operation, ("node", node.id, None, encode(node)))
            self._journal.extend(operation, ("wire", f"{node.id}-in", None, wire))

    def _put(self, node: Node) -> None:
        self._nodes[node.id] = node
        self._rows.append(("node", node.id, encode(node)))


def mend_loose_wires(canvas: Canvas, journal: Journal, step: Step, back: bool) -> list[Row]:
    """A step knows nothing of wires that arrived since. One whose source it removes is joined up to what
    came before, and the step learns of that, so that the opposite step puts it back."""
    change = records.change_of(step.rows)

    def stays(id: str) -> bool:
        return change.nodes.get(id, canvas.nodes.get(id)) is not None

    removed = [id for id in change.nodes if id in canvas.nodes and not stays(id)]
    wires: dict[str, Wire | None] = {
        wire.id: wire for id in removed for wire in canvas.incoming[id] + canvas.outgoing[id]
    }
    rows: list[Row] = []
    for id, wire in (wires | change.wires).items():
        if wire is None or (stays(wire.source) and stays(wire.target)):
            continue
        source = wire.source
        while source and not stays(source):
            source = next(iter(canvas.parents.get(source, ())), "")
        mended = encode(replace(wire, source=source)) if source and stays(wire.target) else None
        now = encode(canvas.wires.get(id))
        before, after = (mended, now) if back else (now, mended)
        journal.extend(step.operation, ("wire", id, before, after), keeping="after" if back else "before")
        rows.append(("wire", id, mended))
    return rows
