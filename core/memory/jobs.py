"""The jobs that label turns, propose topics and write dossiers share this base.

It sets their scope and their room in a window.
"""

import sqlite3
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from ..base.text import count
from ..history.scope import Scope
from ..jobs.consultant import Consultant
from ..jobs.gauge import Gauge
from ..jobs.job import Job, Plan
from ..models.connections import Connections
from ..models.endpoint import Model
from ..models.messages import Messages
from ..store.store import Store
from ..text.tokens import estimate
from .refs import TurnRef

_ASSUMED_WINDOW = 8192
_LARGEST_CALL = 32_000  # models read a longer request with less care
_LONGEST_REPLY = 4000


_T = TypeVar("_T")


class MemoryJob(Job[_T]):
    """With no model it only reads the index."""

    def __init__(
        self, store: Store, connections: Connections, model: Model | None, name: str, project: str
    ) -> None:
        """`project` is the one whose turns a model may be sent; empty for every project."""
        super().__init__()
        self.model, self._project = model, project if model else ""
        self._consultant = Consultant(store, connections, model, name) if model else None
        self._gauge = Gauge.of(store, connections, model)

    def _plan_calls(self, turns: int, sizes: Sequence[int], elsewhere: int, cap: int = 0) -> None:
        """`cap` is the most that may be sent and written together."""
        left = f" Turns of other projects, not sent: {elsewhere:,}." if elsewhere else ""
        self.total = turns
        if not (self.model and sizes):
            self.plan = Plan((), f"This calls no model.{left}", elsewhere)
            return
        outlay = self._gauge.outlay(sizes)
        outlay = outlay._replace(sent=min(outlay.sent, cap or outlay.sent), too_long=0)
        ending = f", and stops at {cap:,} tokens" if cap else ""
        summary = (
            f"This sends ≈{outlay.sent:,} tokens ({count(turns, 'turn')}) to {self.model.spec} "
            f"in {count(outlay.calls, 'call')}{ending}.{left}"
        )
        self.plan = Plan((outlay,), summary, elsewhere)

    def _sendable(self, index: sqlite3.Connection) -> Callable[[TurnRef], bool]:
        if not self._project:
            return lambda ref: True
        scope = Scope(index, self._project)
        sessions = set(index.execute(f"SELECT runner, id FROM sessions WHERE {scope.sql}", scope.values))
        return lambda ref: (ref.runner, ref.session) in sessions

    @property
    def _reply_room(self) -> int:
        own = self.model.endpoint.max_tokens if self.model else None
        return min(own or _LONGEST_REPLY, _LONGEST_REPLY, (self._gauge.window or _ASSUMED_WINDOW) // 4)

    @property
    def _room(self) -> int:
        """For one request, by our own estimate, which may be a fifth too low."""
        free = min((self._gauge.window or _ASSUMED_WINDOW) - self._reply_room, _LARGEST_CALL)
        return int(free / self._gauge.scale / 1.2)

    async def _measure(self) -> None:
        if self._consultant and not self.stopped:
            self._gauge = await self._consultant.gauge()

    async def _ask(self, messages: Messages, seconds: float | None = None, longest: int = 0) -> str:
        assert self._consultant and self.model
        # A small model can go round in circles until its window is full.
        endpoint = replace(self.model.endpoint, max_tokens=longest or self._reply_room)
        self._consultant.model = Model(endpoint, self.model.name)
        return await self.step(self._consultant.ask(messages, seconds))


def clip(text: str, tokens: int) -> str:
    """On one line, so that it cannot pass for another turn, and without its middle if it is too long."""
    text = " ".join(text.split())
    keep = tokens * 3
    while keep > 0 and (len(text) > tokens * 6 or estimate(text) > tokens):
        text, keep = f"{text[:keep]} … {text[-keep:]}" if len(text) > 2 * keep + 3 else text, keep * 3 // 4
    return text


def batches(sizes: Sequence[int], room: int, most: int) -> list[range]:
    """Runs of at most `most` items, each within `room` unless it is a single item."""
    found, start, used = [], 0, 0
    for place, size in enumerate(sizes):
        if place > start and (used + size > room or place - start == most):
            found.append(range(start, place))
            start, used = place, 0
        used += size
    return [*found, range(start, len(sizes))] if sizes else []
