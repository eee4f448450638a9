"""This module holds the strokes, glyphs and lighting that the lane view and the tree view share."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ..graph.model import Node, NodeKind, Wire
from ..graph.walk import Reach

NODE_GLYPHS: dict[NodeKind, str] = {"turn": "●", "note": "■", "file": "■", "link": "■", "frame": "▭"}
ARCHIVED_GLYPH = "×"
DISTILL_GLYPH = "≡"
MARK_GLYPHS = {"decision": "◆", "ruleout": "⊘", "pivot": "↱", "open": "?", "insight": "✦", "wrong": "✗"}
MARK_NAMES = {
    "decision": "decision",
    "ruleout": "ruled out",
    "pivot": "pivot",
    "open": "open",
    "insight": "insight",
    "wrong": "wrong",
}

# Vertical and horizontal strokes for a path, a reference and a wire that is off.
PATH, REFERENCE, OFF = "│─", "╎╌", "┊┈"
CUT = "╳"


class Stroke(NamedTuple):
    """Part of a line's graph column, and the wires that it stands for."""

    text: str
    wires: tuple[Wire, ...] = ()
    node: str = ""  # set where the node's own glyph goes, in place of the text


class Line(NamedTuple):
    strokes: list[Stroke]
    node: str = ""
    pointer: Wire | None = None  # a wire that the tree names, because it cannot draw it


class Drawing(Protocol):
    height: int
    order: list[str]  # the nodes that are shown, top to bottom

    def line_of(self, node: str) -> int: ...

    def line(self, y: int) -> Line: ...


def strokes_for(wires: tuple[Wire, ...]) -> str:
    """Wires that share a lane are drawn as the strongest of them."""
    if any(wire.on and wire.kind == "path" for wire in wires):
        return PATH
    return REFERENCE if any(wire.on for wire in wires) else OFF


def glyph_of(node: Node) -> str:
    if node.archived:
        return ARCHIVED_GLYPH
    return DISTILL_GLYPH if node.condensed_from else NODE_GLYPHS[node.kind]


class Lighting:
    def __init__(self, reach: Reach) -> None:
        self._walked, self._left_out, self._excluded = reach.walked, reach.left_out, reach.excluded
        self._references = {reference.wire.id for reference in reach.references}
        self._quoted = {reference.wire.source for reference in reach.references}
        self._whole: set[str] = set()  # the nodes of full references
        self.titles: set[str] = set()  # those of which a quote's trail sends only the title
        for wire, chain in reach.references:
            if wire.kind == "full":
                self._whole.update(chain, [wire.source])
            else:
                self.titles.update(chain)

    @classmethod
    def of_run(cls, ids: Sequence[str]) -> "Lighting":
        return cls(Reach(list(ids), set(ids), []))

    def sends(self, node: Node) -> bool:
        if node.archived or node.id in self._left_out:
            return False
        files = node.attachments if node.kind == "file" and not node.question else ()
        if files and all(each.id in self._excluded for each in files):
            return False
        return node.id in self._walked or node.id in self._quoted or node.id in self._whole

    def carries(self, wire: Wire) -> bool:
        if wire.kind != "path":
            return wire.id in self._references
        return wire.on and (wire.target in self._walked or wire.target in self._whole)
