"""This module finds runs, the stretches of turns that may be folded.

The graph alone decides, and no model is asked.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from msgspec.structs import replace

from ..base.text import count
from ..brief.brief import body
from ..brief.lines import Line, lines_of
from ..brief.paths import sourced
from ..graph import branches, edits
from ..graph.canvas import Canvas
from ..graph.context import NOTICE_TOKENS, Part, compile_request
from ..graph.model import Attachment, Node, Step, Version
from ..graph.node_text import digest, measured, sent_passage
from ..graph.steps import is_on
from ..text.tokens import estimate_message

SHORTEST = 3
LONG_STEPS = 30  # a turn of so many is a run by itself
FRONTIER = 3  # turns at the end of each branch, or texts at the end of a long turn: the user works there
LANDMARKS = ("decision", "ruleout", "pivot", "wrong")
SHARE = 0.2  # of its run, that a brief aims at
_LEAST_ROOM = 300
_HEADING = "###"


def distill_question(turns: int) -> str:
    return f"[{count(turns, 'earlier turn')}, condensed]"


def is_long(node: Node) -> bool:
    """Format 1 mirrored a turn's calls as attachments."""
    steps = node.versions[node.active].steps
    return len(steps) >= LONG_STEPS or sum(each.kind == "call" for each in node.attachments) >= LONG_STEPS


class Run:
    """Some turns of one canvas, in order, with the output of any commands between them."""

    def __init__(self, canvas: Canvas, ids: Iterable[str]) -> None:
        self.canvas = canvas
        self.ids = tuple(ids)
        self.turns = [canvas.nodes[id] for id in self.ids]

    @property
    def title(self) -> str:
        return next((node for node in self.turns if node.answer.strip()), self.turns[0]).title

    @property
    def highlights(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for node in self.turns for text in node.version.highlights))

    @cached_property
    def _excluded(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(id for node in self.turns for id in node.excluded))

    @cached_property
    def tokens(self) -> int:
        """Returns what a later turn is charged for the run."""
        stale = self.canvas.stale.intersection(self.ids) if self.canvas.stale_notice else ()
        files = (each for node in self.turns for each in node.attachments)
        return (
            sum(node.tokens + estimate_message(sent_passage(node)) for node in self.turns)
            - sum(each.tokens for each in files if each.on and each.id in self._excluded)
            + NOTICE_TOKENS * len(stale)
        )

    @cached_property
    def attachments(self) -> tuple[Attachment, ...]:
        """The user's files move to the distill node whole. What calls and commands gave is condensed."""
        files = (each for node in self.turns if not node.in_place for each in node.attachments)
        return tuple(each for each in files if each.kind in ("", "summary") and each.id not in self._excluded)

    @cached_property
    def ending(self) -> list[Step]:
        """Returns the last texts of a long turn in which the user is still working."""
        last = self.turns[-1]
        if not is_long(last) or len(branches.onward(self.canvas, last.id)) >= FRONTIER:
            return []
        return [each for each in last.version.steps if each.kind == "text" and is_on(last, each)][-FRONTIER:]

    @cached_property
    def lines(self) -> list[Line]:
        ended = {(self.ids[-1], each.id) for each in self.ending}
        lines = lines_of(sourced(self.canvas, self.turns), SHARE, _LEAST_ROOM)
        return [line for line in lines if (line.place.node, line.step) not in ended]

    @cached_property
    def brief(self) -> str:
        return body(self.lines, _HEADING) or "Nothing was said or changed."

    def with_account(self, account: str) -> str:
        """A model's account joins what was observed, so that no model can lose the user's words."""
        observed = body((line for line in self.lines if line.kind != "claimed"), _HEADING)
        return f"{observed}\n\n{_HEADING} ≈ A model's account\n{account}".lstrip()

    def as_sent(self, text: str) -> str:
        """Highlights and the frontier are added here, so that neither a model nor an edit can drop them."""
        parts = [text]
        if lacking := [each for each in self.highlights if each not in text]:
            parts += ["Highlighted:", *lacking]
        if ending := [each.text for each in self.ending if each.text not in text]:
            parts += [f"{_HEADING} The agent's last words", *ending]
        return "\n\n".join(parts)

    def as_node(self, id: str, version: Version) -> Node:
        """Returns the distill node that holds a version."""
        turns = self.turns
        tagged = any(turn.highlight_mode == "tag" and turn.version.highlights for turn in turns)
        node = Node(
            id,
            (version,),
            branch=next((turn.branch for turn in turns if turn.branch), ""),
            highlight_mode="tag" if tagged else "off",
            attachments=self.attachments,
            excluded=self._excluded,
            condensed_from=self.ids,
        )
        # Later turns get the role that they got from the run.
        if last := next((turn for turn in reversed(turns) if turn.role or turn.role_mode == "reset"), None):
            return (
                replace(node, role_mode="reset")
                if last.role_mode == "reset"
                else replace(node, role=last.role)
            )
        return node

    def as_version(self, text: str) -> Version:
        question = distill_question(len(self.ids))
        return Version(question, self.as_sent(text), takeaway=self.title, highlights=self.highlights)

    def saving(self, text: str) -> int:
        """What a distillate saves. Negative if it is longer than the run."""
        return self.tokens - measured(self.as_node("", self.as_version(text))).tokens

    @cached_property
    def expected_saving(self) -> int:
        return self.saving(self.brief)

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
        follower = edits.add_turn(self.canvas, "", self.ids[-1:])
        request = compile_request(self.canvas.apply(follower), follower.subject, self.canvas.stale)
        inside = set(self.ids)
        parts = request.parts_of(
            [node for node in request.turns if node.id in inside or node.id == request.target]
        )
        return [part for part in parts if part.node in inside]

    @property
    def carried(self) -> list[str]:
        """What becomes of the things in a run that are not its text."""
        notes = []
        if attachments := [each.name for each in self.attachments if each.on]:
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
    obstacles = _obstacles(canvas)
    foldable = {id for id, obstacle in obstacles.items() if not obstacle}
    following = {
        id: wire.target
        for id in foldable
        for wire in canvas.outgoing[id]
        if wire.on and wire.kind == "path" and wire.target in foldable
    }
    runs = []
    for id in sorted(foldable.difference(following.values()), key=lambda id: canvas.nodes[id].order):
        ids = [id]
        while id in following:
            ids.append(id := following[id])
        if len(ids) >= SHORTEST or any(is_long(canvas.nodes[id]) for id in ids):
            runs.append(Run(canvas, ids))
    return runs


def why_none(canvas: Canvas) -> str:
    obstacles = _obstacles(canvas)
    turns = [id for id, node in canvas.nodes.items() if node.kind == "turn"]
    if not turns:
        return "There is nothing to condense: this canvas has no turns."
    reasons = Counter(obstacles[id] for id in turns)
    free = reasons.pop("", 0)
    listed = [f"{number:,} {reason}" for reason, number in reasons.most_common()]
    listed += [f"{free:,} free, but not {SHORTEST} in a row"] if free else []
    return (
        f"There is nothing to condense: a run is {SHORTEST} or more plain turns in a row, or a turn of "
        f"{LONG_STEPS} steps. Of {count(len(turns), 'turn')}: {'; '.join(listed)}."
    )


def _obstacles(canvas: Canvas) -> dict[str, str]:
    """Says for each node why it cannot be folded, or nothing if it can."""
    nodes = canvas.nodes
    left_out = {id for node in nodes.values() for id in node.without}
    stubs = {id for id, node in nodes.items() if not canvas.outgoing[id] and _is_stub(canvas, node)}
    frontier = _frontier(canvas, stubs)

    def obstacle(node: Node) -> str:
        version = node.versions[node.active]
        if node.id in frontier or node.id in stubs:
            return f"among the last {FRONTIER} of a branch"
        if not branches.is_spoken(node):
            return "no turn"
        if node.archived:
            return "archived"
        if version.status == "running":
            return "still being answered"
        if node.pinned:
            return "pinned"
        if node.without or node.id in left_out:
            return "left out later, or leaving something out"
        if version.mark in LANDMARKS:
            return "marked as a decision, ruled out, a pivot or wrong"
        # References and off wires count, since each must find its end again in the copy.
        ways_out = [wire for wire in canvas.outgoing[node.id] if wire.target not in stubs]
        return "at a fork or a merge" if len(canvas.incoming[node.id]) > 1 or ways_out[1:] else ""

    return {id: obstacle(node) for id, node in nodes.items()}


def _is_stub(canvas: Canvas, node: Node) -> bool:
    """It is a question that an agent never answered and went on without, so it makes no branch."""
    parents = canvas.parents[node.id]
    return bool(
        node.source
        and not node.answer_tokens
        and parents
        and branches.after(canvas, parents[0])[-1] != node.id
    )


def _frontier(canvas: Canvas, stubs: set[str]) -> set[str]:
    """A long turn is not in it, but keeps its own last steps. Nothing behind that is in it either."""
    nodes, parents = canvas.nodes, canvas.parents
    level = nodes.keys() - {id for above in parents.values() for id in above} - stubs
    frontier: set[str] = set()
    for _ in range(FRONTIER):
        # A material is no turn, and does not count towards the three.
        queue = [id for id in level if nodes[id].kind != "turn"]
        for id in queue:
            new = [parent for parent in parents[id] if parent not in level]
            level.update(new)
            queue += [parent for parent in new if nodes[parent].kind != "turn"]
        level = {id for id in level if not is_long(nodes[id])}
        frontier |= level
        level = {parent for id in level if nodes[id].kind == "turn" for parent in parents[id]}
    return frontier
