"""This backend speaks Anthropic's messages API."""

from collections.abc import Sequence
from urllib.parse import quote

from ...base.json_values import Json, pick, present
from ..backend import Delta
from ..bodies import join_roles, split, text_part
from ..caching import CONTROL, controlled, marked
from ..endpoint import ModelInfo, server_root
from ..failures import Misshapen, NoCacheMarks
from ..http_backend import HttpBackend, entries_of, models_in, window_of
from ..messages import Image, Message, Signed, ToolResult, ToolSpec, ToolUse
from ..tool_calls import Gatherer, arguments_object, as_json, result_text

# The API requires a cap, and reasoning spends it too.
DEFAULT_MAX_TOKENS = 16_384


_THOUGHTS = ("thinking", "redacted_thinking")
_STREAMED = ("text", "thinking", "signature", "partial_json")


class _Blocks(Gatherer):
    def __init__(self, api: str) -> None:
        super().__init__(api)
        self._blocks: list[Json] = []
        self._open: dict[int | None, Json] = {}

    def add(self, event: Json) -> None:
        self._blocks += [each for each in pick(list, event, "content") or () if isinstance(each, dict)]
        index = pick(int, event, "index")
        if block := pick(dict, event, "content_block"):
            self._blocks.append(block)
            self._open[index] = block
        elif block := self._open.get(index):
            for field in _STREAMED:
                if piece := pick(str, event, "delta", field):
                    block[field] = (pick(str, block, field) or "") + piece

    def take(self) -> tuple[list[ToolUse], list[Signed]]:
        """A signature covers all that is before it, so every block up to the last signed one is kept."""
        calls: list[ToolUse] = []
        kept: list[Json] = []
        signed = 0
        for block in self._blocks:
            if block.get("type") == "tool_use":
                arguments = as_json(block.get("partial_json") or block.get("input"))
                calls.append(self.call(pick(str, block, "id"), pick(str, block, "name"), arguments))
                kept.append(_use(calls[-1]))
            elif block.get("type") in _THOUGHTS:
                kept.append(block)
                signed = len(kept)
            elif text := pick(str, block, "text"):
                kept.append(text_part(text))
        self._blocks = []
        return calls, self.signed(kept[:signed] if calls else ())


class Anthropic(HttpBackend):
    api = "anthropic"
    gatherer = _Blocks

    def headers(self, key: str) -> dict[str, str]:
        # The current version rejects any temperature. Both stream alike.
        version = "2026-10-21" if self.endpoint.temperature is None else "2023-06-01"
        return {"anthropic-version": version} | ({"x-api-key": key} if key else {})

    def chat_url(self, base: str) -> str:
        return f"{server_root(base)}/v1/messages"

    def body(
        self, name: str, messages: Sequence[Message], window: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Json:
        marks = controlled(messages, bool(tools))
        written = [
            marked(_message(each), CONTROL) if place in marks else _message(each)
            for place, each in enumerate(messages)
            if each.role != "system"
        ]
        return present(
            model=name,
            system="\n\n".join(each.text for each in messages if each.role == "system") or None,
            messages=join_roles(written),
            tools=list(map(_spec, tools)) or None,
            stream=True,
            max_tokens=self.endpoint.max_tokens or DEFAULT_MAX_TOKENS,
            temperature=self.endpoint.temperature,
        )

    def mended(self, body: Json, refusal: Misshapen) -> Json:
        """The body is already in the strictest form, but a server that copies the API may know no marks."""
        return refusal.mend(body) if isinstance(refusal, NoCacheMarks) else body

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
        cached = sum(each or 0 for each in self.cached(usage))
        return None if fresh is None else fresh + cached, pick(int, usage, "output_tokens")

    def cached(self, usage: Json | None) -> tuple[int | None, int | None]:
        return pick(int, usage, "cache_read_input_tokens"), pick(int, usage, "cache_creation_input_tokens")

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


def _spec(tool: ToolSpec) -> Json:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _message(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "user", "content": list(map(_result, message.results))}
    if not message.calls:
        return {"role": message.role, "content": [text_part(message.text), *map(_image, message.images)]}
    signed = message.signed(Anthropic.api)
    text = message.text.removeprefix("".join(block.get("text", "") for block in signed))
    said = [text_part(text)] if text.strip() else []
    placed = {block.get("id") for block in signed}
    calls = [_use(call) for call in message.calls if call.id not in placed]
    return {"role": message.role, "content": signed + said + calls}


def _use(call: ToolUse) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_object(call)}


def _result(result: ToolResult) -> Json:
    return present(
        type="tool_result", tool_use_id=result.id, content=result_text(result), is_error=result.failed or None
    )


def _image(image: Image) -> Json:
    media_type, data = split(image.url)
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
