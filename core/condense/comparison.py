"""Testing a condensation: one question, asked of both trees."""

import asyncio
from functools import partial

from ..answers.answer import Answering
from ..answers.asker import Asker
from ..answers.generation import Generation, Outcome
from ..graph.model import new_id
from ..jobs.job import Plan
from ..materials.drafts import Draft, drop_unsent
from .twins import pair


class Side:
    def __init__(self, name: str, draft: Draft, asker: Asker) -> None:
        self.name = name
        self.draft = draft
        request = draft.preview(asker.workspace.canvas)
        outlay = asker.gauge_for(request.canvas.nodes[request.target]).outlay([request.tokens])
        # That the original no longer fits is the very reason to condense.
        self.outlay, self.tokens = outlay._replace(too_long=0), outlay.sent
        self.generation: Generation | None = None
        self.outcome: Outcome | None = None

    @property
    def text(self) -> str:
        return self.generation.text if self.generation else ""

    @property
    def answered(self) -> bool:
        return bool(self.outcome and self.outcome.answered)


class Comparison(Answering):
    """Both questions become turns, with receipts, in one undo step."""

    def __init__(self, asker: Asker, id: str, question: str) -> None:
        super().__init__()
        self._asker = asker
        original, condensed = pair(asker.workspace.canvas, id)
        self.original = Side("Original", Draft(question, (original,)), asker)
        self.condensed = Side("Condensed", Draft(question, (condensed,)), asker)
        self.plan = Plan((self.condensed.outlay, self.original.outlay))

    async def run(self) -> Outcome:
        """The condensed tree goes first, since the original may no longer fit the window."""
        batch = new_id()
        for side in (self.condensed, self.original):
            side.generation = await self._begin(partial(self._asker.ask, side.draft, None, batch))
            side.outcome = outcome = await self._finish(side.generation)
            if not self.condensed.answered:
                return outcome
        await asyncio.to_thread(drop_unsent, self._asker.workspace, self.original.draft.question)
        return outcome
