"""A generation streams one answer, saves it as it comes, and closes it with a receipt."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from ..base.errors import Problem
from ..base.sqlite_failures import Damaged, Unwritable
from ..graph.context import Request
from ..graph.model import Node, Status, now
from ..jobs.gauge import Gauge, TooLong, compare_usage, discover_window
from ..materials.drafts import Draft, drop_unsent, keep_unsent
from ..models.connections import Connections
from ..models.endpoint import Model
from ..models.failures import ImageRefused, OverAllowance, Overflow, Unreachable
from ..models.messages import messages_of
from ..store import receipts
from ..store.workspace import Held, Workspace
from ..usage.spending import count_call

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

    @property
    def job(self) -> str:
        """Names the job under which its tokens are counted."""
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
    def __init__(self, workspace: Workspace, connections: Connections, start: Start) -> None:
        self.workspace = workspace
        self.start = start
        self.node = start.node.id
        self.call: Call | None = None
        self._connections = connections
        self._windows = connections.stated_windows
        self._gauge = Gauge.of(workspace.store, connections, start.model, workspace.id)
        self._time = now()
        self._stopped = False
        self._sending: asyncio.Task[None] | None = None

    @property
    def text(self) -> str:
        return self.call.text if self.call else ""

    @property
    def reasoning(self) -> str:
        return self.call.reasoning if self.call else ""

    def stop(self) -> None:
        self._stopped = True
        if self._sending:
            self._sending.cancel()

    async def run(self, on_delta: Callable[[], None] = lambda: None) -> Outcome:
        """Whatever happens, cancellation included, the text so far is saved and the version is closed."""
        sending = self._sending = asyncio.create_task(self._send(on_delta))
        if self._stopped:
            sending.cancel()
        try:
            saved = (0, 0)
            while not (await asyncio.wait([sending], timeout=CHECKPOINT_SECONDS))[0]:
                if saved != (saved := (len(self.text), len(self.reasoning))):
                    # A store that is busy or full now may take the whole answer later.
                    with suppress(Problem):
                        await asyncio.to_thread(self._checkpoint, self._fields(), self._receipt())
        finally:
            sending.cancel()
            while not sending.done():
                with suppress(asyncio.CancelledError):  # The first cancellation is already being raised.
                    await asyncio.wait([sending])
            error = asyncio.CancelledError() if sending.cancelled() else sending.exception()
            outcome = await asyncio.shield(asyncio.to_thread(self._close, error))
        if error and not isinstance(error, Problem | asyncio.CancelledError):
            raise error
        return outcome

    async def _send(self, on_delta: Callable[[], None]) -> None:
        from ..models.call import Call

        model, request = self.start.model, self.start.request
        self._gauge = self._gauge._replace(window=self._windows.get(model))
        # Ask again before refusing: the server may have been restarted with a larger window.
        if model not in self._windows or not self._gauge.fits(request.tokens):
            window = self._windows[model] = await discover_window(self._connections, model)
            self._gauge = self._gauge._replace(window=window)
        self._gauge.check(request)
        self.call = Call(model, messages_of(request), self._gauge.window)
        await self.call.run(on_delta)

    def _close(self, error: BaseException | None) -> Outcome:
        outcome, start = (
            self._judge(error)._replace(too_long=isinstance(error, Overflow | TooLong)),
            self.start,
        )
        counted = self._count()
        blank = not self.text.strip()
        empty = blank and not self.reasoning
        undelivered = isinstance(error, Unreachable | TooLong) or (empty and isinstance(error, ImageRefused))
        had_answer = start.node.version.answer
        if empty and (undelivered or had_answer) and self._withdraw():
            return outcome._replace(withdrawn=True)
        fields = self._fields() | {"status": outcome.status, "notice": outcome.notice, "writer": 0}
        fall_back = bool(had_answer) and (blank or (start.only_whole and not outcome.answered))
        revise, blobs = self._filling(fields, None if undelivered else self._receipt(), fall_back)
        try:
            self.workspace.amend(self.node, revise, blobs)
        except (Unwritable, Damaged) as failure:
            self.workspace.hold(
                Held(self.node, revise, blobs, str(failure), lambda: counted or self._count())
            )
            return outcome._replace(unsaved=failure)
        return outcome

    def _count(self) -> bool:
        workspace, start = self.workspace, self.start
        return not self.call or count_call(
            workspace.store, self.call, start.request.tokens, start.job, workspace.id, self.node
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

    def _checkpoint(self, fields: dict[str, Any], receipt: receipts.Receipt | None) -> None:
        self.workspace.amend(self.node, *self._filling(fields, receipt))

    def _judge(self, error: BaseException | None) -> Outcome:
        call, start = self.call, self.start
        if isinstance(error, asyncio.CancelledError):
            if not (call and call.finish_reason):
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
            return Outcome("interrupted" if self.text else "failed", str(error))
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
        cited = tuple(self.call.cited.items()) if self.call else ()
        return {"answer": text, "reasoning": self.reasoning, "highlights": highlights, "cited": cited}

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
        return receipts.of_call(
            call, request.hash, request.nodes, request.wires, self._time, request.tokens, window
        )


def _fallen_back(node: Node, before: Node) -> Node:
    """Restores the version that was in use. It is found by position, as it may have been marked since."""
    if len(node.versions) > len(before.versions):
        return replace(node, active=before.active)
    # The new version had replaced the old one, so that is added again.
    return replace(node, versions=(*node.versions, before.version), active=len(node.versions))
