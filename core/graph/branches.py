"""These find the ways on from a node: its branches, and the turns that follow it along one of them."""

from collections.abc import Container

from .canvas import Canvas
from .model import Node


def is_spoken(node: Node) -> bool:
    """Whether a node is part of a conversation's course, and not only wired into it."""
    return node.kind == "turn" or node.in_place


def before(canvas: Canvas, id: str) -> list[str]:
    return [each for each in canvas.parents[id] if is_spoken(canvas.nodes[each])]


def after(canvas: Canvas, id: str) -> list[str]:
    """Returns the first node of each branch, oldest first."""
    targets = {wire.target: None for wire in canvas.outgoing[id] if wire.on and wire.kind == "path"}
    return [each for each in targets if is_spoken(canvas.nodes[each])]


def onward(canvas: Canvas, id: str, preferred: Container[str] = (), merges: bool = True) -> list[str]:
    """Returns the nodes after one, to the end of a branch. At a fork it takes the newest, unless told."""
    found: list[str] = []
    while following := after(canvas, id):
        id = next((each for each in following if each in preferred), following[-1])
        if not merges and before(canvas, id)[1:]:
            break
        found += [id, *canvas.numbering.corridor(id)[1]]
        id = found[-1]
    return found


def nearest_fork(canvas: Canvas, id: str, later: list[str]) -> tuple[str, str] | None:
    """Returns the fork at or behind a node, and the branch that is taken from it."""
    taken = later[0] if later else ""
    while not (is_spoken(canvas.nodes[id]) and after(canvas, id)[1:]):
        id = next(iter(canvas.numbering.corridor(id)[0]), id)
        if not (above := before(canvas, id)):
            return None
        id, taken = above[0], id
    return id, taken
