"""This turns a canvas file into a canvas. The whole file is checked before anything is stored."""

import math
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE, read_text
from ...core.base.json_values import pick
from ...core.base.text import excerpt
from ...core.graph.blobs import digest_of
from ...core.graph.canvas import Canvas, Change
from ...core.graph.model import (
    Wire,
    WireKind,
)
from ...core.graph.staleness import fingerprints
from ...core.store import receipts
from ...core.store.records import NewCanvas
from ..json_file import parse_json
from . import schema, watches
from .fields import Fault, as_foreign, split
from .node_reader import read_node

SIZE_LIMIT = 512 * MEGABYTE


def read_canvas(path: Path) -> NewCanvas:
    name = re.sub(r"(?i)(\.thoughtdag)?\.json$", "", path.name)
    return parse_canvas(read_text(path, SIZE_LIMIT), str(path), name)


def parse_canvas(text: str, source: str, name: str) -> NewCanvas:
    """`source` names the text in messages, and `name` serves for a canvas that has none."""
    table = parse_json(text, source)
    if pick(str, table, "kind") == schema.PARADIGM:
        raise Problem(
            f"{source} is a paradigm, a recipe of steps and not a conversation, and cannot be run here. "
            "Run it in ThoughtDAG, and export the canvas that it makes."
        )
    if not isinstance(table, dict) or not isinstance(table.get("nodes"), list):
        raise Problem(
            f"{source} is not a ThoughtDAG canvas: it has no list of nodes. Choose a *.thoughtdag.json."
        )
    # The versions come first, because a newer file would otherwise be called malformed.
    if _newer(table, schema.FORMAT_VERSION) or _newer(table.get(schema.OURS), schema.OUR_VERSION):
        raise Problem(f"{source} is in a newer version of the canvas format. Upgrade thoughtdag to read it.")
    try:
        file, foreign = split(table, schema.File, "the canvas")
        content = _content(file)
    except Fault as fault:
        raise Problem(
            f"Cannot import {source}: {excerpt(fault, 400)}. Mend the file, or export it again."
        ) from None
    return NewCanvas(file.name.strip() or name, content, as_foreign(foreign), imported=True)


def _newer(table: object, known: int) -> bool:
    try:
        return msgspec.convert(table, schema.Versioned, strict=False).version > known
    except msgspec.ValidationError:
        return False


def _content(file: schema.File) -> Change:
    content = Change("import")
    ours = file.tdag or schema.OurFile(schema.OUR_VERSION)
    for order, table in enumerate(file.nodes, 1):
        node = read_node(table, order, content.blobs)
        if not node.id:
            raise Fault(f"node {order} has an empty id")
        if node.id in content.nodes:
            raise Fault(f"two nodes have the id '{node.id}'")
        content.put(node)

    edges = [(table, True) for table in file.edges]
    for off in sorted(ours.off_edges, key=lambda off: off.index):
        edges.insert(max(0, min(off.index, len(edges))), (off.edge, False))
    for wire in _in_context_order([_wire(table, order, on) for order, (table, on) in enumerate(edges, 1)]):
        missing = [end for end in (wire.source, wire.target) if end not in content.nodes]
        if missing and not wire.on:
            continue  # ThoughtDAG cannot see an off wire, so it leaves one behind when it deletes a node
        if missing:
            raise Fault(f"the edge '{wire.id}' leads to a node that is not there, '{missing[0]}'")
        if wire.id in content.wires:
            raise Fault(f"two edges have the id '{wire.id}'")
        content.put(wire)
        if wire.watch and (target := content.nodes[wire.target]) and target.kind == "turn":
            content.nodes[wire.target] = watches.as_reviewer(target)

    canvas = Canvas(filter(None, content.nodes.values()), filter(None, content.wires.values()))
    _refuse_cycle(canvas)
    _bring_receipts(canvas, ours.blobs, content.blobs)
    today = fingerprints(canvas)
    for id, node in canvas.nodes.items():
        fresh = (
            replace(each, fingerprint=today[id]) if each.fingerprint < 0 else each for each in node.versions
        )
        content.nodes[id] = replace(node, versions=tuple(fresh))
    return content


def _wire(table: dict[str, Any], order: int, on: bool) -> tuple[Wire, float]:
    """The wire, and its rank among those into its target."""
    edge, foreign = split(table, schema.Edge, f"edge {order}")
    data, others = split(edge.data, schema.EdgeData, f"edge {order}")
    kind: WireKind = "path"
    if data.is_cross_link:
        kind = "full" if data.context_depth.lower() == "full" else "quote"
    id = str(edge.id) or f"edge-{order}"
    wire = Wire(
        id, str(edge.source), str(edge.target), order, kind, on, as_foreign(foreign | {"data": others})
    )
    wire = replace(wire, watch=kind != "path" and watches.is_watch(others))
    return wire, math.inf if data.context_order is None else data.context_order


def _in_context_order(ranked: list[tuple[Wire, float]]) -> list[Wire]:
    """The wires into one node trade places among themselves. Those of equal rank keep the file's order."""
    into: dict[str, list[tuple[Wire, float]]] = {}
    for wire, rank in ranked:
        into.setdefault(wire.target, []).append((wire, rank))
    return [
        replace(wire, order=place.order)
        for wires in into.values()
        for (place, _), (wire, _) in zip(wires, sorted(wires, key=lambda each: each[1]), strict=True)
    ]


def _refuse_cycle(canvas: Canvas) -> None:
    """Only paths can form a cycle, since a reference brings no references of its own."""
    edges = [
        (each.source, each.target)
        for each in canvas.wires.values()
        if each.kind == "path" or each.source == each.target
    ]
    order: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(canvas.nodes, ()))
    for source, target in edges:
        order.add(target, source)
    try:
        order.prepare()
    except CycleError as error:
        cycle = error.args[1][:-1]
        shown = cycle if len(cycle) <= 6 else [*cycle[:5], "…"]
        raise Fault(f"its edges make a cycle, {' → '.join([*shown, cycle[0]])}") from None


def _bring_receipts(canvas: Canvas, offered: dict[str, str], blobs: dict[str, str]) -> None:
    intact = {digest: text for digest, text in offered.items() if digest_of(text) == digest}
    for node in canvas.nodes.values():
        for index, version in enumerate(node.versions):
            if version.receipt and not offered:
                # ThoughtDAG keeps a node's unknown fields, but not the file's, so the texts are gone.
                node = canvas.nodes[node.id] = node.with_version(index, receipt="")
            elif version.receipt:
                try:
                    receipts.gather(intact, version.receipt, blobs)
                except (KeyError, msgspec.DecodeError):
                    raise Fault(f"the receipt of the node '{node.id}' is damaged") from None
