"""The map lets a canvas's landmarks stand, and folds each stretch of turns between them to one row."""

# A stretch is drawn as its first turn, so the map is the lanes of a smaller canvas, and each row has a node.

import json
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from ..base.json_values import pick
from ..graph.canvas import Canvas
from ..graph.model import Node
from .drawing import Line, Stroke
from .lanes import Lanes

FOLD_GLYPH = "┊"
_UNDATED = datetime.min.replace(tzinfo=UTC)
# ThoughtDAG gives every turn that is nothing else the mark "insight", so that one tells nothing.
UNMARKED = ("", "insight")


def is_ordinary(canvas: Canvas, node: Node) -> bool:
    """Whether a node may be folded: a turn in the middle of a path, of which nothing is noted."""
    incoming, outgoing = canvas.incoming[node.id], canvas.outgoing[node.id]
    if len(incoming) != 1 or len(outgoing) != 1 or node.kind != "turn" or node.branch or node.pinned:
        return False
    before, after, version = incoming[0], outgoing[0], node.version
    if not (before.on and after.on and before.kind == after.kind == "path"):
        return False
    if version.mark not in UNMARKED or version.status == "running":
        return False
    # A log may open with a stray command, and then the next turn is where the session begins.
    if node.source and not canvas.incoming[before.source] and not canvas.nodes[before.source].answer:
        return False
    return not (version.steps and any(step.commits or step.outcome == "rejected" for step in version.steps))


def stretches_of(canvas: Canvas, shown: frozenset[str] = frozenset()) -> dict[str, list[str]]:
    """Returns each stretch by its first turn. The turns in `shown` are in none."""
    folded = {id: None for id, node in canvas.nodes.items() if id not in shown and is_ordinary(canvas, node)}
    stretches = {}
    for id in folded:
        if canvas.incoming[id][0].source not in folded:
            stretch = stretches[id] = [id]
            while (following := canvas.outgoing[stretch[-1]][0].target) in folded:
                stretch.append(following)
    return stretches


def time_of(node: Node) -> datetime | None:
    """Returns when a node was made, in local time. An imported one may only say when it was answered."""
    times: list[object] = [node.created]
    if not node.created and node.foreign:
        data = pick(dict, json.loads(node.foreign), "data") or {}
        first_answer = (pick(list, data, "generatedAts") or [None])[0]
        times = [data.get("createdAt"), data.get("askedAt"), first_answer, data.get("lastGeneratedAt")]
    for time in filter(None, times):
        with suppress(ValueError, OverflowError, OSError):
            if isinstance(time, str):
                return datetime.fromisoformat(time).astimezone()
            if isinstance(time, int | float):
                return datetime.fromtimestamp(time / 1000, UTC).astimezone()
    return None


class Timeline:
    """Rows in the order of their times, the undated first. Wires would run both ways, so none is drawn."""

    def __init__(self, nodes: list[Node]) -> None:
        nodes = sorted(nodes, key=lambda node: (time_of(node) or _UNDATED, node.order))
        self.order = [node.id for node in nodes]
        self.height = len(nodes)
        self._lines = {id: y for y, id in enumerate(self.order)}

    def line_of(self, node: str) -> int:
        return self._lines[node]

    def line(self, y: int) -> Line:
        return Line([Stroke("", node=self.order[y])], self.order[y])


class Map:
    """`unfolded` holds the turns that the user opened. `visited` is where the cursor was led; it stands."""

    def __init__(
        self,
        canvas: Canvas,
        unfolded: frozenset[str] = frozenset(),
        visited: str = "",
        by_time: bool = False,
    ) -> None:
        self.canvas, self.unfolded, self.visited, self.by_time = canvas, unfolded, visited, by_time
        self.stretches = stretches = stretches_of(canvas, unfolded | {visited})
        self._first = first = {id: head for head, stretch in stretches.items() for id in stretch[1:]}
        nodes = [node for id, node in canvas.nodes.items() if id not in first]
        wires = [
            replace(wire, source=first[wire.source]) if wire.source in first else wire
            for wire in canvas.wires.values()
            if wire.target not in first
        ]
        self._drawing = Timeline(nodes) if by_time else Lanes(Canvas(nodes, wires, canvas.blobs))
        self.height = self._drawing.height
        self.rows = self._drawing.order
        self.place = {id: row for row, id in enumerate(self.rows)}

    @property
    def layout(self) -> "Map":
        """The other views keep their `place` in a layout that outlives them."""
        return self

    @property
    def order(self) -> list[str]:
        """Every node from top to bottom, the folded ones too."""
        return [id for row in self.rows for id in self.stretches.get(row) or (row,)]

    def line_of(self, node: str) -> int:
        return self._drawing.line_of(self._first.get(node, node))

    def line(self, y: int) -> Line:
        return self._drawing.line(y)

    def row_of(self, node: str) -> str:
        return self._first.get(node, node)

    def toggled(self, id: str) -> "Map":
        """Unfolds the stretch that starts at a turn, or folds the one that the turn belongs in."""
        if id in self.stretches:
            return Map(self.canvas, self.unfolded.union(self.stretches[id]), self.visited, self.by_time)
        stretch = next(each for each in stretches_of(self.canvas).values() if id in each)
        return Map(self.canvas, self.unfolded.difference(stretch), "", self.by_time)

    def resorted(self) -> "Map":
        return Map(self.canvas, self.unfolded, self.visited, not self.by_time)


def map_of(canvas: Canvas, old: object, cursor: str, reveal: str = "") -> Map:
    """Draws the map again as the user had it, with a row for the cursor, and one of its own for `reveal`."""
    if not isinstance(old, Map):
        return Map(canvas, visited=reveal or cursor)
    if old.canvas is canvas and (reveal or cursor) in old.place and reveal not in old.stretches:
        return old
    visited = reveal or (old.visited if cursor in old.stretches else cursor)
    return Map(canvas, old.unfolded, visited, old.by_time)
