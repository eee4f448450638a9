"""This module orders nodes by dependency and finds loops, with networkx.

That library is slow to import, so no key press waits for this module.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .canvas import Canvas

if TYPE_CHECKING:
    import networkx


def dependency_graph(canvas: Canvas, paths_only: bool = False, loops: bool = False) -> networkx.DiGraph[str]:
    """Every node, and the wires that are on. A reference that closes a loop is there only with `loops`."""
    import networkx

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    graph.add_nodes_from(canvas.nodes)
    wires = [wire for wire in canvas.wires.values() if wire.on and (wire.kind == "path" or not paths_only)]
    left_out = () if loops or paths_only or not canvas.references else backward_references(canvas)
    graph.add_edges_from((wire.source, wire.target) for wire in wires if wire.id not in left_out)
    return graph


def backward_references(canvas: Canvas) -> frozenset[str]:
    """The references that close a loop. Of two that make one together, it is the newer."""
    import networkx

    wires = sorted(canvas.wires.values(), key=lambda wire: (wire.kind != "path", wire.order))
    whole: networkx.DiGraph[str] = networkx.DiGraph([(wire.source, wire.target) for wire in wires])
    loop_of = {id: each for each in networkx.strongly_connected_components(whole) for id in each}
    forward: networkx.DiGraph[str] = networkx.DiGraph()
    forward.add_nodes_from(whole)
    found = set()
    for wire in wires:
        if wire.target not in loop_of[wire.source]:
            continue
        if wire.kind != "path" and networkx.has_path(forward, wire.target, wire.source):
            found.add(wire.id)
        else:
            forward.add_edge(wire.source, wire.target)
    return frozenset(found)


def in_order(canvas: Canvas, graph: networkx.DiGraph[str]) -> list[str]:
    """Each node after those that it depends on, and otherwise oldest first."""
    import networkx

    return list(networkx.lexicographical_topological_sort(graph, key=lambda id: canvas.nodes[id].order))
