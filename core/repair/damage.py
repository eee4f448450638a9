"""This module finds the turns that rest on a wrong turn, and those that repeat what it introduced."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..base.errors import Problem
from ..base.paths import Paths
from ..graph import edits
from ..graph.canvas import Canvas
from ..graph.dependencies import backward_references, dependency_graph, in_order
from ..graph.model import Node
from ..graph.walk import walk
from ..text.values import Holder, Value, values_in

_OPERANDS = 60  # the nearest numbers, which a result is most likely worked from
_FOLLOWED = 400
_NAME = r"(?<=[a-z,;] )[A-Z][A-Za-z-]{2,}|\b[A-Z]{4,}\b"


class Echo(NamedTuple):
    repeats: list[str]
    derives: list[str]
    in_question: bool  # so no new answer is rid of it

    def __str__(self) -> str:
        parts = (("repeats", self.repeats), ("derives", self.derives))
        return "; ".join(f"{verb} {', '.join(values[:6])}" for verb, values in parts if values)


def _text(canvas: Canvas, node: Node) -> str:
    files = [canvas.blobs[each.text] for each in node.attachments if each.on and each.text]
    return "\n".join([*files, node.passage, node.question, node.answer])


def _values(text: str) -> list[Value]:
    found = [value for value in values_in(text) if value.text not in ("0", "1")]
    found += [Value("identifier", name, "") for name in re.findall(_NAME, text)]
    return list({value.text: value for value in found}.values())


def _number(value: Value) -> float | None:
    digits = (
        re.fullmatch(r"([\d,]{1,20}(?:\.\d+)?)(?: ?[^\d.:/-]+)?", value.text)
        if value.kind == "number"
        else None
    )
    return float(digits[1].replace(",", "")) if digits else None


def _numbers(values: Iterable[Value]) -> list[float]:
    return [number for value in values if (number := _number(value))]


def introduced(canvas: Canvas, bad: str) -> list[Value]:
    """Returns the values that are new in the turn, and the old ones that its question brings back.

    The old ones count because a rollback goes wrong by restoring them.
    """
    earlier = [canvas.nodes[id] for id in walk(canvas, bad)[:-1] if not canvas.nodes[id].archived]
    values = _values(_text(canvas, canvas.nodes[bad]))[:_FOLLOWED]
    everything, nearest = (Holder(_text(canvas, node) for node in nodes) for nodes in (earlier, earlier[-1:]))
    asked = Holder([canvas.nodes[bad].question])
    return [
        each for each in values if each not in everything or (each in asked and each not in nearest)
    ] or values


def echoes(canvas: Canvas, bad: str, followers: Sequence[str]) -> dict[str, Echo]:
    """`followers` are in dependency order. It is worked out from the texts, so it can only suggest."""
    own = introduced(canvas, bad)
    before = [
        value for id in walk(canvas, bad)[-_OPERANDS:] for value in _values(_text(canvas, canvas.nodes[id]))
    ]
    tainted, known = {bad: own}, {bad: _numbers(before)[-_OPERANDS:]}
    found: dict[str, Echo] = {}
    for id in followers:
        node = canvas.nodes[id]
        sources = [wire.source for wire in canvas.incoming[id] if wire.on and wire.source in tainted] or [bad]
        suspects = list(dict.fromkeys(value for source in sources for value in tainted[source]))
        operands = [number for source in sources for number in known[source]] + _numbers(
            _values(node.question)
        )
        text = Holder([node.passage, node.question, node.answer])
        repeats = [value for value in suspects if value in text]
        wrong, derives = _numbers(suspects)[-_OPERANDS:], []
        for value in _values(node.answer):
            number = _number(value)
            if (
                number
                and number not in operands
                and number not in wrong
                and (repeats or _follows(number, wrong, operands))
            ):
                derives.append(value._replace(sentence=""))
                wrong.append(number)
        tainted[id] = (suspects + derives)[:_FOLLOWED]
        known[id] = list(dict.fromkeys(operands + _numbers(_values(node.answer))))[-_OPERANDS:]
        if (repeats or derives) and not node.archived:
            found[id] = Echo(
                [value.text for value in repeats],
                [value.text for value in derives],
                any(value in Holder([node.question]) for value in repeats),
            )
    return found


def _follows(result: float, wrong: list[float], operands: list[float]) -> bool:
    """Whether one step of arithmetic leads there from a wrong number."""
    return any(
        abs(each - result) < 1e-9
        for a in wrong
        for b in operands
        for each in (a + b, abs(a - b), a * b, a / b, b / a)
    )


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
