"""These jobs answer turns. Each turn is priced for the model that will answer it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..base.errors import Problem
from ..graph.canvas import Canvas
from ..graph.context import compile_request
from ..graph.edits import set_tools
from ..graph.toolset import Toolset
from ..jobs.job import Job, Plan
from ..materials.drafts import Draft
from .asker import Asker
from .calls import Consent, refuse
from .generation import Generation, Outcome


class Answering(Job[Outcome]):
    """It streams generations, by default one at a time."""

    doing = "answering"

    def __init__(self) -> None:
        super().__init__()
        self.streaming: Generation | None = None
        self.on_delta: Callable[[], None] = lambda: None
        self.consent: Consent = refuse

    @property
    def streams(self) -> list[Generation]:
        return [self.streaming] if self.streaming else []

    def stop(self) -> None:
        super().stop()
        for generation in self.streams:
            generation.stop()

    async def _begin(self, save_turn: Callable[[], Generation]) -> Generation:
        beginning = asyncio.get_running_loop().run_in_executor(None, save_turn)
        try:
            self.streaming = await asyncio.shield(beginning)
        except asyncio.CancelledError:
            # The thread cannot be called back, and the turn that it saves would stay running for ever.
            with suppress(Problem):
                generation = await beginning
                generation.stop()
                await generation.run()
            raise
        return self.streaming

    async def _finish(self, generation: Generation) -> Outcome:
        if self.stopped:
            generation.stop()
        generation.consent = self.consent
        try:
            self.on_progress()
            return await generation.run(self.on_delta)
        finally:
            self.streaming = None


class Answer(Answering):
    """It answers one turn, which `begin` saves before anything is sent."""

    def __init__(self, plan: Plan, save_turn: Callable[[], Generation]) -> None:
        super().__init__()
        self.plan, self._save_turn = plan, save_turn
        self._generation: Generation | None = None

    @classmethod
    def to_question(cls, asker: Asker, draft: Draft, previewed: Canvas | None = None) -> "Answer":
        request = draft.preview(previewed or asker.workspace.canvas)
        outlay = asker.gauge_for(request.canvas.nodes[request.target]).outlay([request.tokens])
        return cls(Plan((outlay,)), partial(asker.ask, draft, previewed))

    @classmethod
    def again(
        cls, asker: Asker, id: str, model: str = "", sibling: bool = False, tools: Toolset | None = None
    ) -> "Answer":
        canvas = asker.workspace.canvas
        if tools is not None:
            canvas = canvas.apply(set_tools(canvas, id, tools))
        outlay = asker.gauge_for(canvas.node(id), model).outlay([compile_request(canvas, id).tokens])
        return cls(Plan((outlay,)), partial(asker.regenerate, id, model, sibling, tools))

    async def begin(self) -> Generation:
        self._generation = self._generation or await self._begin(self._save_turn)
        return self._generation

    async def run(self) -> Outcome:
        return await self._finish(await self.begin())
