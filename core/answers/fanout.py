"""A fan-out asks one question of several roles or models at once, as siblings that cannot see each other."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import count
from ..graph import edits
from ..graph.canvas import Canvas, Change
from ..graph.model import Node, new_id
from ..jobs.job import Plan
from ..materials.drafts import Draft, drop_unsent
from .answer import Answering
from .asker import Asker
from .generation import Generation, Outcome
from .roles import Role

MOST_BRANCHES = 12


class Voice(NamedTuple):
    """Who answers one branch."""

    role: Role | None
    model: str  # empty for whichever is connected

    @property
    def name(self) -> str:
        return " · ".join(filter(None, (self.role and self.role.name, self.model)))

    def asking(self, question: str) -> str:
        """The role follows the question, and is no system prompt.

        So the thread keeps its system prompt and its cached beginning, and a merge can tell who said what.
        """
        return f"{question.rstrip()}\n\n{self.role.prompt}" if self.role else question


def voices(roles: Sequence[Role], models: Sequence[str]) -> list[Voice]:
    """Each role is asked of each model."""
    if (branches := max(1, len(roles)) * max(1, len(models))) > MOST_BRANCHES:
        raise Problem(f"That makes {branches:,} branches, and the limit is {MOST_BRANCHES}. Choose fewer.")
    speakers: Sequence[Role | None] = roles or [None]
    return [Voice(role, model) for role in speakers for model in models or [""]]


class Fanout(Answering):
    """It ends as done if every branch does, and `outcomes` tells them apart."""

    def __init__(self, asker: Asker, draft: Draft, chosen: Sequence[Voice], shown: Canvas) -> None:
        super().__init__()
        self._asker, self._question = asker, edits.require_text(draft.question, "question")
        self.voices, self.total = chosen, len(chosen)
        self._drafts = [
            replace(draft, question=each.asking(draft.question), model=each.model) for each in chosen
        ]
        self.requests = [each.preview(shown) for each in self._drafts]
        self.gauges = [asker.gauge(asker.connections.resolve(each.model)) for each in chosen]
        outlays = tuple(
            gauge.outlay([request.tokens]) for gauge, request in zip(self.gauges, self.requests, strict=True)
        )
        sent = sum(each.sent for each in outlays)
        self.plan = Plan(outlays, f"Asking {count(self.total, 'way')} at once sends ≈{sent:,} tokens.")
        self.generations: list[Generation] = []
        self.outcomes: dict[str, Outcome] = {}  # by turn

    @property
    def status(self) -> str:
        return f"{self.total - self.done} of {self.total} answering"

    @property
    def streams(self) -> list[Generation]:
        return [each for each in self.generations if each.node not in self.outcomes]

    def save_turns(self) -> list[str]:
        """Call it once, before `run`. It writes to the store, so an event loop calls it in a thread."""
        self.generations = self._asker.fan_out(self._as_turns)
        with suppress(Problem):  # The turns are saved, and only their generations can close them.
            drop_unsent(self._asker.workspace, self._question)
        return [each.node for each in self.generations]

    def _as_turns(self, canvas: Canvas) -> Change:
        whole, fan = Change(f"ask {count(self.total, 'way')} at once"), new_id()
        for voice, draft, shown in zip(self.voices, self._drafts, self.requests, strict=True):
            if draft.preview(canvas).hash != shown.hash:
                raise Problem("Not sent: the context changed just now. Look at it, then send again.")
            change = draft.as_turn(canvas)
            canvas = canvas.apply(change)
            whole.subject = whole.subject or change.subject
            name, prompt = voice.role or ("", "")
            whole.put(replace(canvas.nodes[change.subject], fan=fan, branch=name, supplied=prompt))
            whole.wires |= change.wires
            whole.blobs |= change.blobs
        return whole

    async def run(self) -> Outcome:
        # A fault in one branch is raised only once the others have ended.
        for ended in await asyncio.gather(*map(self._branch, self.generations), return_exceptions=True):
            if ended:
                raise ended
        return next((each for each in self.outcomes.values() if not each.answered), Outcome("done"))

    async def _branch(self, generation: Generation) -> None:
        self.outcomes[generation.node] = await self._finish(generation)
        self.advance(len(self.outcomes), self.total)


def siblings(canvas: Canvas, id: str) -> list[Node]:
    """Returns the turns that were asked together with one, itself included."""
    fan = canvas.node(id).fan
    return sorted(
        (node for node in canvas.nodes.values() if fan and node.fan == fan), key=lambda node: node.order
    )


def keep_one(canvas: Canvas, id: str) -> Change:
    """Archive the other turns of a fan-out, except those that something is built on."""
    kept = edits.settled(canvas.node(id))
    if not kept.answer:
        raise Problem(f"{edits.quoted(kept)} has no answer to keep. Ask it again, or keep another.")
    others = [node for node in siblings(canvas, id) if node.id != id and not canvas.outgoing[node.id]]
    change = Change(f"keep one answer, and archive {count(len(others), 'other')}", id)
    return change.put(replace(kept, archived=False), *(replace(node, archived=True) for node in others))
