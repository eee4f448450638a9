"""The distiller writes a distillate for each run, with a model or without one.

It never changes the canvas.
"""

import asyncio
import re
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.text import sentence_spans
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
from ..text.tokens import estimate
from ..text.values import values_in
from . import prompts
from .losses import later_text, texts_of
from .review import Distillate, Review
from .runs import Run


def brief_for(review: Review, run: Run) -> list[str]:
    """The distillates of the runs behind this one. Another branch's are no part of its context."""
    behind = {id: place for place, id in enumerate(walk(run.canvas, run.ids[0])[:-1])}
    earlier = sorted(
        (other for other in review.runs if other.ids[-1] in behind), key=lambda other: behind[other.ids[-1]]
    )
    current = [review.distillate(other) for other in earlier if review.stage(other) in ("ready", "approved")]
    return [distillate.text for distillate in current if distillate]


class Distiller(Job[list[Distillate]]):
    """It distils runs in order. With no model, its distillates are extracts.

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
            instructions = size([("system", prompts.INSTRUCTIONS)])
            sizes = [instructions + sum(node.tokens for node in run.turns) for run in runs]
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
            brief = await asyncio.to_thread(brief_for, review, run) if review and self.model else []
            try:
                distilling = self._distil(run, brief, self._note, earlier.text if earlier else self._previous)
                written.append(await self.step(distilling))
            except Problem as problem:
                if review and not isinstance(problem, Stopped):
                    await asyncio.to_thread(review.fail, run, str(problem))
                raise
            if review:
                await asyncio.to_thread(review.offer, run, written[-1])
            self.done += 1
        return written

    async def _distil(self, run: Run, brief: Sequence[str], note: str, previous: str) -> Distillate:
        if (consultant := self._consultant) is None:
            return Distillate(await asyncio.to_thread(extract, run), "extract", run.basis)
        consultant.node, gauge = run.ids[0], await consultant.gauge()
        plan = partial(prompts.requests, run, earlier=brief, note=note, previous=previous)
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
        return Distillate(self.text, "model", run.basis, model.name, digests[-1], notice)

    def _keep(self, receipt: receipts.Receipt) -> str:
        digest, blobs = receipts.pack(receipt, self.workspace.blob)
        self.workspace.keep(blobs)
        return digest


LABEL = "An extract, word for word:"
SHARE = 0.3

_OUTCOME = re.compile(
    r"(?i)\b(?:decided?|agreed?|chose|settled?|rul(?:e|ed) out|reject|fail|instead|must|never|always"
    r"|because|caused?|fix|wrong|correct|actually|does(?:n't| not) work|turns out|conclu)"
    r"|决定|排除|失败|必须|因为|结论"
)


def extract(run: Run) -> str:
    sentences = [
        (who, sentence, not index)
        for who, text in texts_of(run)
        for index, (start, end) in enumerate(sentence_spans(text))
        if any(map(str.isalnum, sentence := text[start:end])) and not sentence.startswith(("```", "~~~"))
    ]
    later = later_text(run)
    weights = [{each.text: 4 if each in later else 1 for each in values_in(text)} for _, text, _ in sentences]
    sizes = [estimate(text) + 3 for _, text, _ in sentences]

    def worth(index: int) -> float:
        who, text, opens = sentences[index]
        score: float = sum(weights[index].values())
        if _OUTCOME.search(text):
            score += 2
        if opens and who == "A":
            score += 0.5
        # A later sentence wins a tie, since it may correct an earlier one.
        return float((score + 0.1 * index / len(sentences)) / sizes[index] ** 0.5)

    room = SHARE * run.tokens
    chosen: dict[str, int] = {}
    covered: set[str] = set()
    for index in sorted(range(len(sentences)), key=worth, reverse=True):
        text, values = sentences[index][1], weights[index].keys()
        repeats = text in chosen or (values and values <= covered and not _OUTCOME.search(text))
        if not repeats and (sizes[index] <= room or not chosen):
            chosen[text] = index
            covered |= values
            room -= sizes[index]
    lines = [f"- {sentences[index][0]}: {sentences[index][1]}" for index in sorted(chosen.values())]
    return "\n".join([LABEL, *lines])
