"""The distiller writes a distillate for each run, with a model or without one.

It never changes the canvas.
"""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import excerpt
from ..graph.blobs import digest_of
from ..graph.model import now
from ..graph.walk import walk
from ..jobs.consultant import Consultant
from ..jobs.job import Job, Plan, Stopped
from ..models.call import Call
from ..models.connections import Connections
from ..models.endpoint import Model
from ..models.failures import Overflow
from ..models.messages import Messages, size
from ..store import receipts
from ..store.workspace import Workspace
from ..text.terms import telling_words
from ..text.values import Holder, values_in
from . import prompts
from .losses import texts_of
from .review import Distillate, Review
from .runs import Run


def distilled_before(review: Review, run: Run) -> list[str]:
    """The distillates of the runs behind this one. Another branch's are no part of its context."""
    behind = {id: place for place, id in enumerate(walk(run.canvas, run.ids[0])[:-1])}
    earlier = sorted(
        (other for other in review.runs if other.ids[-1] in behind), key=lambda other: behind[other.ids[-1]]
    )
    current = [review.distillate(other) for other in earlier if review.stage(other) in ("ready", "approved")]
    return [distillate.text for distillate in current if distillate]


class Distiller(Job[list[Distillate]]):
    """It distils runs in order. With no model, a distillate is its run's brief.

    With a review, each is offered there as it is finished, so that a failure or a stop loses none.
    """

    doing = "distilling"

    def __init__(
        self,
        workspace: Workspace,
        connections: Connections,
        model: Model | None,
        runs: Sequence[Run],
        review: Review | None = None,
        note: str = "",
        previous: str = "",
    ) -> None:
        super().__init__()
        self.workspace, self.model, self.runs, self.total = workspace, model, runs, len(runs)
        self._review, self._note, self._previous = review, note, previous
        self._consultant = (
            Consultant(workspace.store, connections, model, "condense", workspace.id) if model else None
        )
        self._calls: list[Call] = []
        self.plan = Plan(summary="This calls no model.")
        if self._consultant and runs:
            sizes = [prompts.size_for(run) for run in runs]
            # A run that does not fit is distilled in parts.
            outlay = self._consultant.known_gauge().outlay(sizes)._replace(too_long=0)
            self.plan = Plan(
                (outlay,), f"This sends ≈{outlay.sent:,} tokens to {self._consultant.model.spec}."
            )

    @property
    def current(self) -> Run | None:
        return self.runs[self.done] if self.done < self.total else None

    @property
    def text(self) -> str:
        """Of the run that is being distilled, so far."""
        return "\n".join(call.text.strip() for call in self._calls)

    async def run(self) -> list[Distillate]:
        review, written = self._review, list[Distillate]()
        for run in self.runs:
            self._calls = []
            self.on_progress()
            earlier = review and review.distillate(run)
            before = await asyncio.to_thread(distilled_before, review, run) if review and self.model else []
            try:
                distilling = self._distil(
                    run, before, self._note, earlier.text if earlier else self._previous
                )
                written.append(await self.step(distilling))
            except Problem as problem:
                if review and not isinstance(problem, Stopped):
                    await asyncio.to_thread(review.fail, run, str(problem))
                raise
            if review:
                await asyncio.to_thread(review.offer, run, written[-1])
            self.done += 1
        return written

    async def _distil(self, run: Run, before: Sequence[str], note: str, previous: str) -> Distillate:
        if (consultant := self._consultant) is None:
            return Distillate(await asyncio.to_thread(lambda: run.brief), "extract", run.basis)
        consultant.node, gauge = run.ids[0], await consultant.gauge()
        plan = partial(prompts.requests, run, earlier=before, note=note, previous=previous)
        requests = await asyncio.to_thread(plan, gauge)
        try:
            return await self._ask(consultant, run, requests)
        except Overflow as refusal:
            # The window was unknown, or the estimate was low: once more, in smaller parts.
            tried = gauge.price(max(map(size, requests)))
            smaller = gauge._replace(window=min(refusal.window or tried, tried))
            return await self._ask(consultant, run, await asyncio.to_thread(plan, smaller))

    async def _ask(self, consultant: Consultant, run: Run, requests: list[Messages]) -> Distillate:
        model, gauge = consultant.model, await consultant.gauge()
        self._calls = []
        digests: list[str] = []
        notices = []

        def show_call() -> None:
            if consultant.call and consultant.call not in self._calls:
                self._calls.append(consultant.call)

        for messages in requests:
            time, tokens = now(), size(messages)
            await consultant.ask(messages, on_delta=show_call, partly=True)
            show_call()
            if not (call := self._calls[-1]).text.strip():
                raise Problem(f"The model gave an empty distillate ({call.finish_reason}). Try again.")
            if call.capped:
                notices.append("The distillate hit the output cap, so it is cut short.")
            notices.append(consultant.warning)
            receipt = receipts.of_call(
                call, digest_of(repr(messages)), list(run.ids), [], time, tokens, gauge.window
            )
            last = len(self._calls) == len(requests)
            digests.append(
                await asyncio.to_thread(self._keep, replace(receipt, earlier=digests[:] if last else []))
            )
        notice = " ".join(dict.fromkeys(filter(None, notices)))
        if not await asyncio.to_thread(is_about, run, self.text):
            reply = excerpt(self.text, 60)
            said = f"The model's reply holds nothing of this run (“{reply}”), so this is its brief."
            return Distillate(run.brief, "extract", run.basis, notice=said)
        return Distillate(run.with_account(self.text), "model", run.basis, model.name, digests[-1], notice)

    def _keep(self, receipt: receipts.Receipt) -> str:
        digest, blobs = receipts.pack(receipt, self.workspace.blob)
        self.workspace.keep(blobs)
        return digest


_REFUSAL = re.compile(
    r"(?i)\W*(?:(?:i['’]m |i am )?sorry\b|i (?:can['’]?t|cannot|won['’]t|am unable|apologi[sz]e))"
)
_COMMONEST = 60  # of a run's telling words, of which a record of it holds some


def is_about(run: Run, reply: str) -> bool:
    """Whether a reply holds anything of its run: an exact value, or two of the words that it uses most."""
    if _REFUSAL.match(reply):
        return False
    texts = texts_of(run)
    source = Holder(texts)
    if any(value in source for value in values_in(reply)):
        return True
    commonest = Counter(word for text in texts for word in telling_words(text)).most_common(_COMMONEST)
    return len(set(telling_words(reply)).intersection(dict(commonest))) >= 2
