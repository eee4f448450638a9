"""This module prices the requests of many turns at once, since compiling each would be quadratic."""

from collections import Counter

from ..graph import branches, edits
from ..graph.canvas import Canvas
from ..graph.context import compile_request
from ..graph.model import Node
from ..graph.node_text import sent_passage
from ..text.tokens import estimate_message
from .echoes import Progress


def request_sizes(canvas: Canvas, ids: list[str], progress: Progress) -> dict[str, int]:
    """`ids` are turns in dependency order. By the time that one runs, no answer before it is stale."""
    copies = Counter(each.text for node in canvas.nodes.values() for each in node.attachments)
    sizes: dict[str, int] = {}
    passed_on: dict[str, int] = {}  # what a turn and all behind it add to the request of a later turn
    for done, id in enumerate(ids):
        progress(done, len(ids))
        node = canvas.nodes[id]
        recalled = sum(tokens for *_, tokens in edits.recall_of(canvas, id).messages())
        total = _summed(canvas, node, passed_on, copies)
        if total is None:
            total = compile_request(canvas, id, stale=()).tokens - recalled + node.answer_tokens
        sizes[id] = total + recalled - node.answer_tokens
        if not _has_own_rules(node):
            passed_on[id] = total
    return sizes


def _has_own_rules(node: Node) -> bool:
    """Whether its request has a role or a file that the next turn's may lack."""
    return bool(node.role or node.role_from or node.included) or node.role_mode == "reset"


def _summed(canvas: Canvas, turn: Node, passed_on: dict[str, int], copies: Counter[str]) -> int | None:
    """Adds up the way back to a turn that is priced. It is None if anything there needs the compiler."""
    node, total = turn, 0
    while node.id not in passed_on:
        above = branches.before(canvas, node.id)
        wires = [wire for wire in canvas.incoming[node.id] if wire.on and wire.source not in above]
        if len(above) != 1 or not all(_is_private(canvas, wire.source) for wire in wires):
            return None
        for each in (node, *(canvas.nodes[wire.source] for wire in wires)):
            repeated = not each.in_place and any(copies[file.text] > 1 for file in each.attachments)
            if repeated or each.without or each.excluded or _has_own_rules(each):
                return None
            total += 0 if each.archived else each.tokens + estimate_message(sent_passage(each))
        node = canvas.nodes[above[0]]
    return total + passed_on[node.id] if node.signposted == turn.signposted else None


def _is_private(canvas: Canvas, id: str) -> bool:
    """Whether it is a material whose one wire brings in its text and nothing else."""
    alone = not canvas.incoming[id] and len(canvas.outgoing[id]) == 1
    return alone and not branches.is_spoken(canvas.nodes[id]) and canvas.nodes[id].kind != "frame"
