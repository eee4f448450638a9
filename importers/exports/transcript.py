"""This writes the path to a node as people read it: its questions and answers, and its files by name."""

from collections.abc import Iterator

from ...core.graph.canvas import Canvas
from ...core.graph.model import MATERIALS, Node
from ...core.graph.signposts import branch_starts
from ...core.graph.walk import Reach, reach
from ...core.layout.drawing import MARK_NAMES
from .markdown import contained, escaped, fact_line


def transcript_markdown(canvas: Canvas, name: str, target: str) -> str:
    found = reach(canvas, target)
    walked = [canvas.nodes[id] for id in found.order if id not in found.left_out]
    nodes = [node for node in walked if not node.archived]
    numbers = {node.id: at for at, node in enumerate([each for each in nodes if each.kind == "turn"], 1)}
    forks, _ = branch_starts(canvas, found)
    latest = _latest_turns(canvas, found, numbers)
    brought = _brought(canvas, found, nodes, numbers)
    blocks = [f"# {escaped(name)}"]
    for node in nodes:
        if node.id not in numbers:
            continue
        blocks.append(f"## Turn {numbers[node.id]}")
        before = sorted(numbers[id] for id in latest[node.id])
        if len(before) > 1:
            blocks.append(f"*This merges turns {', '.join(map(str, before[:-1]))} and {before[-1]}.*")
        elif node.id in forks:
            origin = f"after turn {before[0]}" if before else "as a conversation of its own"
            blocks.append(f"*A branch starts here, {origin}.*")
        for each in brought.get(node.id, ()):
            blocks += _material(each, found)
        blocks += _turn(node, found)
    for each in brought.get("", ()):
        blocks += _material(each, found)
    return "\n\n".join(blocks) + "\n"


def _latest_turns(canvas: Canvas, found: Reach, numbers: dict[str, int]) -> dict[str, set[str]]:
    """Returns, for each node, the nearest turns behind it that the transcript has."""
    latest: dict[str, set[str]] = {}
    for id in found.order:
        latest[id] = set()
        for parent in canvas.parents[id]:
            latest[id] |= {parent} if parent in numbers else latest[parent]
    return latest


def _brought(
    canvas: Canvas, found: Reach, nodes: list[Node], numbers: dict[str, int]
) -> dict[str, list[Node]]:
    """Returns the materials and references by the first turn that got them. The empty id is the end."""
    first: dict[str, str] = {}
    for id in reversed(found.order):
        if id in numbers:
            first[id] = id
        for parent in canvas.parents[id]:
            other, turn = first.get(parent, ""), first.get(id, "")
            if not other or (turn and numbers[turn] < numbers[other]):
                first[parent] = turn
    brought: dict[str, list[Node]] = {}
    for node in nodes:
        if node.kind in MATERIALS:
            brought.setdefault(first.get(node.id, ""), []).append(node)
    for wire, chain in found.references:
        sources = [*chain, wire.source] if wire.kind == "full" else [wire.source]
        brought.setdefault(first.get(wire.target, ""), []).extend(canvas.nodes[id] for id in sources)
    return brought


def _material(node: Node, found: Reach) -> Iterator[str]:
    if node.kind == "turn":
        yield from ("**Quoted question**", contained(node.question))
        if node.answer:
            yield from ("**Quoted answer**", contained(node.answer))
        return
    yield from _files(node, found)
    if node.kind == "link":
        yield fact_line([f"Page: {node.url}"])
    elif node.kind == "note" and node.question:
        yield from ("**Note**", contained(node.question))


def _files(node: Node, found: Reach) -> Iterator[str]:
    # An attachment with a kind is an agent's tool call or summary, which is no file.
    names = [
        each.label for each in node.attachments if each.on and not each.kind and each.id not in found.excluded
    ]
    if names:
        yield fact_line([f"Attached: {', '.join(names)}"])


def _turn(node: Node, found: Reach) -> Iterator[str]:
    version = node.version
    yield from _files(node, found)
    if node.passage:
        yield from ("**About this passage**", contained(node.passage))
    yield from ("**Question**", contained(node.question))
    if node.answer:
        yield from ("**Answer**", contained(node.answer))
    facts = [MARK_NAMES.get(version.mark, ""), "" if version.status == "done" else version.status]
    if any(facts):
        yield fact_line(facts)
