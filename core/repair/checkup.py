"""The check-up finds and fixes faults in how a canvas is wired. It asks no model."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import networkx

from ..graph import wiring
from ..graph.canvas import Canvas, Change
from ..graph.context import compile_request
from ..graph.dependencies import dependency_graph, in_order
from ..graph.edits import Edit, quoted
from ..graph.model import MATERIALS, Wire
from ..graph.walk import reach
from ..jobs.gauge import Gauge

Kind = Literal["leak", "redundant", "repeated", "unused", "heavy"]

TITLES: dict[Kind, str] = {
    "leak": "Pruned, but it still arrives",
    "redundant": "Redundant wires",
    "repeated": "References that repeat a path",
    "unused": "Unused materials",
    "heavy": "Heavy chains",
}
HEAVY_TOKENS, HEAVY_SHARE = 50_000, 0.8
_MOST = 3


class Finding(NamedTuple):
    kind: Kind
    node: str
    text: str
    fix: Edit | None = None  # only where it changes no request


def check_up(canvas: Canvas, gauge: Gauge) -> list[Finding]:
    paths, everything = dependency_graph(canvas, paths_only=True), dependency_graph(canvas)
    return [
        *_leaks(canvas, everything),
        *_redundant(canvas, paths),
        *_unused(canvas, everything),
        *_heavy(canvas, paths, gauge),
    ]


def fix_all(canvas: Canvas) -> Change:
    """Applies the fixes one by one, since two wires can each be redundant only because of the other."""
    change = Change("remove the wires that add nothing")
    for finding in _redundant(canvas, dependency_graph(canvas, paths_only=True)):
        step = finding.fix(canvas) if finding.fix else Change("")
        change.wires |= step.wires
        canvas = canvas.apply(step)
    return change


def _ends(canvas: Canvas, wire: Wire) -> str:
    return f"{quoted(canvas.nodes[wire.source])} → {quoted(canvas.nodes[wire.target])}"


def _leaks(canvas: Canvas, graph: "networkx.DiGraph[str]") -> Iterator[Finding]:
    for wire in canvas.wires.values():
        if (
            wire.on
            or canvas.nodes[wire.source].archived
            or not networkx.has_path(graph, wire.source, wire.target)
        ):
            continue
        found = reach(canvas, wire.target)
        cited = {
            id
            for each, chain in found.references
            for id in (each.source, *(chain if each.kind == "full" else ()))
        }
        if (wire.source in found.walked or wire.source in cited) and wire.source not in found.left_out:
            through = canvas.nodes[networkx.shortest_path(graph, wire.source, wire.target)[1]]
            yield Finding(
                "leak", wire.target, f"{_ends(canvas, wire)} is off, but it comes through {quoted(through)}"
            )
    for node in canvas.nodes.values():
        originals = [
            canvas.nodes[id] for id in (*node.condensed_from, node.copied_from) if id in canvas.nodes
        ]
        if (wrong := [each for each in originals if each.version.mark == "wrong"]) and not node.archived:
            yield Finding("leak", node.id, f"{quoted(wrong[0])} is wrong, and lives on in a condensed tree")
        elif (
            node.version.mark == "wrong"
            and not node.archived
            and any(node.id not in canvas.nodes[id].without for id in graph.successors(node.id))
        ):
            yield Finding("leak", node.id, f"{quoted(node)} is marked wrong, and is still sent")


def _redundant(canvas: Canvas, paths: "networkx.DiGraph[str]") -> Iterator[Finding]:
    for target, parents in canvas.parents.items():
        for wire in canvas.incoming[target] if len(parents) > 1 else ():
            others = [each for each in parents if each != wire.source]
            if (
                wire.on
                and wire.kind == "path"
                and any(networkx.has_path(paths, wire.source, each) for each in others)
            ):
                fix = partial(_remove_if_idle, wire=wire)
                remark = "" if (certain := fix(canvas).wires) else ", though it sets the order"
                yield Finding(
                    "redundant",
                    target,
                    f"{_ends(canvas, wire)} adds no turn{remark}",
                    fix if certain else None,
                )
    for wire in canvas.references:
        if networkx.has_path(paths, wire.source, wire.target):
            text = f"{_ends(canvas, wire)} is on its path already"
            yield Finding("repeated", wire.target, text, partial(_remove_if_idle, wire=wire))


def _remove_if_idle(canvas: Canvas, wire: Wire) -> Change:
    change = wiring.disconnect(canvas, wire.source, wire.target)
    change.wires = {wire.id: None}
    before, after = reach(canvas, wire.target), reach(canvas.apply(change), wire.target)
    # A second wire from a material sends it again where an earlier turn had left it out.
    same = (after.order, after.left_out) == (before.order, before.left_out)
    return change if wire.source in before.walked and same else Change("")


def _unused(canvas: Canvas, graph: "networkx.DiGraph[str]") -> Iterator[Finding]:
    for node in canvas.nodes.values():
        # A document whose pages are asked about has wires that are off, and is in use.
        anchors = any(canvas.nodes[wire.target].anchor for wire in canvas.outgoing[node.id])
        if node.kind in MATERIALS and not (
            node.archived or anchors or node.lesson_of or node.in_place or graph.out_degree(node.id)
        ):
            yield Finding("unused", node.id, f"{quoted(node)} is wired into nothing")


def _heavy(canvas: Canvas, paths: "networkx.DiGraph[str]", gauge: Gauge) -> Iterator[Finding]:
    weights: dict[str, int] = {}
    for id in in_order(canvas, paths):
        own = 0 if canvas.nodes[id].archived else canvas.nodes[id].tokens
        weights[id] = own + max((weights[parent] for parent in canvas.parents[id]), default=0)
    limit = HEAVY_SHARE * gauge.window if gauge.window else HEAVY_TOKENS
    leaves = sorted((id for id in weights if not paths.out_degree(id)), key=lambda id: -weights[id])
    for id in leaves[:_MOST]:
        if (tokens := gauge.price(compile_request(canvas, id, stale=()).tokens)) >= limit:
            yield Finding(
                "heavy", id, f"{quoted(canvas.nodes[id])} is sent ≈{tokens:,} tokens; condensing may help"
            )
