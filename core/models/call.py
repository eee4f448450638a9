"""A `Call` sends one request to a model and records how it went.

It holds the retries that all backends share.
"""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, suppress

from msgspec.structs import replace

from ..base.json_values import Json
from ..base.text import excerpt, one_line, storable
from ..text.tokens import estimate_message
from .backend import Delta, Rerouted
from .bodies import join_roles
from .catalogue import backend_for, find_window
from .endpoint import Model
from .failures import CapTooLow, ImageRefused, Misshapen, ModelError, Transient, Unreachable
from .messages import Conversation, Image, Message, Signed, Text, ToolSpec, ToolUse, as_messages
from .transcript import Transcript

RETRIES = 2
LONGEST_REFUSAL = 10_000
BACKOFF_SECONDS = 0.5
LONGEST_ANSWER = 4_000_000  # characters, which is several times any model's output cap
USAGE_SECONDS = 5  # how long to wait for the usage that follows the finish reason

_GREETING = "Say OK."
CLEAN = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "completed"}
CALLING = {"tool_calls", "tool_use", "function_call"}
CAPPED = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
REFUSED = {"refusal", "content_filter", "safety", "prohibited_content"}


class Call:
    """Every field can be read at any time: while it runs, and after a failure or a cancellation."""

    def __init__(
        self, model: Model, messages: Conversation, window: int | None = None, tools: Sequence[ToolSpec] = ()
    ) -> None:
        self.model = model
        self.tools = tuple(tools)
        self.calls: list[ToolUse] = []  # none unless tools were offered and the model ended its reply itself
        self.signed: list[Signed] = []
        self.finish_reason: str | None = None
        self.usage: Json | None = None
        self.returned_model: str | None = None
        self.request_id: str | None = None
        self.latency = 0.0
        self.first_token: float | None = None
        self.retries = 0
        self.errors: list[str] = []
        self.status = ""
        self.refusal = ""
        self.cited: dict[str, str] = {}  # the titles of the pages that the answer cites, by their addresses
        self._window = window or model.endpoint.window
        self.messages = as_messages(messages)
        self.images = [image for message in self.messages for image in message.images]
        self.transcript = Transcript()
        self._build()

    @property
    def text(self) -> str:
        return self.transcript.text

    @property
    def reasoning(self) -> str:
        return self.transcript.reasoning

    @property
    def clean(self) -> bool:
        return bool(self.calls) or (self.finish_reason or "").lower() in CLEAN

    @property
    def reply(self) -> Message:
        """The assistant's message that goes before the results of its calls."""
        said = [Text(self.text)] if self.text.strip() else []
        return Message("assistant", (*self.signed, *said, *self.calls))

    @property
    def capped(self) -> bool:
        return (self.finish_reason or "").lower() in CAPPED

    @property
    def refused(self) -> bool:
        return bool(self.refusal) or (self.finish_reason or "").lower() in REFUSED

    @property
    def refusal_notice(self) -> str:
        reason = f"“{one_line(self.refusal, 600)}”" if self.refusal else f"{self.finish_reason}."
        return f"The provider refused or filtered the answer: {reason} Try another wording or another model."

    @property
    def input_tokens(self) -> int | None:
        return self._backend.tokens(self.usage)[0]

    @property
    def output_tokens(self) -> int | None:
        return self._backend.tokens(self.usage)[1]

    @property
    def cached_tokens(self) -> int | None:
        """Those of the input that were read from the provider's cache."""
        return self._within_input(self._backend.cached(self.usage)[0])

    @property
    def cache_written_tokens(self) -> int | None:
        return self._within_input(self._backend.cached(self.usage)[1])

    def _within_input(self, tokens: int | None) -> int | None:
        return tokens if (tokens or 0) <= (self.input_tokens or 0) else None

    @property
    def cost(self) -> float | None:
        return self._backend.cost(self.usage)

    async def run(self, on_delta: Callable[[], None] = lambda: None) -> None:
        """Returns once a finish reason has arrived, and raises ModelError otherwise."""
        self._on_delta = on_delta
        self._began = time.monotonic()
        try:
            await self._persist()
        except ImageRefused as refusal:
            self.errors.append(message := _about_images(self.model, self.images, str(refusal)))
            raise ImageRefused(message) from None
        except ModelError as error:
            self.errors.append(str(error))
            raise
        finally:
            self.transcript.close(whole=self.clean)
            self.latency = time.monotonic() - self._began
            self.status = ""

    def _build(self) -> None:
        self._backend = backend_for(self.model)
        if self.tools and not self._backend.takes_tools:
            raise ModelError(
                f"{self.model.endpoint.name} cannot use tools. Switch them off, or choose another model."
            )
        self.body = self._backend.body(self.model.name, self.messages, self._window, self.tools)
        if self.model.endpoint.join_roles and "messages" in self.body:
            self.body["messages"] = join_roles(self.body["messages"])
        self.url = self._backend.url

    async def _persist(self) -> None:
        waits = 0
        reached = False
        while True:
            try:
                return await self._attempt()
            except ModelError as error:
                if self.finish_reason:
                    return None  # the answer is whole; only what follows it was lost
                if self.transcript.size:
                    raise  # another attempt would repeat the text
                if not isinstance(error, Unreachable):
                    reached = True
                if isinstance(error, Misshapen) and self._reshape(error):
                    continue
                if not isinstance(error, Transient | Unreachable) or waits == RETRIES:
                    if reached and isinstance(error, Unreachable):
                        raise ModelError(str(error)) from None
                    raise
                await self._wait(error, waits)
                waits += 1

    def _reshape(self, error: Misshapen) -> bool:
        """Put the same text in the form that the server asks for; False if it already was."""
        sent = self.body
        if isinstance(error, Rerouted):
            self._build()
        else:
            self.body = self._backend.mended(sent, error)
        if self.body == sent:
            return False
        self.errors.append(f"{error.cause} Sent again {error.change}.")
        self.retries += 1
        return True

    async def _wait(self, error: ModelError, waits: int) -> None:
        asked = error.wait if isinstance(error, Transient) else None
        seconds = BACKOFF_SECONDS * 2**waits * random.uniform(0.75, 1) if asked is None else asked
        self.errors.append(str(error))
        self.status = f"retry {waits + 1} of {RETRIES} in {max(1, round(seconds))} s"
        self._on_delta()
        await asyncio.sleep(seconds)
        self.retries += 1
        self.status = ""
        self._on_delta()

    async def _attempt(self) -> None:
        self.usage = self.returned_model = self.request_id = None
        self.refusal, self.cited = "", {}
        async with aclosing(self._backend.stream(self.model.name, self.body)) as deltas:
            with suppress(TimeoutError):
                await self._read(deltas)
        if not self.finish_reason:
            raise Transient(f"{self.model.endpoint.name} stopped before the answer was finished. Ask again.")

    async def _read(self, deltas: AsyncIterator[Delta]) -> None:
        async with asyncio.timeout(None) as deadline:
            async for delta in deltas:
                self._record(delta)
                if delta.last:
                    return
                if delta.finish_reason:
                    deadline.reschedule(asyncio.get_running_loop().time() + USAGE_SECONDS)

    def _record(self, delta: Delta) -> None:
        self.returned_model = self.returned_model or delta.model or None
        self.request_id = self.request_id or delta.request_id or None
        self.finish_reason = delta.finish_reason or self.finish_reason
        if delta.usage:
            # Counts are running totals, so a later one replaces an earlier one.
            self.usage = (self.usage or {}) | delta.usage
        if delta.refusal and len(self.refusal) < LONGEST_REFUSAL:
            self.refusal += delta.refusal
        for url, title in delta.cited:
            self.cited[storable(url)] = storable(title) or self.cited.get(url, "")
        # A reply that was cut short may end in half of a call.
        if self.tools and (self.finish_reason or "").lower() in CLEAN | CALLING:
            self.calls += delta.calls
            self.signed += delta.signed
        if delta.text or delta.reasoning:
            if self.first_token is None:
                self.first_token = time.monotonic() - self._began
            self.transcript.add(delta.text or "", delta.reasoning or "")
            self._on_delta()
            if self.transcript.size > LONGEST_ANSWER:
                raise ModelError(
                    f"The answer passed {LONGEST_ANSWER:,} characters and was stopped as a runaway. "
                    "Check the server, or set the endpoint's max_tokens."
                )


def _about_images(model: Model, images: list[Image], cause: str) -> str:
    names = ", ".join(f"“{excerpt(each.name, 40)}”" for each in images[:3])
    if len(images) > 3:
        names += f" and {len(images) - 3:,} more"
    noun, pronoun = ("images", "them") if images[1:] else ("image", "it")
    # The remedy comes before the server's own words, which may be longer than the screen's room for them.
    return (
        f"{excerpt(model.name.rpartition('/')[2], 60)} cannot take the {noun} {names}. "
        f"Exclude {pronoun} in the context checklist, or choose another model. {cause}"
    )


async def check_connection(model: Model, count: Callable[[Call, int], None] = lambda call, sent: None) -> str:
    """Generate a few tokens, and say in one line that it worked. `count` is called in a thread."""
    # With the window of later calls, so that Ollama loads the model only once.
    window = await find_window(model)

    async def greet(model: Model) -> str:
        call = Call(model, [("user", _GREETING)], window)
        try:
            await call.run()
        finally:
            await asyncio.shield(asyncio.to_thread(count, call, estimate_message(_GREETING)))
        return f"{call.returned_model or model.name} answered in {call.latency:.1f} s."

    try:
        return await greet(Model(replace(model.endpoint, max_tokens=16), model.name))
    except CapTooLow:
        return f"{model.name} took the request, and thought for longer than this short test allows."
