"""This module follows the wires up from a target, to find the nodes that its request draws on."""

from collections.abc import Container, Set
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


def reach(canvas: Wired, target: str) -> Reach:
    nodes, numbering = canvas.nodes, canvas.numbering
    ids, numbers = numbering.ids, numbering.numbers
    marks = bytearray(len(ids))
    order: list[str] = []
    for first, end in numbering.walk(numbers[target], marks):
        order += ids[first:end]
    special = [nodes[ids[number]] for number in numbering.special if marks[number]]
    left_out = _left_out(canvas, order) if any(node.without for node in special) else set()
    excluded = {id for node in special for id in node.excluded}.difference(nodes[target].included)
    cited: dict[str, Wire] = {}
    for wire in canvas.references:
        if marks[numbers[wire.target]] and not marks[numbers[wire.source]]:
            cited.setdefault(wire.source, wire)
    references = [
        Reference(wire, [id for id in _chain(canvas, source, marks) if id not in left_out])
        for source, wire in cited.items()
        if not nodes[source].archived and nodes[source].kind != "frame" and source not in left_out
    ]
    return Reach(order, set(order), references, left_out, excluded)


def _chain(canvas: Wired, source: str, walked: bytearray) -> list[str]:
    numbering = canvas.numbering
    turns: list[str] = []
    if canvas.nodes[source].kind == "turn":
        for first, end in numbering.walk(numbering.numbers[source], walked.copy()):
            turns += compress(numbering.ids[first:end], numbering.spoken[first:end])
    return turns[:-1]


def _left_out(canvas: Wired, order: list[str]) -> set[str]:
    """A material that is wired into a later turn is sent again from there on."""
    found: set[str] = set()
    for id in order:
        found.difference_update(each for each in canvas.parents[id] if canvas.nodes[each].kind != "turn")
        found.update(canvas.nodes[id].without)
    return found - {order[-1]}
