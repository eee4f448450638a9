"""This backend speaks Anthropic's messages API."""

from collections.abc import Sequence
from urllib.parse import quote

from ...base.json_values import Json, pick, present
from ..backend import Delta
from ..bodies import join_roles, split, text_part
from ..endpoint import ModelInfo, server_root
from ..failures import Misshapen
from ..http_backend import HttpBackend, entries_of, models_in, window_of
from ..messages import Message, Part, Text

# The API requires a cap, and reasoning spends it too.
DEFAULT_MAX_TOKENS = 16_384


class Anthropic(HttpBackend):
    api = "anthropic"

    def headers(self, key: str) -> dict[str, str]:
        # The current version rejects any temperature. Both stream alike.
        version = "2026-10-21" if self.endpoint.temperature is None else "2023-06-01"
        return {"anthropic-version": version} | ({"x-api-key": key} if key else {})

    def chat_url(self, base: str) -> str:
        return f"{server_root(base)}/v1/messages"

    def body(self, name: str, messages: Sequence[Message], window: int | None) -> Json:
        return present(
            model=name,
            system="\n\n".join(each.text for each in messages if each.role == "system") or None,
            messages=join_roles([_message(each) for each in messages if each.role != "system"]),
            stream=True,
            max_tokens=self.endpoint.max_tokens or DEFAULT_MAX_TOKENS,
            temperature=self.endpoint.temperature,
        )

    def mended(self, body: Json, refusal: Misshapen) -> Json:
        """The body is already in the strictest form."""
        return body

    def read_event(self, event: Json) -> Delta:
        # An answer that was not streamed is one message; a stream opens with an empty one.
        message = pick(dict, event, "message") or event
        blocks = pick(list, message, "content") or [event.get("content_block"), event.get("delta")]
        details = pick(dict, event, "delta", "stop_details") or pick(dict, event, "stop_details")
        return Delta(
            text="".join(pick(str, block, "text") or "" for block in blocks),
            reasoning="".join(pick(str, block, "thinking") or "" for block in blocks),
            finish_reason=pick(str, event, "delta", "stop_reason") or pick(str, event, "stop_reason"),
            usage=present(**pick(dict, message, "usage") or {}),
            model=pick(str, message, "model"),
            request_id=pick(str, message, "id"),
            last=event.get("type") == "message_stop",
            refusal=pick(str, details, "explanation") or pick(str, details, "category"),
        )

    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        fresh = pick(int, usage, "input_tokens")
        cached = sum(pick(int, usage, f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
        return None if fresh is None else fresh + cached, pick(int, usage, "output_tokens")

    @property
    def _models_url(self) -> str:
        return f"{server_root(self.endpoint.url)}/v1/models"

    async def models(self) -> list[ModelInfo]:
        async with self.link() as link:
            return models_in(link, await self.listing(link, f"{self._models_url}?limit=1000"))

    async def window(self, name: str) -> int | None:
        if self.endpoint.window:
            return self.endpoint.window
        async with self.link() as link:
            for model in models_in(link, entries_of(await link.probe(f"{self._models_url}?limit=1000"))):
                if model.name == name:
                    return model.window
            # The list has only dated names, and this route resolves an alias.
            return window_of(await link.probe(f"{self._models_url}/{quote(name, safe='')}"))


def _message(message: Message) -> Json:
    return {"role": message.role, "content": list(map(_part, message.parts))}


def _part(part: Part) -> Json:
    if isinstance(part, Text):
        return text_part(part.text)
    media_type, data = split(part.url)
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
