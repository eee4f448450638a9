"""Answering stale turns again, in dependency order."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from ..base.errors import Problem
from ..base.text import count
from ..graph.canvas import Canvas
from ..graph.context import compile_request
from ..graph.dependencies import dependency_graph, in_order
from ..graph.model import Node, new_id
from ..graph.staleness import with_followers
from ..store.workspace import Workspace
from .asker import Asker
from .generation import Generation, Outcome


class Plan(NamedTuple):
    prices: dict[str, int]  # each turn's input tokens, in the order that they will run
    output_tokens: int  # if the new answers are as long as the old
    waiting: int = 0  # stale distill nodes and the turns behind them, which are left out

    @property
    def input_tokens(self) -> int:
        return sum(self.prices.values())

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def holds(self, workspace: Workspace) -> bool:
        """Whether the turns and their prices are still these, after the time that approving took."""
        workspace.refresh()
        return plan_replay(workspace.canvas).prices == self.prices

    @property
    def left_out(self) -> str:
        if not self.waiting:
            return ""
        return f"{count(self.waiting, 'turn')} left out, behind a stale distillate. Redo it, or keep it."


def plan_replay(canvas: Canvas) -> Plan:
    stale = {id for id in canvas.stale if not canvas.nodes[id].archived}
    # A distillate needs the user's approval, and until then what is built on it would stay stale.
    waiting = with_followers(canvas, stale & canvas.distilled) & stale
    due = [id for id in in_order(canvas, dependency_graph(canvas)) if id in stale and id not in waiting]
    return plan_for(canvas, [id for id in due if canvas.nodes[id].question.strip()])._replace(
        waiting=len(waiting)
    )


def plan_for(canvas: Canvas, ids: list[str]) -> Plan:
    prices: dict[str, int] = {}
    for id in ids:
        prices[id] = _price(canvas, canvas.nodes[id], prices)
    return Plan(prices, sum(canvas.nodes[id].answer_tokens for id in prices))


def _price(canvas: Canvas, node: Node, known: dict[str, int]) -> int:
    """By the time a turn runs, those before it are fresh, so no stale notice is counted."""
    parents = canvas.parents[node.id]
    # Compiling each turn of a long chain would be quadratic; a plain follow-up only adds two messages.
    if len(canvas.incoming[node.id]) == len(parents) == 1 and parents[0] in known:
        parent = canvas.nodes[parents[0]]
        special = (
            node.role or node.passage or node.attachments or node.excluded or node.included or parent.included
        )
        own = node.recall or parent.recall or node.role_from or parent.role_from
        if not (special or own) and node.role_mode == parent.role_mode == "inherit":
            return known[parent.id] + parent.answer_tokens + node.question_tokens
    return compile_request(canvas, node.id, stale=()).tokens


class Replay:
    """Runs the turns of a plan and no others, as one undo step. What a stop leaves out stays stale."""

    def __init__(self, asker: Asker, plan: Plan) -> None:
        self.plan = plan
        self.replayed: list[str] = []
        self._asker = asker
        self._current: Generation | None = None
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        if self._current:
            self._current.stop()

    async def run(self, answer: Callable[[Generation], Awaitable[Outcome]] = Generation.run) -> Outcome:
        """`answer` runs one generation, and may show it meanwhile."""
        batch = new_id()
        for id in self.plan.prices:
            if not (outcome := await self.replay(id, batch, answer)).answered:
                return outcome
        return Outcome("done")

    async def replay(
        self, id: str, batch: str, answer: Callable[[Generation], Awaitable[Outcome]]
    ) -> Outcome:
        node = self._asker.workspace.canvas.nodes.get(id)
        if self._stopped:
            return Outcome("stopped", "Stopped before the end.")
        if node is None or node.archived:
            return Outcome("done")
        try:
            self._current = await self._begin(id, batch)
        except Problem as problem:
            return Outcome("failed", str(problem))
        if self._stopped:
            self._current.stop()
        outcome = await answer(self._current)
        self.replayed += [id] * outcome.answered
        return outcome

    async def _begin(self, id: str, batch: str) -> Generation:
        beginning = asyncio.get_running_loop().run_in_executor(None, self._asker.replay, id, batch)
        try:
            return await asyncio.shield(beginning)
        except asyncio.CancelledError:
            # The thread cannot be called back, and the turn that it saves would stay running for ever.
            with suppress(Problem):
                generation = await beginning
                generation.stop()
                await generation.run()
            raise
