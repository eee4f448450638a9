"""A case as one canvas, with a named branch for each condition."""

from ...graph.canvas import Canvas, Change
from ...graph.model import Node, Version, Wire
from ...graph.staleness import fingerprints
from ...graph.walk import walk
from .cases import NEUTRAL, Case, Item, Step, Traces
from .conditions import canvas_of, targets
from .scoring import judge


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
