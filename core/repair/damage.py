"""This module finds the turns that rest on a wrong turn, and the dossiers' sentences that cite them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ..base.errors import Problem
from ..base.paths import Paths
from ..graph import edits
from ..graph.canvas import Canvas
from ..graph.dependencies import backward_references, dependency_graph, in_order
from .echoes import Echo, Progress, echoes, introduced

if TYPE_CHECKING:
    import networkx

_UNAVOIDABLE = ""  # stands for all the followers that no turn leaves out


class Damage(NamedTuple):
    bad: str
    target: str  # the question that should come out right; empty for all that follows
    followers: list[str]  # in dependency order, without the target and without what is archived
    values: list[str]
    echoes: dict[str, Echo]


def assess(
    canvas: Canvas, bad: str, target: str = "", progress: Progress = lambda done, total: None
) -> Damage:
    ordered, values = _following(canvas, bad, target), introduced(canvas, bad)
    live = [id for id in ordered if not canvas.nodes[id].archived]
    found = echoes(canvas, bad, values, ordered, progress)
    return Damage(bad, target, live, [value.text for value in values], found)


def last_turns(canvas: Canvas, bad: str) -> list[str]:
    """Returns the turns that end what rests on a node. A repair is most likely for one of them."""
    live = [id for id in _following(canvas, bad, "") if not canvas.nodes[id].archived]
    # This will also hold the later turns, and the materials that lead to them.
    leading = set() if canvas.nodes[bad].archived else {bad}
    last = []
    for id in reversed(live):
        continued = any(wire.on and wire.target in leading for wire in canvas.outgoing[id])
        is_turn = canvas.nodes[id].kind == "turn"
        if is_turn or continued:
            leading.add(id)
        if is_turn and not continued:
            last.append(id)
    return last[::-1]


def _following(canvas: Canvas, bad: str, target: str) -> list[str]:
    """Returns what rests on `bad` in dependency order, and with a target only what leads to that."""
    import networkx

    edits.wireable(canvas, bad)
    graph = dependency_graph(canvas, loops=True)
    # A condensed tree has no wire from its original, and still says what that said.
    graph.add_edges_from(
        (original, id)
        for id, node in canvas.nodes.items()
        for original in (*node.condensed_from, node.copied_from)
        if original == bad and not networkx.has_path(graph, id, bad)
    )
    following = networkx.descendants(graph, bad)
    leading = networkx.ancestors(graph, target) if target in following else following
    backward = [canvas.wires[id] for id in backward_references(canvas)] if canvas.references else []
    graph.remove_edges_from([(wire.source, wire.target) for wire in backward])
    graph.remove_nodes_from(canvas.nodes.keys() - following)
    if any(bad in canvas.nodes[id].without for id in following):
        following -= _spared(canvas, bad, graph)
    if target and target not in following:
        raise Problem(
            f"{edits.quoted(canvas.node(target))} does not rest on {edits.quoted(canvas.nodes[bad])}. "
            "Name a turn that comes after the wrong one."
        )
    graph.remove_nodes_from(canvas.nodes.keys() - (following & leading))
    return in_order(canvas, graph)


def _spared(canvas: Canvas, bad: str, followers: networkx.DiGraph[str]) -> set[str]:
    """Returns the followers that leave out the wrong node, and also all else that rests on it."""
    avoidable = {each for id in followers for each in canvas.nodes[id].without}
    # For each node, these hold the damage at or behind it, and the nodes that its request leaves out.
    behind: dict[str, set[str]] = {bad: {bad}}
    left_out: dict[str, set[str]] = {}
    spared: set[str] = set()
    for id in in_order(canvas, followers):
        node, parents = canvas.nodes[id], canvas.parents[id]
        wires = [
            wire
            for wire in canvas.incoming[id]
            if wire.on and not (wire.kind == "quote" and wire.source in spared)
        ]
        behind[id] = set[str]().union(*(behind.get(wire.source, ()) for wire in wires))
        inherited = set[str]().union(*(left_out.get(each, ()) for each in parents))
        wired_again = {each for each in parents if canvas.nodes[each].kind != "turn"}
        left_out[id] = (inherited - wired_again).union(node.without)
        if behind[id] <= left_out[id] and bad not in (*node.condensed_from, node.copied_from):
            spared.add(id)
        else:
            behind[id].add(id if id in avoidable else _UNAVOIDABLE)
    return spared


def sentences_on(paths: Paths, canvas_id: str, canvas: Canvas, ids: list[str]) -> list[tuple[str, str]]:
    """The dossiers' sentences that cite one of some nodes, each after its topic's name."""
    from ..memory.dossiers.dossiers import load_dossier
    from ..memory.topics.topics import load_topics

    sources = [source for id in ids if (source := canvas.nodes[id].source)]
    turns = {("canvas", canvas_id, id) for id in ids} | {
        (each.runner, each.session, str(each.turn)) for each in sources
    }
    try:
        dossiers = [(topic.name, load_dossier(paths, topic.id)) for topic in load_topics(paths)]
    except Problem as problem:  # a damaged memory file must not stand in the way of a repair
        return [("Not known", str(problem))]
    return [
        (name, sentence.text)
        for name, dossier in dossiers
        for sentences in (dossier.sections.values() if dossier else ())
        for sentence in sentences
        if any(ref.identity in turns for ref in sentence.sources)
    ]
