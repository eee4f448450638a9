"""One request to a model, and the record of how it went."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, suppress

from msgspec.structs import replace

from ..base.text import excerpt, one_line, storable
from ..text.tokens import estimate_message
from . import anthropic, local, ollama, ollama_server, openai
from .catalogue import find_window
from .endpoint import Api, Model, public_url
from .failures import CapTooLow, ImageRefused, ModelError, Transient, Unreachable
from .framing import read_events
from .refusals import explain, is_error
from .reshaping import Misshapen
from .transcript import Transcript
from .transport import Link, connect
from .wire import Adapter, Conversation, Delta, Image, Json, Message, join_roles, pick

RETRIES = 2
LONGEST_REFUSAL = 10_000
BACKOFF_SECONDS = 0.5
SILENCE_SECONDS = 900  # a hosted queue, or a CPU reading a long prompt, can take ten minutes
LONGEST_ANSWER = 4_000_000  # characters, which is several times any model's output cap
USAGE_SECONDS = 5  # how long to wait for the usage that follows the finish reason

_GREETING = "Say OK."
_ADAPTERS: dict[Api, Adapter] = {"openai": openai, "ollama": ollama, "anthropic": anthropic, "local": openai}
CLEAN = {"stop", "end_turn", "stop_sequence", "eos", "eos_token"}
CAPPED = {"length", "max_tokens", "model_length", "model_context_window_exceeded"}
REFUSED = {"refusal", "content_filter", "safety", "prohibited_content"}


class _IsOllama(Misshapen):
    change = "through Ollama's own API"


class Call:
    """Every field can be read at any time: while it runs, and after a failure or a cancellation."""

    def __init__(self, model: Model, messages: Conversation, window: int | None = None) -> None:
        self.model = model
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
        self.messages = [Message(*each)._replace(content=storable(each[1])) for each in messages]
        self.images = [each.image for each in self.messages if each.image]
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
        return (self.finish_reason or "").lower() in CLEAN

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
        return _ADAPTERS[self._api].count_tokens(self.usage)[0]

    @property
    def output_tokens(self) -> int | None:
        return _ADAPTERS[self._api].count_tokens(self.usage)[1]

    @property
    def cost(self) -> float | None:
        cost = _amount(self.usage, "cost")
        # With the user's own provider key, OpenRouter's `cost` is only its fee.
        upstream = _amount(self.usage, "cost_details", "upstream_inference_cost")
        return (cost or 0) + upstream if upstream and pick(bool, self.usage, "is_byok") else cost

    async def run(self, on_delta: Callable[[], None] = lambda: None) -> None:
        """Returns once a finish reason has arrived, and raises ModelError otherwise."""
        self._on_delta = on_delta
        self._began = time.monotonic()
        try:
            if self.images and self._api == "local":
                raise ImageRefused("The built-in model reads only text.")
            async with (
                local.serve(self.model) if self._api == "local" else connect(self.model.endpoint) as link
            ):
                await self._persist(link)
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
        model = ollama_server.prefer_native(self.model)
        self._api = model.endpoint.api
        adapter = _ADAPTERS[self._api]
        self.body = adapter.build_body(model, self.messages, self._window)
        if model.endpoint.join_roles:
            self.body["messages"] = join_roles(self.body["messages"])
        self.url = "" if self._api == "local" else public_url(adapter.chat_url(model.endpoint.url))

    async def _persist(self, link: Link) -> None:
        waits = 0
        reached = False
        while True:
            try:
                return await self._attempt(link)
            except ModelError as error:
                if self.finish_reason:
                    return None  # the answer is whole; only what follows it was lost
                if self.transcript.size:
                    raise  # another attempt would repeat the text
                reached |= not isinstance(error, Unreachable)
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
        if isinstance(error, _IsOllama):
            self._build()
        elif self._api != "anthropic":  # whose adapter has done all that can be done
            self.body = error.mend(sent)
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

    async def _attempt(self, link: Link) -> None:
        url = _ADAPTERS[self._api].chat_url(link.endpoint.url)
        self.usage = self.returned_model = self.request_id = None
        self.refusal, self.cited = "", {}
        if self._api == "ollama":
            await ollama_server.check_version(link)
            if self.images:
                await ollama_server.check_vision(link, self.model.name)
        async with link.request(url, self.body, SILENCE_SECONDS) as response:
            headers = response.headers
            self.request_id = link.redact(headers.get("x-request-id") or headers.get("request-id"))
            async with aclosing(read_events(response.aiter_bytes())) as events:
                with suppress(TimeoutError):
                    await self._read(events, link)
        if not self.finish_reason:
            raise Transient(f"{link.endpoint.name} stopped before the answer was finished. Ask again.")

    async def _read(self, events: AsyncIterator[Json], link: Link) -> None:
        may_be_ollama = self._api == "openai"
        async with asyncio.timeout(None) as deadline:
            async for event in events:
                if is_error(event):
                    raise explain(link.endpoint, 200, event, {}, link.redact, bool(self.images))
                signed = may_be_ollama and event.get("system_fingerprint") == "fp_ollama"
                if signed and await ollama_server.recognise(link):
                    raise _IsOllama("The server is Ollama, which cuts long prompts on this route.")
                may_be_ollama = False
                delta = _ADAPTERS[self._api].read_event(event)
                self._record(delta, link)
                if delta.last:
                    return
                if delta.finish_reason:
                    deadline.reschedule(asyncio.get_running_loop().time() + USAGE_SECONDS)

    def _record(self, delta: Delta, link: Link) -> None:
        self.returned_model = self.returned_model or link.redact(delta.model) or None
        self.request_id = self.request_id or link.redact(delta.request_id) or None
        if delta.finish_reason:
            self.finish_reason = excerpt(link.redact(delta.finish_reason), 80) or None
        if delta.usage:
            # Counts are running totals, so a later one replaces an earlier one.
            self.usage = (self.usage or {}) | link.redact(delta.usage)
        if delta.refusal and len(self.refusal) < LONGEST_REFUSAL:
            self.refusal += link.redact(delta.refusal)
        for url, title in delta.cited:
            self.cited[storable(url)] = storable(title) or self.cited.get(url, "")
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


def _amount(usage: Json | None, *path: str) -> float | None:
    amount = pick(float, usage, *path)
    if amount is None:
        amount = pick(int, usage, *path)
    return amount if amount is not None and 0 <= amount < 1e9 else None


def _about_images(model: Model, images: list[Image], cause: str) -> str:
    names = ", ".join(f"“{excerpt(each.name, 40)}”" for each in images[:3])
    names += f" and {len(images) - 3:,} more" * (len(images) > 3)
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
