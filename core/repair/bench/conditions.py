"""This module builds a condition as a canvas, so that the product's own compiler makes its requests."""

from collections.abc import Mapping
from itertools import cycle

from ...base.errors import Problem
from ...base.text import excerpt
from ...graph import wiring
from ...graph.canvas import Canvas, Change
from ...graph.context import Request, compile_request
from ...graph.model import Node, Version, Wire
from ...graph.staleness import fingerprints
from ...graph.walk import walk
from ...text.tokens import estimate
from .cases import NEUTRAL, Case, Item, Operation, Step, Traces
from .scoring import judge

_CONTAMINATED = ("pollution", "contaminated-replay")
# Neither digits nor number words, so that the control carries no quantity.
_ASIDE = (
    "On another subject, tell me why the sky over the hills looks so pale on a still morning in late autumn, "
    "and why the mist stays in the valley for so long."
)
_REPLY = (
    "Cool air sinks during the night and settles on low ground, where its moisture turns to mist. "
    "The mist scatters the light, and it lifts when the sun has warmed the fields."
)


def canvas_of(case: Case, condition: str, answers: Mapping[str, str] | None = None) -> Canvas:
    """`answers` are those of the recomputed turns. One that is not given keeps its frozen text."""
    if condition == NEUTRAL:
        return _neutralised(case, canvas_of(case, "polluted"))
    nodes = {
        turn.id: Node(turn.id, (Version(turn.content.question, turn.content.answer),), order=order)
        for order, turn in enumerate(case.graph.nodes)
    }
    canvas = Canvas(stale_notice=False).apply(Change("").put(*nodes.values()))
    edges = [Operation("add_edge", edge.source, edge.target) for edge in case.graph.edges]
    for operation in edges + case.conditions[condition].graph_ops:
        canvas = _operate(canvas, operation)
    for id in case.recomputed(condition):
        if id not in nodes or id in walk(canvas, _present(canvas, case.final)):
            raise Problem(f"'{excerpt(id, 40)}' cannot be recomputed: it is no turn, or is still wired in.")
        node = nodes[id].with_version(0, answer=answers[id]) if answers and id in answers else nodes[id]
        canvas = _before(canvas, node, case.final)
    _present(canvas, case.final)
    return canvas


def request_of(case: Case, condition: str, target: str, answers: Mapping[str, str] | None = None) -> Request:
    return compile_request(canvas_of(case, condition, answers), target)


def targets(case: Case, condition: str) -> list[str]:
    """The turns that a model answers, in order."""
    return [*case.recomputed(condition), case.final]


def check(case: Case) -> None:
    """Every fault is found before the first call is paid for."""
    ids = [turn.id for turn in case.graph.nodes]
    if len(set(ids)) != len(ids):
        raise Problem("Two turns have the same id.")
    if [turn.role for turn in case.graph.nodes].count("final-question") != 1:
        raise Problem("It needs exactly one turn with the role final-question.")
    if not all(turn.content.question.strip() for turn in case.graph.nodes):
        raise Problem("A turn has no question.")
    if not {"clean", "polluted"} <= case.conditions.keys():
        raise Problem("It needs the conditions clean and polluted.")
    if (case.scorer.get("type"), case.scorer.get("extract")) != ("numeric-match", "last-number"):
        raise Problem("Its scorer is not numeric-match on last-number, the only one for repair cases.")
    for condition in case.names():
        canvas_of(case, condition)


def _present(canvas: Canvas, id: str) -> str:
    if id not in canvas.nodes:
        raise Problem(f"It needs the turn '{excerpt(id, 40)}', which is absent or was removed.")
    return id


def _operate(canvas: Canvas, operation: Operation) -> Canvas:
    if operation.op == "remove_node":
        # Unlike deleting in the workspace, this joins nothing up: a case lists its own new wires.
        id, change = _present(canvas, operation.id), Change("")
        change.nodes = {id: None}
        change.wires = {wire.id: None for wire in canvas.incoming[id] + canvas.outgoing[id]}
        return canvas.apply(change)
    source, target = _present(canvas, operation.source), _present(canvas, operation.target)
    if operation.op == "remove_edge":
        return canvas.apply(wiring.disconnect(canvas, source, target))
    wiring.connect(canvas, source, target)  # refuses a cycle
    if canvas.between(source, target):
        return canvas
    # An id that is the same on every run, so that traces can be compared.
    return canvas.apply(Change("").put(Wire(f"{source} → {target}", source, target, canvas.next_order)))


def _before(canvas: Canvas, node: Node, final: str) -> Canvas:
    """Put a turn between the final question and all that led to it."""
    if node.id in canvas.nodes:
        canvas = _operate(canvas, Operation("remove_node", id=node.id))
    canvas = canvas.apply(Change("").put(node))
    for parent in canvas.parents[final]:
        canvas = _operate(canvas, Operation("remove_edge", parent, final))
        canvas = _operate(canvas, Operation("add_edge", parent, node.id))
    return _operate(canvas, Operation("add_edge", node.id, final))


def _neutralised(case: Case, polluted: Canvas) -> Canvas:
    change = Change("")
    for turn in case.graph.nodes:
        if turn.role in _CONTAMINATED and (node := polluted.nodes.get(turn.id)):
            question, answer = _as_long_as(node.question, _ASIDE), _as_long_as(node.answer, _REPLY)
            change.put(node.with_version(0, question=question, answer=answer))
    return polluted.apply(change)


def _as_long_as(text: str, filler: str) -> str:
    wanted, made = estimate(text), ""
    for word in cycle(filler.split()):
        if estimate(made) >= wanted:
            break
        made = f"{made} {word}".lstrip()
    while estimate(made) > wanted:
        made = made[:-1].rstrip()
    while estimate(made) < wanted:
        made += "."
    return made


def exhibit(item: Item, traces: Traces, model: str = "", neutral: bool = False) -> Change:
    case, gold = item
    names = case.names(neutral or (case.id, NEUTRAL) in traces)
    steps = {name: trace.steps if (trace := traces.get((case.id, name))) else [] for name in names}
    canvases = {name: canvas_of(case, name) for name in names}
    trunk = _trunk(case, list(canvases.values()))
    sources = {turn.id for turn in case.graph.nodes if turn.role == "pollution"}
    lines = [f"{case.id}: the right answer is {gold.gold_answer}", ""]
    lines += [f"- {name}: {judge(steps[name], gold)}" for name in names if steps[name]]
    content = Change("").put(
        Node("about", (Version("\n".join(lines).strip(), origin="example"),), kind="note")
    )

    for name, canvas in canvases.items():
        live = targets(case, name)
        replies = {case.final if step.kind == "final" else step.node: step for step in steps[name]}
        ids = {id: f"{'shared' if id in trunk else name}.{id}" for id in walk(canvas, case.final)}
        first = next(id for id in ids if id not in trunk)
        for id, placed in ids.items():
            if placed in content.nodes:
                continue
            node = canvas.nodes[id]
            if id in live:
                version = _answered(node.question, replies.get(id), model)
            else:
                wrong = id in sources and name != NEUTRAL
                version = Version(node.question, node.answer, origin="example", mark="wrong" if wrong else "")
            content.put(
                Node(placed, (version,), order=len(content.nodes), branch=name if id == first else "")
            )
            for parent in canvas.parents[id]:
                content.put(Wire(f"w{len(content.wires)}", ids[parent], placed, len(content.wires)))
    today = fingerprints(Canvas().apply(content))
    nodes = [node for node in content.nodes.values() if node]
    return content.put(*(node.with_version(0, fingerprint=today[node.id]) for node in nodes))


def _trunk(case: Case, canvases: list[Canvas]) -> set[str]:
    """The turns that are the same, and have the same past, in every condition."""
    first, trunk = canvases[0], set[str]()
    for id in walk(first, case.final)[:-1]:
        parents = first.parents[id]
        if trunk.issuperset(parents) and all(
            each.parents.get(id) == parents and each.nodes[id] == first.nodes[id] for each in canvases
        ):
            trunk.add(id)
    return trunk.difference(id for name in case.names() for id in case.recomputed(name))


def _answered(question: str, step: Step | None, model: str) -> Version:
    if step is None or step.failed:
        return Version(question)
    if step.capped:
        notice = "The output cap cut this answer off."
        return Version(question, step.text, origin="import", model=model, status="capped", notice=notice)
    return Version(question, step.text, origin="import", model=model)
