"""A condition as a canvas, from which the product's own compiler makes the requests."""

from collections.abc import Mapping
from itertools import cycle

from ...base.errors import Problem
from ...base.text import excerpt
from ...graph import wiring
from ...graph.canvas import Canvas, Change
from ...graph.context import Request, compile_request
from ...graph.model import Node, Version, Wire
from ...graph.walk import walk
from ...text.tokens import estimate
from .cases import NEUTRAL, Case, Operation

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
