"""Testing a condensation: one question, asked of both trees."""

import asyncio
from collections.abc import Awaitable, Callable

from ..answers.asker import Asker
from ..answers.generation import Generation, Outcome
from ..graph.canvas import Canvas
from ..graph.model import new_id
from ..materials.drafts import Draft, drop_unsent
from .twins import pair


class Side:
    def __init__(self, name: str, draft: Draft, canvas: Canvas) -> None:
        self.name = name
        self.draft = draft
        self.tokens = draft.preview(canvas).tokens
        self.generation: Generation | None = None
        self.outcome: Outcome | None = None

    @property
    def text(self) -> str:
        return self.generation.text if self.generation else ""

    @property
    def answered(self) -> bool:
        return bool(self.outcome and self.outcome.answered)


class Comparison:
    """Both questions become turns, with receipts, in one undo step."""

    def __init__(self, asker: Asker, id: str, question: str) -> None:
        self._asker = asker
        self._canvas = canvas = asker.workspace.canvas
        original, condensed = pair(canvas, id)
        self.original = Side("Original", Draft(question, (original,)), canvas)
        self.condensed = Side("Condensed", Draft(question, (condensed,)), canvas)
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        for side in (self.original, self.condensed):
            if side.generation:
                side.generation.stop()

    async def run(self, answer: Callable[[Generation], Awaitable[Outcome]] = Generation.run) -> None:
        """The condensed tree goes first, since the original may no longer fit the window."""
        batch = new_id()
        for side in (self.condensed, self.original):
            side.generation = await asyncio.to_thread(self._asker.ask, side.draft, None, batch)
            if self._stopped:
                side.generation.stop()
            side.outcome = await answer(side.generation)
            if not self.condensed.answered:
                return
        await asyncio.to_thread(drop_unsent, self._asker.workspace, self.original.draft.question)
