"""This module finds runs, the stretches of turns that may be folded.

The graph alone decides, and no model is asked.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from ..base.text import count
from ..graph import edits
from ..graph.canvas import Canvas
from ..graph.context import Part, compile_request
from ..graph.model import Node
from ..graph.node_text import digest
from ..text.tokens import MESSAGE_OVERHEAD, estimate, estimate_message

SHORTEST = 3
FRONTIER = 3  # turns at the end of each branch, where the user is still working
LANDMARKS = ("decision", "ruleout", "pivot", "wrong")
SHARE = 0.2  # of its run, that a distillate is expected to take


def distill_question(turns: int) -> str:
    return f"[{count(turns, 'earlier turn')}, condensed]"


_FRAME = estimate_message(distill_question(10)) + MESSAGE_OVERHEAD


class Run:
    """Some turns of one canvas, in order."""

    def __init__(self, canvas: Canvas, ids: Iterable[str]) -> None:
        self.canvas = canvas
        self.ids = tuple(ids)
        self.turns = [canvas.nodes[id] for id in self.ids]
        # Attachments move to the distill node whole, so they are no part of what can be saved.
        self.tokens = sum([node.question_tokens + node.answer_tokens for node in self.turns])

    @property
    def title(self) -> str:
        return self.turns[0].title

    @property
    def highlights(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for node in self.turns for text in node.version.highlights))

    @property
    def expected_saving(self) -> int:
        kept = _FRAME + round(SHARE * self.tokens) + sum(map(estimate, self.highlights))
        return max(0, self.tokens - kept)

    def saving(self, text: str) -> int:
        """What a distillate saves. Negative if it is longer than the run."""
        return self.tokens - _FRAME - estimate(self.with_highlights(text))

    def with_highlights(self, text: str) -> str:
        """Returns a distillate as it is sent. Highlights are added here, so that no model can lose one."""
        lacking = [each for each in self.highlights if each not in text]
        return "\n\n".join([text, "Highlighted:", *lacking]) if lacking else text

    @cached_property
    def basis(self) -> str:
        """Changes with anything that a reviewer of this run would have to see again."""
        facts = [
            repr((node.digest, node.version.highlights, node.role, node.role_mode, node.excluded))
            + "".join(each.text for each in node.attachments if each.on)
            for node in self.turns
        ]
        return f"{digest(*facts):014x}"

    @cached_property
    def parts(self) -> list[Part]:
        """Returns the run's messages as they are sent in a later turn's request."""
        follower = edits.add_turn(self.canvas, "", self.ids)
        request = compile_request(self.canvas.apply(follower), follower.subject, self.canvas.stale)
        return request.parts_of(self.turns)

    @property
    def carried(self) -> list[str]:
        """What becomes of the things in a run that are not its text."""
        notes = []
        if attachments := [each.name for node in self.turns for each in node.attachments if each.on]:
            notes.append(f"Attachments move to the distill node whole: {', '.join(attachments)}.")
        roles = [node for node in self.turns if node.role or node.role_mode == "reset"]
        for node in roles:
            lasts = node is roles[-1] and node.role_mode != "reset"
            fate = "moves to the distill node" if lasts else "ends inside the run, and is not carried over"
            notes += [f"The role at {edits.quoted(node)} {fate}."] if node.role else []
        if self.highlights:
            notes.append(f"{count(len(self.highlights), 'highlight')} carried word for word.")
        if stale := len(self.canvas.stale.intersection(self.ids)):
            notes.append(f"{count(stale, 'stale answer')} in it; the distill node starts fresh all the same.")
        return notes


def scan(canvas: Canvas) -> list[Run]:
    """Every run, oldest first."""
    frontier, left_out, outgoing = _frontier(canvas), _left_out(canvas), canvas.outgoing
    foldable = {
        id
        for id, node in canvas.nodes.items()
        if id not in frontier and not _obstacle(canvas, node, left_out)
    }
    # Outside the frontier, a node's only wire out is a path that is on.
    following = {id: outgoing[id][0].target for id in foldable}
    runs = []
    for id in sorted(foldable.difference(following.values()), key=lambda id: canvas.nodes[id].order):
        ids = []
        while id in foldable:
            ids.append(id)
            id = following[id]
        if len(ids) >= SHORTEST:
            runs.append(Run(canvas, ids))
    return runs


def why_none(canvas: Canvas) -> str:
    frontier, left_out = _frontier(canvas), _left_out(canvas)
    turns = [node for node in canvas.nodes.values() if node.kind == "turn"]
    if not turns:
        return "There is nothing to condense: this canvas has no turns."
    at_end = f"among the last {FRONTIER} of a branch"
    reasons = Counter(at_end if node.id in frontier else _obstacle(canvas, node, left_out) for node in turns)
    free = reasons.pop("", 0)
    listed = [f"{number:,} {reason}" for reason, number in reasons.most_common()]
    listed += [f"{free:,} free, but not {SHORTEST} in a row"] if free else []
    return (
        f"There is nothing to condense: a run is {SHORTEST} or more plain turns in a row. "
        f"Of {count(len(turns), 'turn')}: {'; '.join(listed)}."
    )


def _left_out(canvas: Canvas) -> set[str]:
    return {id for node in canvas.nodes.values() for id in node.without}


def _obstacle(canvas: Canvas, node: Node, left_out: set[str]) -> str:
    version = node.versions[node.active]
    if node.kind != "turn":
        return "no turn"
    if node.archived:
        return "archived"
    if not version.answer or version.status == "running":
        return "unanswered"
    if node.pinned:
        return "pinned"
    if node.without or node.id in left_out:
        return "left out later, or leaving something out"
    if version.mark in LANDMARKS:
        return "marked as a decision, ruled out, a pivot or wrong"
    # References and off wires count, since each must find its end again in the copy.
    if len(canvas.incoming[node.id]) > 1 or len(canvas.outgoing[node.id]) > 1:
        return "at a fork or a merge"
    return ""


def _frontier(canvas: Canvas) -> set[str]:
    nodes, parents = canvas.nodes, canvas.parents
    leaves = nodes.keys() - {id for above in parents.values() for id in above}
    frontier: set[str] = set()
    level = leaves
    for _ in range(FRONTIER):
        # A material is no turn, and does not count towards the three.
        queue = [id for id in level if nodes[id].kind != "turn"]
        for id in queue:
            new = [parent for parent in parents[id] if parent not in level]
            level.update(new)
            queue += [parent for parent in new if nodes[parent].kind != "turn"]
        frontier |= level
        level = {parent for id in level if nodes[id].kind == "turn" for parent in parents[id]}
    return frontier
