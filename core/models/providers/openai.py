"""This backend speaks OpenAI's chat completions, as most servers do."""

import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Any, ClassVar
from urllib.parse import urlsplit

from msgspec.structs import replace

from ...base.json_values import Json, pick, present
from .. import caching
from ..backend import Backend, Delta, Rerouted
from ..bodies import text_part
from ..endpoint import ModelInfo, check_url, server_root, split_url
from ..failures import ModelError
from ..http_backend import HttpBackend, entries_of, models_in
from ..messages import Message, ToolSpec
from ..tool_calls import Gatherer, function_spec
from ..transport import Link
from .ollama import Ollama, version_of
from .openai_calls import Fragments, calling, results

_AZURE = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")

# These URLs turned out to be Ollama's, which cuts long prompts on this API whatever it is told.
_ollama_urls: set[str] = set()

RESPONSES = "responses"
# Only a refusal shows that a model needs the Responses API, or needs it for tools.
_NEEDS_RESPONSES = re.compile(r"(?i)v1/responses|\bresponses (api|endpoint)|not a chat model")
_responses_models: set[tuple[str, str]] = set()


class OpenAI(HttpBackend):
    api = "openai"
    gatherer: ClassVar[type[Gatherer]] = Fragments

    @classmethod
    def base_url(cls, typed: str) -> str:
        parts = split_url(typed)
        if (parts.hostname or "").endswith(_AZURE):
            # This route needs no api-version, and takes the deployment as the model.
            return f"{parts.scheme or 'https'}://{parts.netloc}/openai/v1"
        url = check_url(typed)
        return url if urlsplit(url).path else f"{url}/v1"

    def preferred(self) -> Backend:
        return Ollama(replace(self.endpoint, api=Ollama.api)) if self.endpoint.url in _ollama_urls else self

    def api_for(self, name: str) -> str:
        return RESPONSES if (self.endpoint.url, name) in _responses_models else self.api

    def chat_url(self, base: str) -> str:
        return f"{base.rstrip('/')}/chat/completions"

    def body(
        self, name: str, messages: Sequence[Message], window: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Json:
        endpoint = self.endpoint
        host = urlsplit(endpoint.url).hostname or ""
        # OpenAI's reasoning models reject the old name, and some other servers ignore the new one.
        cap = "max_completion_tokens" if host == "api.openai.com" else "max_tokens"
        is_openrouter = endpoint.is_of("openrouter", "openrouter.ai")
        marks: dict[int, Json] = {}
        options: Json = {}
        if caching.takes_breakpoints(endpoint, name):
            marks = dict.fromkeys(caching.breakpoints(messages), caching.BREAKPOINT)
            options = caching.breakpoint_options(bool(tools))
        elif is_openrouter and name.lstrip("~").startswith("anthropic/"):
            marks = dict.fromkeys(caching.controlled(messages, bool(tools)), caching.CONTROL)
        written: list[Json] = []
        for place, message in enumerate(messages):
            written += _messages(message, self.api)
            if place in marks:
                written[-1] = caching.marked(written[-1], marks[place])
        body = present(
            model=name,
            messages=written,
            tools=list(map(function_spec, tools)) or None,
            stream=True,
            stream_options={"include_usage": True},
            temperature=endpoint.temperature,
            **{cap: endpoint.max_tokens},
            **options,
        )
        if is_openrouter:
            # Left on, it cuts the middle out of a prompt that does not fit.
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
        return body

    async def stream(self, name: str, body: Json) -> AsyncGenerator[Delta]:
        try:
            async with aclosing(super().stream(name, body)) as deltas:
                async for delta in deltas:
                    yield delta
        except ModelError as error:
            if self.api != OpenAI.api or not _NEEDS_RESPONSES.search(str(error)):
                raise
            _responses_models.add((self.endpoint.url, name))
            raise Rerouted(f"{self.endpoint.name} takes this request only in its Responses API.") from None

    async def check_first_event(self, link: Link, event: Json) -> None:
        if event.get("system_fingerprint") == "fp_ollama" and await _is_ollama(link):
            raise Rerouted(
                "The server is Ollama, which cuts long prompts on this route but not in its own API."
            )

    def read_event(self, event: Json) -> Delta:
        choice = pick(dict, event, "choices", 0)
        message = pick(dict, choice, "delta") or pick(dict, choice, "message")
        parts = pick(list, message, "content") or []
        # Mistral's reasoning is a part that holds parts.
        thoughts = "".join(
            pick(str, part, "thinking") or _text_of(pick(list, part, "thinking")) for part in parts
        )
        return Delta(
            text=pick(str, message, "content") or _text_of(parts),
            reasoning=pick(str, message, "reasoning_content") or pick(str, message, "reasoning") or thoughts,
            finish_reason=pick(str, choice, "finish_reason"),
            usage=pick(dict, event, "usage"),
            model=pick(str, event, "model"),
            request_id=pick(str, event, "id"),
            refusal=pick(str, message, "refusal"),
            cited=_cited(event, message),
        )

    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        sent, written = pick(int, usage, "prompt_tokens"), pick(int, usage, "completion_tokens")
        # Some servers count reasoning in the total alone.
        if sent and (total := pick(int, usage, "total_tokens")) and total - sent > (written or 0):
            return sent, total - sent
        return sent, written

    def cached(self, usage: Json | None) -> tuple[int | None, int | None]:
        details = pick(dict, usage, "prompt_tokens_details")
        # The first name is DeepSeek's.
        read = pick(int, usage, "prompt_cache_hit_tokens") or pick(int, details, "cached_tokens")
        return read, pick(int, details, "cache_write_tokens")

    async def models(self) -> list[ModelInfo]:
        async with self.link() as link:
            return await _described(link, await self.listing(link, _models_url(link)))

    async def window(self, name: str) -> int | None:
        if self.endpoint.window:
            return self.endpoint.window
        async with self.link(name) as link:
            entries = entries_of(await link.probe(_models_url(link)))
            if "library" in _owners(entries) and await _is_ollama(link):
                return await self.preferred().window(name)
            windows = {model.name: model.window for model in await _described(link, entries)}
        if len(windows) == 1 and "llamacpp" in _owners(entries):
            return next(iter(windows.values()))  # it answers to any name
        # OpenRouter's routing variants, such as NAME:nitro, are not listed.
        return windows.get(name, windows.get(name.rpartition(":")[0]))


def _messages(message: Message, api: str) -> list[Json]:
    if message.role == "tool":
        return results(message)
    if message.calls:
        return [calling(message, api)]
    images = [{"type": "image_url", "image_url": {"url": image.url}} for image in message.images]
    return [{"role": message.role, "content": [text_part(message.text), *images] if images else message.text}]


def _text_of(parts: list[Any] | None) -> str:
    return "".join(pick(str, part, "text") or "" for part in parts or ())


def _cited(event: Json, message: Json | None) -> list[tuple[str, str]]:
    """Perplexity lists them beside the choices, in the order of their numbers. Others annotate the text."""
    pages = [
        *({"url": url} for url in pick(list, event, "citations") or ()),
        *(pick(list, event, "search_results") or ()),
        *(pick(dict, note, "url_citation") for note in pick(list, message, "annotations") or ()),
    ]
    return [(url, pick(str, page, "title") or "") for page in pages if (url := pick(str, page, "url"))]


async def _is_ollama(link: Link) -> bool:
    """A server that shows signs of being Ollama counts as one only if it has Ollama's API too."""
    if await version_of(link):
        _ollama_urls.add(link.endpoint.url)
    return link.endpoint.url in _ollama_urls


def _models_url(link: Link) -> str:
    return f"{link.endpoint.url.rstrip('/')}/models"


def _owners(entries: list[Any]) -> set[str | None]:
    """Servers give themselves away by the owner that they name for their models."""
    return {pick(str, entry, "owned_by") for entry in entries}


async def _described(link: Link, entries: list[Any]) -> list[ModelInfo]:
    models = models_in(link, entries)
    if link.endpoint.name != "lmstudio" and "organization_owner" not in _owners(entries):
        return models
    # In LM Studio only a loaded model has a window, and its trained maximum says nothing of what a call gets.
    listing = await link.probe(f"{server_root(link.endpoint.url)}/api/v1/models")
    loaded = {
        name: pick(int, instance, "config", "context_length")
        for entry in pick(list, listing, "models") or []
        for instance in pick(list, entry, "loaded_instances") or []
        for name in (pick(str, entry, "key"), pick(str, instance, "id"))
    }
    return [ModelInfo(model.name, loaded.get(model.name) or None) for model in models]
