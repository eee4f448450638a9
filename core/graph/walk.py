"""This module follows the wires up from a target, to find the nodes that its request draws on."""

from collections.abc import Container, Iterable, Set
from itertools import compress
from typing import NamedTuple, Protocol

from .model import Node, Wire
from .numbering import Numbering


class Wired(Protocol):
    """This is as much of a canvas as a walk reads. The canvas itself walks, to find what is stale."""

    nodes: dict[str, Node]
    parents: dict[str, list[str]]
    references: list[Wire]
    distilled: frozenset[str]

    @property
    def numbering(self) -> Numbering: ...


class Reference(NamedTuple):
    wire: Wire
    chain: list[str]  # the turns behind the source that the target has not walked


class Reach(NamedTuple):
    order: list[str]
    walked: set[str]
    references: list[Reference]
    left_out: Set[str] = frozenset()  # nodes that a walked turn leaves out from there on
    excluded: Set[str] = frozenset()  # attachments, likewise


def walk(canvas: Wired, start: str, skip: Container[str] = ()) -> list[str]:
    """Depth first up the path wires: each node once, after its parents."""
    parents = canvas.parents
    order: list[str] = []
    seen: set[str] = set()
    stack: list[str | list[str]] = [start]
    while stack:
        id = stack.pop()
        if isinstance(id, list):
            order += reversed(id)
            continue
        # Most of a graph is corridors, and those need no stack.
        corridor: list[str] = []
        stack.append(corridor)
        while id not in seen and id not in skip:
            seen.add(id)
            corridor.append(id)
            above = parents[id]
            if len(above) != 1:
                stack += reversed(above)
                break
            id = above[0]
    return order


class Walked(Container[str]):
    """These are the nodes at or behind some others. No list of them is made, so a key press can afford it."""

    def __init__(self, canvas: Wired, starts: Iterable[str], known: "Walked | None" = None) -> None:
        """It also holds all that is `known`, and does not walk that again."""
        self._numbering = numbering = canvas.numbering
        self.marks: bytearray = known.marks.copy() if known else bytearray(len(numbering.ids))
        self.runs = [run for id in starts for run in numbering.walk(numbering.numbers[id], self.marks)]

    def __contains__(self, id: object) -> bool:
        number = self._numbering.numbers.get(str(id))
        return number is not None and self.marks[number] == 1


def special_nodes(canvas: Wired, walked: Walked) -> list[Node]:
    """Returns the walked nodes that are not plain, in no order."""
    numbering, marks = canvas.numbering, walked.marks
    return [canvas.nodes[numbering.ids[number]] for number in numbering.special if marks[number]]


def references_into(canvas: Wired, walked: Walked) -> list[Wire]:
    """Returns the oldest reference from each source that is not walked itself, and that sends something."""
    nodes, numbers, marks = canvas.nodes, canvas.numbering.numbers, walked.marks
    first: dict[str, Wire] = {}
    for wire in canvas.references:
        if marks[numbers[wire.target]] and not marks[numbers[wire.source]]:
            first.setdefault(wire.source, wire)
    return [wire for id, wire in first.items() if not nodes[id].archived and nodes[id].kind != "frame"]


def reach(canvas: Wired, target: str) -> Reach:
    walked, ids = Walked(canvas, [target]), canvas.numbering.ids
    order: list[str] = []
    for first, end in walked.runs:
        order += ids[first:end]
    special = special_nodes(canvas, walked)
    left_out = _left_out(canvas, order) if any(node.without for node in special) else set()
    references = [
        Reference(wire, [id for id in _chain(canvas, wire.source, walked) if id not in left_out])
        for wire in references_into(canvas, walked)
        if wire.source not in left_out
    ]
    return Reach(order, set(order), references, left_out, excluded_by(special, canvas.nodes[target]))


def excluded_by(special: list[Node], target: Node) -> set[str]:
    return {id for node in special for id in node.excluded}.difference(target.included)


def _chain(canvas: Wired, source: str, walked: Walked) -> list[str]:
    numbering = canvas.numbering
    turns: list[str] = []
    if canvas.nodes[source].kind == "turn":
        for first, end in Walked(canvas, [source], walked).runs:
            turns += compress(numbering.ids[first:end], numbering.spoken[first:end])
    return turns[:-1]


def _left_out(canvas: Wired, order: list[str]) -> set[str]:
    """A material that is wired into a later turn is sent again from there on."""
    found: set[str] = set()
    for id in order:
        found.difference_update(each for each in canvas.parents[id] if canvas.nodes[each].kind != "turn")
        found.update(canvas.nodes[id].without)
    return found - {order[-1]}
