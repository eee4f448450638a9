"""The tree view lays a canvas out as an outline in which only a fork indents."""

from collections.abc import Container

from msgspec import Struct

from ..graph.canvas import Canvas
from ..graph.model import Wire
from .drawing import CUT, Line, Stroke, strokes_for


class _Indent(Struct, gc=False):
    """One level of indentation: a branch of a fork."""

    outer: "_Indent | None"
    head: str
    last: bool
    depth: int


def outline_parent(canvas: Canvas, id: str) -> Wire | None:
    """The wire that a node stands under: its first path from a turn. Its other wires become pointers."""
    for wire in canvas.incoming[id]:
        if wire.kind == "path" and canvas.nodes[wire.source].kind == "turn":
            return wire
    return None


class TreeLayout:
    def __init__(self, canvas: Canvas, folded: Container[str] = ()) -> None:
        self.shape = canvas.shape
        self.order: list[str] = []
        # A node's id or, for a pointer, a wire's; both are empty for a gap between trees.
        self.lines: list[tuple[str, str, _Indent | None]] = []
        self.place: dict[str, int] = {}
        self.hidden: dict[str, int] = {}  # how many nodes each fold holds
        self.above: dict[str, str] = {}

        children: dict[str, list[str]] = {}
        for node in sorted(canvas.nodes.values(), key=lambda node: node.order):
            wire = outline_parent(canvas, node.id)
            children.setdefault(wire.source if wire else "", []).append(node.id)
            self.above[node.id] = wire.id if wire else ""
        self.children = children

        stack: list[tuple[str, _Indent | None]] = [(root, None) for root in reversed(children.get("", ()))]
        while stack:
            id, indent = stack.pop()
            if self.lines and not self.above[id]:
                self.lines.append(("", "", None))
            self.place[id] = len(self.lines)
            self.order.append(id)
            self.lines.append((id, "", indent))
            for wire in canvas.outgoing[id]:
                if wire.id != self.above[wire.target]:
                    self.lines.append(("", wire.id, indent))
            below = children.get(id, [])
            if below and id in folded:
                self.hidden[id] = self._count_below(id)
            elif len(below) == 1:
                stack.append((below[0], indent))
            else:
                depth = indent.depth + 1 if indent else 1
                stack += [
                    (child, _Indent(indent, child, child == below[-1], depth)) for child in reversed(below)
                ]

    def _count_below(self, id: str) -> int:
        found = list(self.children[id])
        for each in found:
            found += self.children.get(each, ())
        return len(found)


class Tree:
    """A layout, drawn for one state of the wires. Only the innermost `limit` levels are indented."""

    def __init__(self, canvas: Canvas, layout: TreeLayout, limit: int = 8) -> None:
        self.canvas = canvas
        self.layout = layout
        self.order = layout.order
        self.height = len(layout.lines)
        self.limit = max(1, limit)

    def line_of(self, node: str) -> int:
        return self.layout.place[node]

    def line(self, y: int) -> Line:
        node, pointer, indent = self.layout.lines[y]
        wires = (self.canvas.wires[above],) if (above := self.layout.above.get(node)) else ()
        cut = any(not wire.on for wire in wires)
        heads = indent is not None and indent.head == node
        strokes: list[Stroke] = []
        while indent and len(strokes) < self.limit:
            if indent.head == node:
                strokes.append(Stroke(("╰" if indent.last else "├") + (CUT if cut else "─"), wires))
            else:
                strokes.append(Stroke("  " if indent.last else "│ "))
            indent = indent.outer
        if indent:
            strokes.append(Stroke("« "))
        strokes.reverse()
        if pointer:
            wire = self.canvas.wires[pointer]
            shaft = strokes_for((wire,))[1] if wire.on else CUT
            return Line([*strokes, Stroke(f"  ╰{shaft}▸", (wire,))], pointer=wire)
        if cut and not heads:
            strokes.append(Stroke(CUT, wires))
        return Line([*strokes, Stroke("", node=node)], node) if node else Line([])
