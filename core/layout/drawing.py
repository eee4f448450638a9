"""This module holds the strokes, glyphs and lighting that the lane view and the tree view share."""

from collections.abc import Container, Sequence
from typing import NamedTuple, Protocol

from ..graph.model import Node, NodeKind, Wire
from ..graph.walk import Reach, Reference, Walked, Wired, excluded_by, reach, references_into, special_nodes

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


class _Turns(Container[str]):
    """These are the turns behind some references' sources, or behind the target that they lead to."""

    def __init__(self, canvas: Wired, wires: list[Wire], walked: Walked) -> None:
        self._nodes = nodes = canvas.nodes
        self._behind = Walked(
            canvas, [each.source for each in wires if nodes[each.source].kind == "turn"], walked
        )

    def __contains__(self, id: object) -> bool:
        return id in self._behind and (node := self._nodes[str(id)]).kind == "turn" and not node.archived


class Lighting:
    def __init__(self, reach: Reach) -> None:
        self._walked: Container[str] = reach.walked
        self._left_out, self._excluded = reach.left_out, reach.excluded
        self._references = {reference.wire.id for reference in reach.references}
        self._sources = {wire.source: wire.kind for wire, _ in reach.references}
        # The turns behind a full reference are sent whole, and those behind a quote by their titles.
        self._whole: Container[str] = {
            id for wire, chain in reach.references if wire.kind == "full" for id in chain
        }
        self.titles: Container[str] = {
            id for wire, chain in reach.references if wire.kind != "full" for id in chain
        }

    @classmethod
    def of_node(cls, canvas: Wired, target: str) -> "Lighting":
        """It lights what the target's reach would, without listing the nodes that are out of view."""
        walked = Walked(canvas, [target])
        special = special_nodes(canvas, walked)
        if any(node.without for node in special):  # what is left out depends on the walk's order
            return cls(reach(canvas, target))
        wires = references_into(canvas, walked)
        references = [Reference(wire, []) for wire in wires]
        lighting = cls(Reach([], set(), references, excluded=excluded_by(special, canvas.nodes[target])))
        lighting._walked = walked
        lighting._whole = _Turns(canvas, [wire for wire in wires if wire.kind == "full"], walked)
        lighting.titles = _Turns(canvas, [wire for wire in wires if wire.kind != "full"], walked)
        return lighting

    @classmethod
    def of_run(cls, ids: Sequence[str]) -> "Lighting":
        return cls(Reach(list(ids), set(ids), []))

    def sends(self, node: Node) -> bool:
        if node.archived or node.id in self._left_out:
            return False
        files = node.attachments if node.kind == "file" and not node.question else ()
        if files and all(each.id in self._excluded for each in files):
            return False
        return node.id in self._walked or node.id in self._sources or node.id in self._whole

    def carries(self, wire: Wire) -> bool:
        if wire.kind != "path":
            return wire.id in self._references
        target = wire.target
        return wire.on and (
            target in self._walked or target in self._whole or self._sources.get(target) == "full"
        )
