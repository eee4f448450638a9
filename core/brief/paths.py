"""This makes the brief of some nodes of a canvas."""

from collections.abc import Iterable

from ..graph.canvas import Canvas
from ..graph.model import Node
from ..graph.steps import is_on
from ..history.canvas_turns import turn_of
from .lines import Place, Sourced


def sourced(canvas: Canvas, nodes: Iterable[Node], canvas_id: str = "") -> list[Sourced]:
    """A distill node stands for its run, as far as that is on the canvas. What is not sent is left out."""
    found: list[Sourced] = []
    waiting = list(nodes)[::-1]
    seen: set[str] = set()
    while waiting:
        node = waiting.pop()
        if node.id in seen:
            continue
        seen.add(node.id)
        if originals := [canvas.nodes[id] for id in node.condensed_from if id in canvas.nodes]:
            waiting += reversed(originals)
            continue
        spoken = (each for each in node.version.steps if each.kind == "call" or is_on(node, each))
        turn = turn_of(canvas, node.with_version(node.active, steps=tuple(spoken)))
        if node.kind == "note" and not node.lesson_of and node.version.origin == "user":
            turn.question = node.question
        if source := node.source:
            place = Place(source.runner, source.session, source.turn, node.id, source.cwd, node.created)
        else:
            place = Place("canvas", canvas_id, 0, node.id, time=node.created)
        found.append(Sourced(turn, place))
    return found
