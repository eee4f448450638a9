"""This gives a row of the map its words, its badges and its time."""

from ...core.graph.model import Node
from ...core.layout.map import Map
from ...core.map.captions import caption_of, stamp_of
from ...themes.palette import Palette
from ..widgets.cells import Piece
from .labels import STATUS_BADGES
from .state import CanvasState

_DATED_WIDTH = 60  # a narrower pane needs its room for the words


def map_row(
    state: CanvasState, drawing: Map, node: Node, sent: bool, on_top: bool, width: int, palette: Palette
) -> tuple[list[Piece], list[Piece]]:
    """Returns the left and the right side. The map is read whole, so what is not sent stays legible."""
    nodes, caption = drawing.canvas.nodes, caption_of(drawing, node.id)
    ids = drawing.stretches.get(node.id) or [node.id]
    style = palette.text if sent else palette.muted
    left: list[Piece] = [(f"[{node.branch}] ", palette.reference)] if node.branch else []
    if caption.kind == "stretch":
        style = palette.muted if sent else palette.dim
        left.append((f"{caption.tag} · " if caption.text else caption.tag, palette.dim))
    elif caption.tag:
        left.append((f"{caption.tag}  ", palette.good if caption.kind == "commit" else palette.warning))
    left.append((caption.text, style if state.matches.isdisjoint(ids) else palette.highlight))

    right: list[Piece] = []
    if stale := sum(id in state.stale and not nodes[id].archived for id in ids):
        right.append((f" ↻ {stale:,}" if ids[1:] else " ↻", palette.warning))
    if caption.kind == "stretch":
        if archived := sum(nodes[id].archived for id in ids):
            right.append((f" × {archived:,}", palette.dim))
    elif status := STATUS_BADGES.get(node.version.status):
        right.append((f" {status}", palette.accent if node.running else palette.error))
    if width >= _DATED_WIDTH or drawing.by_time:
        above = None if on_top else drawing.rows[drawing.place[node.id] - 1]
        right.append((f" {stamp_of(drawing, node.id, above):>6}", palette.dim))
    return left, right
