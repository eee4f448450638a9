"""This module asks a model for text that is not a turn's answer, such as a label or a dossier."""

import asyncio
import json
import os
import re
from collections.abc import Callable
from typing import Any

from ..base.errors import Problem
from ..base.text import storable
from ..models.call import Call
from ..models.connections import Connections
from ..models.endpoint import Model
from ..models.messages import Conversation, Messages, size
from ..store.settings import Settings
from ..store.store import Store
from ..usage.spending import count_call
from .gauge import Gauge, TooLong, compare_usage, discover_window
from .job import Plan, approve, unattended

DECISION_SECONDS = 30


def decision_spec(settings: Settings) -> str:
    return os.environ.get("TDAG_DECISION_MODEL", "").strip() or settings.memory.decision_model


def decision_model(connections: Connections, settings: Settings) -> Model | None:
    """Returns None until the user has chosen a decision model."""
    return connections.resolve(spec) if (spec := decision_spec(settings)) else None


class Consultant:
    """Cancelling `ask` stops the call. Whatever was spent is counted under `job`."""

    def __init__(
        self, store: Store, connections: Connections, model: Model, job: str, canvas: str = "", node: str = ""
    ) -> None:
        self.model = model
        self.node = node  # that the next call is counted for
        self.call: Call | None = None  # the newest
        self.calls = 0
        self.warning = ""  # if the server cut the newest request
        self._store, self._connections, self._job = store, connections, job
        self._canvas = canvas
        self._gauge: Gauge | None = None

    def known_gauge(self) -> Gauge:
        """It is made from what is already known, so a plan can use it."""
        return self._gauge or Gauge.of(self._store, self._connections, self.model, self._canvas)

    async def gauge(self) -> Gauge:
        """It asks the server for its window, once, so call it only when the user has asked for the job."""
        if self._gauge is None:
            window = await discover_window(self._connections, self.model)
            self._gauge = self.known_gauge()._replace(window=window)
        return self._gauge

    async def ask(
        self,
        messages: Conversation,
        seconds: float | None = None,
        on_delta: Callable[[], None] = lambda: None,
        partly: bool = False,
    ) -> str:
        """The reply, which `call.capped` may say is cut short. Any failure is a `Problem`.

        So is a reply to a request that the server cut, unless the caller says `partly` and shows `warning`.
        """
        try:
            async with asyncio.timeout(seconds):
                gauge, tokens = await self.gauge(), size(messages)
                if not gauge.fits(tokens):
                    raise TooLong(
                        f"Not sent: ≈{gauge.price(tokens):,} tokens do not fit {self.model.name}'s window of "
                        f"{gauge.window:,}. Choose a model with a larger one."
                    )
                call = self.call = Call(self.model, messages, gauge.window)
                self.calls += 1
                try:
                    await call.run(on_delta)
                finally:
                    counting = asyncio.to_thread(
                        count_call, self._store, call, tokens, self._job, self._canvas, self.node
                    )
                    await asyncio.shield(counting)
        except TimeoutError:
            raise Problem(f"{self.model.name} did not answer within {seconds:g} seconds.") from None
        if call.refused:
            raise Problem(call.refusal_notice)
        self.warning = await asyncio.to_thread(compare_usage, self._store, call, gauge.window, self._canvas)
        if self.warning and not partly:
            raise Problem(f"The reply was not used. {self.warning}")
        if not call.clean and not call.capped:
            raise Problem(f"The provider ended the reply: {call.finish_reason}. Try again.")
        return call.text

    async def decide(self, messages: Messages) -> Any:
        """The JSON in the reply. On a `Problem`, fall back to the rule and say so.

        Nobody may be there to ask, so it never passes the budget.
        """
        gauge = await asyncio.to_thread(self.known_gauge)
        plan = Plan((gauge.outlay([size(messages)]),))
        await approve(self._store, self._connections.paths, plan, unattended)
        return json_in(await self.ask(messages, DECISION_SECONDS))


def json_in(reply: str) -> Any:
    """The first object or list in a reply, whatever prose or fence surrounds it."""
    for _, start in zip(range(20), re.finditer(r"[\[{]", reply), strict=False):
        try:
            value = json.JSONDecoder(strict=False).raw_decode(reply, start.start())[0]
            return json.loads(storable(json.dumps(value, ensure_ascii=False, allow_nan=False)))
        except (ValueError, RecursionError):
            continue
    raise Problem("The model's reply was not in the form that was asked for.")
