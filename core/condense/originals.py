"""Once a tree has been condensed, the workspace draws the short one and folds the original away."""

from collections.abc import Iterable

from ..graph.canvas import Canvas


def tree_of(canvas: Canvas, ids: Iterable[str]) -> set[str]:
    """All that is joined to some nodes by wires of any kind, in either direction."""
    queue = list(ids)
    found = set(queue)
    for id in queue:
        for wire in canvas.incoming[id] + canvas.outgoing[id]:
            for end in (wire.source, wire.target):
                if end not in found:
                    found.add(end)
                    queue.append(end)
    return found


def folded_originals(canvas: Canvas, cursor: str) -> frozenset[str]:
    """An original stays in view while the cursor is in it, or if it has grown since it was condensed."""
    nodes, folded, seen = canvas.nodes, set[str](), set[str]()
    for node in sorted((nodes[id] for id in canvas.distilled), key=lambda node: -node.order):
        sources = [id for id in node.condensed_from if id in nodes]
        if sources and not node.archived and sources[0] not in seen:
            tree = tree_of(canvas, sources)
            seen |= tree
            if cursor not in tree and all(nodes[id].order < node.order for id in tree):
                folded |= tree
    return frozenset(folded)


def without(canvas: Canvas, folded: frozenset[str]) -> Canvas:
    """Returns what is left to draw. Whole trees are folded, so no wire is cut."""
    nodes = (node for id, node in canvas.nodes.items() if id not in folded)
    return Canvas(nodes, (wire for wire in canvas.wires.values() if wire.target not in folded), canvas.blobs)
