"""What rests on a wrong turn."""

from typing import NamedTuple

from ..base.errors import Problem
from ..base.paths import Paths
from ..graph import edits
from ..graph.canvas import Canvas
from ..graph.dependencies import backward_references, dependency_graph, in_order
from .echoes import Echo, echoes, introduced


class Damage(NamedTuple):
    bad: str
    target: str  # the question that should come out right; empty for all that follows
    followers: list[str]  # in dependency order, without the target and without what is archived
    values: list[str]
    echoes: dict[str, Echo]
    leaves: list[str]


def assess(canvas: Canvas, bad: str, target: str = "") -> Damage:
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
    if target:
        if target not in following:
            raise Problem(
                f"{edits.quoted(canvas.node(target))} does not rest on {edits.quoted(canvas.nodes[bad])}. "
                "Name a turn that comes after the wrong one."
            )
        following &= networkx.ancestors(graph, target)
    backward = [canvas.wires[id] for id in backward_references(canvas)] if canvas.references else []
    graph.remove_edges_from([(wire.source, wire.target) for wire in backward])
    ordered = in_order(canvas, networkx.DiGraph(graph.subgraph(following)))
    live = [id for id in ordered if not canvas.nodes[id].archived]
    leaves = [id for id in live if not any(not canvas.nodes[each].archived for each in graph.successors(id))]
    values = [value.text for value in introduced(canvas, bad)]
    return Damage(bad, target, live, values, echoes(canvas, bad, ordered), leaves)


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
