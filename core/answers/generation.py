"""A generation streams one answer, saves it as it comes, and closes it with a receipt for each round."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.sqlite_failures import Damaged, Unwritable
from ..base.text import storable
from ..graph.context import Request
from ..graph.model import Node, Status, Step, now
from ..graph.steps import priced
from ..jobs.gauge import Gauge, TooLong, compare_usage, discover_window, tool_specs
from ..materials.drafts import Draft, drop_unsent, keep_unsent
from ..models.connections import Connections
from ..models.endpoint import Model
from ..models.failures import ImageRefused, OverAllowance, Overflow, Unreachable
from ..models.messages import messages_of
from ..store import receipts
from ..store.settings import load_settings
from ..store.workspace import Held, Workspace
from ..usage.budget import is_waived, overrun, waive
from ..usage.spending import count_call
from .calls import Caller, Consent, Permission, Toolbox, refuse
from .rounds import MOST_ROUNDS, Rounds

if TYPE_CHECKING:
    from ..models.call import Call

CHECKPOINT_SECONDS = 2.0


class Start(NamedTuple):
    node: Node  # as it was before the pending version was added
    request: Request
    model: Model
    version: str
    operation: int
    draft: Draft | None  # what to hand back if the question cannot be delivered
    only_whole: bool  # a partial answer is kept, but the old one stays in use
    notice: str = ""  # on how the request differs from what the turn was first asked with
    purpose: str = ""  # the name of its job, where that is not a plain question or a regeneration

    @property
    def job(self) -> str:
        """Names the job under which its tokens are counted."""
        if self.purpose:
            return self.purpose
        if self.draft:
            return "compare" if self.only_whole else "ask"
        return "replay" if self.only_whole else "regenerate"


class Outcome(NamedTuple):
    status: Status
    notice: str = ""
    withdrawn: bool = False  # no model read it, and the canvas is as it was
    too_long: bool = False
    unsaved: Problem | None = None  # why the workspace holds the answer, and the store does not yet

    @property
    def answered(self) -> bool:
        return self.status in ("done", "capped")


class Generation:
    def __init__(
        self, workspace: Workspace, connections: Connections, start: Start, toolbox: Toolbox | None = None
    ) -> None:
        self.workspace = workspace
        self.start = start
        self.node = start.node.id
        self.call: Call | None = None  # of the newest round
        self.rounds = Rounds()
        self.consent: Consent = refuse
        self._toolbox = toolbox
        self._taken = False  # the rounds hold the newest call's reply already
        self._counted, self._counting = False, threading.Lock()
        self._estimate = start.request.tokens  # of the newest call
        self._earlier: list[str] = []  # the receipts of the rounds before it
        self._may_pass_budget = False
        self._saving = asyncio.Lock()
        self._connections = connections
        self._windows = connections.stated_windows
        self._gauge = Gauge.of(workspace.store, connections, start.model, workspace.id)
        self._time = now()
        self._stopped = False
        self._sending: asyncio.Task[None] | None = None

    @property
    def text(self) -> str:
        if self.rounds.done:
            return "\n\n".join(each.text for each in self.steps if each.kind == "text")
        return self._newest_text

    @property
    def _newest_text(self) -> str:
        return self.call.text if self.call and not self._taken else ""

    @property
    def reasoning(self) -> str:
        newest = self.call.reasoning if self.call and not self._taken else ""
        return "\n\n".join(filter(None, (*self.rounds.reasoning, newest)))

    @property
    def steps(self) -> tuple[Step, ...]:
        """An answer that made no call has none."""
        return self.rounds.with_text(self._newest_text) if self.rounds.done else ()

    @property
    def cited(self) -> tuple[tuple[str, str], ...]:
        """The tools' pages come first, since their places are the numbers that the model was given."""
        found, named = self.rounds.sources.titles, self.call.cited if self.call else {}
        pages = [*found.items(), *(page for page in named.items() if page[0] not in found)]
        return tuple((storable(url), storable(title)) for url, title in pages)

    @property
    def progress(self) -> object:
        """It changes whenever there is more to show or to save."""
        outcomes = [each.outcome for each in self.rounds.steps]
        return len(self.text), len(self.reasoning), outcomes, self.call and self.call.status

    def stop(self) -> None:
        # A second cancellation would cut short the closing of the tools.
        if self._sending and not self._stopped:
            self._sending.cancel()
        self._stopped = True

    async def run(self, on_delta: Callable[[], None] = lambda: None) -> Outcome:
        """Whatever happens, cancellation included, the text so far is saved and the version is closed."""
        sending = self._sending = asyncio.create_task(self._send(on_delta))
        if self._stopped:
            sending.cancel()
        try:
            saved = self.progress
            while not (await asyncio.wait([sending], timeout=CHECKPOINT_SECONDS))[0]:
                if saved != (saved := self.progress) and (self.text or self.reasoning or self.steps):
                    await self._save()
        finally:
            self.stop()
            while not sending.done():
                with suppress(asyncio.CancelledError):  # The first cancellation is already being raised.
                    await asyncio.wait([sending])
            error = asyncio.CancelledError() if sending.cancelled() else sending.exception()
            outcome = await asyncio.shield(asyncio.to_thread(self._close, error))
        if error and not isinstance(error, Problem | asyncio.CancelledError):
            raise error
        return outcome

    async def _send(self, on_delta: Callable[[], None]) -> None:
        model, request = self.start.model, self.start.request
        self._gauge = self._gauge._replace(window=self._windows.get(model))
        # Ask again before refusing: the server may have been restarted with a larger window.
        if model not in self._windows or not self._gauge.fits(request.tokens):
            window = self._windows[model] = await discover_window(self._connections, model)
            self._gauge = self._gauge._replace(window=window)
        self._gauge.check(request)
        if not (request.toolset.tools and self._toolbox):
            await self._ask(on_delta)
            return
        async with self._toolbox.opened(request.toolset.kits, self.rounds.sources) as tools:
            # A tool that has appeared since the preview was not described, so it cannot be called.
            described = {each.name for each in request.toolset.tools}
            offered = {each.spec.name: each for each in tools if each.spec.name in described}
            await self._loop(Caller(offered, self._toolbox, self.consent), on_delta)

    async def _ask(self, on_delta: Callable[[], None]) -> Call:
        from ..models.call import Call

        request = self.start.request
        messages = messages_of(request) + self.rounds.messages
        call = Call(self.start.model, messages, self._gauge.window, tools=tool_specs(request))
        self.call, self._taken, self._counted = call, False, False
        self._estimate = request.tokens + self.rounds.tokens
        await call.run(on_delta)
        return call

    async def _loop(self, caller: Caller, on_delta: Callable[[], None]) -> None:
        rounds, request = self.rounds, self.start.request
        while (call := await self._ask(on_delta)).calls and not call.refused:
            rounds.take(call)
            self._taken = True
            on_delta()
            await self._save()
            if rounds.done == MOST_ROUNDS:
                raise Problem(
                    f"The model was still calling tools after {MOST_ROUNDS} rounds, which is the limit. "
                    "Switch on the results that matter, and ask on from here."
                )
            await rounds.answer(
                call.calls, caller, self._gauge.room(request.tokens + rounds.tokens), on_delta
            )
            await self._save()
            await self._admit(request.tokens + rounds.tokens)
            await self._close_round()

    async def _admit(self, estimate: int) -> None:
        """Holds the next round against the window and the budget."""
        gauge, store = self._gauge, self.workspace.store
        if not gauge.fits(estimate):
            raise Problem(
                f"With the tools' results the next round is ≈{gauge.price(estimate):,} tokens, and the "
                f"model's window is {gauge.window:,}. Ask something narrower, or choose a larger window."
            )
        await asyncio.to_thread(self._count)
        budget = (await asyncio.to_thread(load_settings, self._connections.paths)).budget
        if self._may_pass_budget or await asyncio.to_thread(is_waived, store, budget):
            return
        if warning := await asyncio.to_thread(overrun, store, budget, [gauge.outlay([estimate])]):
            choice = await self.consent(Permission("Pass the budget?", warning, "and ask no more today"))
            if choice == "no":
                raise Problem(f"The next round was not sent. {warning}")
            self._may_pass_budget = True
            if choice == "always":
                await asyncio.to_thread(waive, store, budget)

    async def _close_round(self) -> None:
        receipt = self._receipt()
        assert receipt
        digest, blobs = await asyncio.to_thread(
            receipts.pack, replace(receipt, earlier=[]), self.workspace.saved_blob
        )
        self.rounds.blobs |= blobs
        self._earlier.append(digest)
        self._time = now()

    async def _save(self) -> None:
        # A store that is busy or full now may take the whole answer later.
        with suppress(Problem):
            async with self._saving:
                fields, blobs = self._fields(), dict(self.rounds.blobs)
                await asyncio.to_thread(self._checkpoint, fields, self._receipt(), blobs)

    def _close(self, error: BaseException | None) -> Outcome:
        outcome, start = (
            self._judge(error)._replace(too_long=isinstance(error, Overflow | TooLong)),
            self.start,
        )
        self._count()
        blank = not self.text.strip()
        empty = blank and not (self.reasoning or self.steps)
        no_tools = isinstance(error, Problem) and start.request.toolset.tools and not self.call
        undelivered = empty and bool(no_tools or isinstance(error, Unreachable | TooLong | ImageRefused))
        had_answer = start.node.version.answer
        if empty and (undelivered or had_answer) and self._withdraw():
            return outcome._replace(withdrawn=True)
        fields = self._fields() | {"status": outcome.status, "notice": outcome.notice, "writer": 0}
        fall_back = bool(had_answer) and (blank or (start.only_whole and not outcome.answered))
        revise, blobs = self._filling(fields, None if undelivered else self._receipt(), fall_back)
        blobs |= self.rounds.blobs
        try:
            self.workspace.amend(self.node, revise, blobs)
        except (Unwritable, Damaged) as failure:
            self.workspace.hold(Held(self.node, revise, blobs, str(failure), self._count))
            return outcome._replace(unsaved=failure)
        return outcome

    def _count(self) -> None:
        """Counts the newest call, unless the store has taken it already."""
        workspace = self.workspace
        with self._counting:
            if self.call and not self._counted:
                self._counted = count_call(
                    workspace.store, self.call, self._estimate, self.start.job, workspace.id, self.node
                )

    def _withdraw(self) -> bool:
        """Takes the turn back. The question is kept as a draft first, so that a crash cannot lose it."""
        draft = self.start.draft
        with suppress(Unwritable):
            if draft:
                keep_unsent(self.workspace, draft)
            if self.workspace.retract(self.start.operation):
                return True
            if draft:
                drop_unsent(self.workspace, draft.question)
        return False

    def _checkpoint(
        self, fields: dict[str, Any], receipt: receipts.Receipt | None, blobs: dict[str, str]
    ) -> None:
        revise, packed = self._filling(fields, receipt)
        self.workspace.amend(self.node, revise, blobs | packed)

    def _judge(self, error: BaseException | None) -> Outcome:
        call, start = self.call, self.start
        if isinstance(error, asyncio.CancelledError):
            if not (call and call.finish_reason) or call.calls:
                return Outcome("stopped", "Stopped before the end.")
            error = None  # the answer is whole; only its usage was still to come
        if isinstance(error, Overflow):
            self._windows.pop(start.model, None)
            if error.window:
                self._connections.remember_window(start.model, error.window)
            return Outcome("failed", f"{error} {self._gauge.remedy(start.request)}")
        if isinstance(error, OverAllowance):
            return Outcome("failed", f"{error} {self._gauge.heaviest(start.request)}")
        if error or call is None:
            return Outcome("interrupted" if self.text or self.steps else "failed", str(error))
        if call.refused:
            return Outcome("interrupted" if call.text.strip() else "failed", call.refusal_notice)
        cut = compare_usage(self.workspace.store, call, self._gauge.window, self.workspace.id)
        warning = f"{start.notice} {cut}".strip()
        if call.capped and call.text.strip():
            return Outcome("capped", f"The answer hit the output cap, so it is cut short. {warning}".strip())
        if not call.text.strip():
            cause = "spent the output cap before it answered" if call.capped else "gave an empty answer"
            return Outcome("failed", f"The model {cause} ({call.finish_reason}). Regenerate to try again.")
        if not call.clean:
            return Outcome(
                "interrupted", f"The provider ended the answer: {call.finish_reason}. {warning}".strip()
            )
        return Outcome("done", warning)

    def _fields(self) -> dict[str, Any]:
        text = self.text
        highlights = tuple(each for each in self.start.node.version.highlights if each in text)
        return {
            "answer": text,
            "reasoning": self.reasoning,
            "highlights": highlights,
            "cited": self.cited,
            "steps": tuple(each if each.tokens else priced(each) for each in self.steps),
        }

    def _filling(
        self, fields: dict[str, Any], receipt: receipts.Receipt | None, fall_back: bool = False
    ) -> tuple[Callable[[Node], Node], dict[str, str]]:
        blobs: dict[str, str] = {}
        if receipt:
            fields["receipt"], blobs = receipts.pack(receipt, self.workspace.saved_blob)
        before = self.start.node

        def revise(node: Node) -> Node:
            for index, version in enumerate(node.versions):
                if version.id == self.start.version and version.status == "running":
                    node = node.with_version(index, **fields)
                    if fall_back and node.active == index:
                        return _fallen_back(node, before)
            return node

        return revise, blobs

    def _receipt(self) -> receipts.Receipt | None:
        call, request, window = self.call, self.start.request, self._gauge.window
        if call is None:
            return None
        receipt = receipts.of_call(
            call, request.hash, request.nodes, request.wires, self._time, self._estimate, window
        )
        return replace(receipt, earlier=list(self._earlier))


def _fallen_back(node: Node, before: Node) -> Node:
    """Restores the version that was in use. It is found by position, as it may have been marked since."""
    if len(node.versions) > len(before.versions):
        return replace(node, active=before.active)
    # The new version had replaced the old one, so that is added again.
    return replace(node, versions=(*node.versions, before.version), active=len(node.versions))
