"""A request lists a graph's turns in one line. Signposts tell the model what that order would hide."""

from . import branches
from .canvas import Canvas
from .model import Node
from .walk import Reach

MERGE = "[The branches above did not see each other. The next question merges them.]"
_VERDICTS = {"ruleout": "was ruled out", "wrong": "is marked wrong"}


def verdict(node: Node) -> str:
    """Returns the line that stands before a turn that the user disowned, or nothing."""
    said = _VERDICTS.get(node.version.mark)
    return f"[The turn “{node.title}” below {said}.]" if said else ""


def merges_in(canvas: Canvas, reach: Reach) -> list[str]:
    parents = canvas.parents
    return [id for id in reach.order if len(parents[id]) > 1 and branches.before(canvas, id)[1:]]


def branch_starts(canvas: Canvas, reach: Reach) -> tuple[dict[str, str], list[str]]:
    """Returns the first turn of each branch with the turn that it forks from, and the turns that merge.

    A branch that is a root of its own forks from the empty id.
    """
    nodes, parents = canvas.nodes, canvas.parents
    latest: dict[str, list[str]] = {}  # the nearest turns that are sent, at or behind each node
    follower: dict[str, str] = {}  # the turn that comes straight after a turn, and continues it
    starts: dict[str, str] = {}
    merges: list[str] = []
    previous, unmerged = "", False
    for id in reach.order:
        before = list(dict.fromkeys(each for parent in parents[id] for each in latest[parent]))
        if nodes[id].kind != "turn" or nodes[id].archived or id in reach.left_out:
            latest[id] = before
            continue
        if previous in before or not previous:
            follower[previous] = id
        else:
            fork = starts[id] = before[-1] if before else ""
            if fork in follower:
                starts.setdefault(follower[fork], fork)
            unmerged = True
        if len(before) > 1 and unmerged:
            merges.append(id)
            unmerged = False
        latest[id], previous = [id], id
    return {id: starts[id] for id in reach.order if id in starts}, merges


def signposts(canvas: Canvas, reach: Reach) -> dict[str, list[str]]:
    """Returns the lines that stand before each turn of the conversation."""
    nodes = canvas.nodes
    if not any(nodes[id].signposted or nodes[id].in_place for id in merges_in(canvas, reach)):
        return {}
    starts, merges = branch_starts(canvas, reach)
    if not merges:
        return {}
    lines = {id: [MERGE] for id in merges}
    for number, (id, fork) in enumerate(starts.items(), 1):
        origin = f"after “{nodes[fork].title}”" if fork else "as a conversation of its own"
        lines.setdefault(id, []).append(f"[Branch {number} starts here, {origin}.]")
    merged = reach.order[reach.order.index(next(iter(starts))) : reach.order.index(merges[-1])]
    for id in merged:
        if not nodes[id].archived and id not in reach.left_out and (line := verdict(nodes[id])):
            lines.setdefault(id, []).append(line)
    return lines
