"""The backends that stream JSON over HTTP share their connection, their reading and their redaction."""

from abc import abstractmethod
from collections.abc import AsyncGenerator
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Any, ClassVar

from ..base.json_values import Json, pick
from ..base.text import excerpt
from .backend import Backend, Delta, dollars
from .bodies import has_images
from .endpoint import ModelInfo, check_url, public_url
from .failures import ModelError, is_error
from .framing import read_events
from .tool_calls import Gatherer
from .transport import Link, connect, read_key

SILENCE_SECONDS = 900  # a hosted queue, or a CPU reading a long prompt, can take ten minutes

_WINDOW_FIELDS = (
    ("meta", "n_ctx"),  # llama.cpp
    ("max_model_len",),  # vLLM
    ("context_length",),  # OpenRouter
    ("max_input_tokens",),  # Anthropic
    ("context_window",),
    ("max_context_length",),  # Mistral
)


class HttpBackend(Backend):
    if_not_found: ClassVar[str] = "Check the URL and the model's name."
    takes_tools = True
    gatherer: ClassVar[type[Gatherer]]

    @classmethod
    def base_url(cls, typed: str) -> str:
        return check_url(typed)

    @property
    def url(self) -> str:
        return public_url(self.chat_url(self.endpoint.url))

    def describe(self, name: str) -> str:
        endpoint = self.endpoint
        if not read_key(endpoint):
            key = "no key"
        elif endpoint.key_file:
            key = "a key from a private file"
        else:
            key = "a key from a variable"
        return f"{endpoint.name}/{name} at {public_url(endpoint.url)}, with {key}"

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def link(self, name: str = "") -> AbstractAsyncContextManager[Link]:
        return connect(self.endpoint, self.headers, self.if_not_found)

    @abstractmethod
    def chat_url(self, base: str) -> str: ...

    @abstractmethod
    def read_event(self, event: Json) -> Delta: ...

    def error_in(self, event: Json) -> Json | None:
        return event if is_error(event) else None

    async def check_request(self, link: Link, name: str, body: Json) -> None:
        """Raises if the server would answer something other than what is sent."""

    async def check_first_event(self, link: Link, event: Json) -> None:
        """Raises if the event shows that the answer cannot be trusted."""

    async def stream(self, name: str, body: Json) -> AsyncGenerator[Delta]:
        async with self.link(name) as link:
            await self.check_request(link, name, body)
            async with link.request(self.chat_url(link.endpoint.url), body, SILENCE_SECONDS) as response:
                headers, first = response.headers, True
                gatherer, ended = self.gatherer(self.api), False
                yield Delta(request_id=link.redact(headers.get("x-request-id") or headers.get("request-id")))
                async with aclosing(read_events(response.aiter_bytes())) as events:
                    async for event in events:
                        if error := self.error_in(event):
                            raise link.failure(200, error, {}, has_images(body))
                        if first:
                            await self.check_first_event(link, event)
                            first = False
                        delta = _redacted(self.read_event(event), link)
                        gatherer.add(event)
                        if ended := ended or bool(delta.finish_reason):
                            calls, signed = gatherer.take()
                            delta = delta._replace(calls=calls, signed=signed)
                        yield delta

    def cost(self, usage: Json | None) -> float | None:
        cost = dollars(usage, "cost")
        # With the user's own provider key, OpenRouter's `cost` is only its fee.
        upstream = dollars(usage, "cost_details", "upstream_inference_cost")
        return (cost or 0) + upstream if upstream and pick(bool, usage, "is_byok") else cost

    async def listing(self, link: Link, url: str) -> list[Any]:
        listing = await link.fetch(url)
        if not isinstance(listing, dict | list):
            raise ModelError(
                f"{self.endpoint.name} sent no list of models. Check the URL, or type a model's name."
            )
        return entries_of(listing)


def entries_of(listing: Any) -> list[Any]:
    return pick(list, listing, "data") or pick(list, listing) or []


def window_of(entry: Any) -> int | None:
    return next(filter(None, (pick(int, entry, *field) for field in _WINDOW_FIELDS)), None)


def models_in(link: Link, entries: list[Any]) -> list[ModelInfo]:
    return [
        ModelInfo(link.redact(name), window_of(entry))
        for entry in entries
        if (name := pick(str, entry, "id"))
    ]


def _redacted(delta: Delta, link: Link) -> Delta:
    return delta._replace(
        model=link.redact(delta.model),
        request_id=link.redact(delta.request_id),
        finish_reason=delta.finish_reason and excerpt(link.redact(delta.finish_reason), 80),
        usage=link.redact(delta.usage),
        refusal=link.redact(delta.refusal),
    )
