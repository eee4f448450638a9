"""This backend speaks OpenAI's Responses API, which is the only one that some of its models have."""

from collections.abc import Sequence
from typing import Any

from ...base.json_values import Json, pick, present
from .. import caching
from ..backend import Delta
from ..failures import Misshapen, RolesMustAlternate
from ..messages import Message, Signed, ToolSpec, ToolUse
from ..tool_calls import Gatherer, arguments_text, as_json, result_text
from .openai import RESPONSES, OpenAI

_ENDS = ("response.completed", "response.incomplete")
_THOUGHTS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")


class _Items(Gatherer):
    def __init__(self, api: str) -> None:
        super().__init__(api)
        self._items: list[Any] = []

    def add(self, event: Json) -> None:
        if event.get("type") == "response.output_item.done":
            self._items.append(event.get("item"))
        elif not self._items and _finish(event):
            self._items = pick(list, event.get("response", event), "output") or []

    def take(self) -> tuple[list[ToolUse], list[Signed]]:
        """Reasoning is valid only with the items that followed it, so they are all kept."""
        items = [item for item in self._items if isinstance(item, dict)]
        self._items = []
        calls: list[ToolUse] = []
        for item in items:
            if item.get("type") == "function_call":
                call = self.call(
                    pick(str, item, "call_id"), pick(str, item, "name"), as_json(item.get("arguments"))
                )
                calls.append(call)
                item.update(_call(call))
        # The server has stored nothing, so it cannot look up reasoning that came as a bare id.
        thoughts = [item for item in items if item.get("type") == "reasoning"]
        are_whole = all(item.get("encrypted_content") or item.get("content") for item in thoughts)
        return calls, self.signed(items if calls and are_whole else ())


class Responses(OpenAI):
    api = RESPONSES
    gatherer = _Items

    @classmethod
    def base_url(cls, typed: str) -> str:
        return super().base_url(typed).removesuffix("/responses")

    def chat_url(self, base: str) -> str:
        return f"{base.rstrip('/')}/responses"

    def body(
        self, name: str, messages: Sequence[Message], window: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Json:
        takes_marks = caching.takes_breakpoints(self.endpoint, name)
        marks = caching.breakpoints(messages) if takes_marks else set()
        items: list[Json] = []
        for place, message in enumerate(messages):
            items += _items(message, place in marks)
        return present(
            model=name,
            input=items,
            # Left unsaid, `strict` makes every optional parameter a required one.
            tools=[{"type": "function", **tool._asdict(), "strict": False} for tool in tools] or None,
            include=["reasoning.encrypted_content"] if tools else None,
            stream=True,
            store=False,  # or the provider keeps the conversation for a month
            truncation="disabled",
            temperature=self.endpoint.temperature,
            max_output_tokens=self.endpoint.max_tokens,
            **caching.breakpoint_options(bool(tools)) if takes_marks else {},
        )

    def mended(self, body: Json, refusal: Misshapen) -> Json:
        """Items are not chat messages, and cannot be joined as those are."""
        return body if isinstance(refusal, RolesMustAlternate) else refusal.mend(body)

    def error_in(self, event: Json) -> Json | None:
        if event.get("type") == "response.failed":
            return {"error": pick(dict, event, "response", "error") or "no reason given"}
        return event if event.get("type") == "error" else super().error_in(event)

    def read_event(self, event: Json) -> Delta:
        kind, piece = pick(str, event, "type"), pick(str, event, "delta")
        response = pick(dict, event, "response") or event
        # An answer that was not streamed is one response, and a stream ends with a copy of it.
        parts = [
            part for item in pick(list, event, "output") or () for part in pick(list, item, "content") or ()
        ]
        notes = [
            event.get("annotation"),
            *(note for part in parts for note in pick(list, part, "annotations") or ()),
        ]
        if kind == "response.reasoning_summary_part.done":
            kind, piece = _THOUGHTS[0], "\n\n"
        return Delta(
            text=piece if kind == "response.output_text.delta" else _joined(parts, "output_text", "text"),
            reasoning=piece if kind in _THOUGHTS else _joined(parts, "reasoning_text", "text"),
            refusal=piece if kind == "response.refusal.delta" else _joined(parts, "refusal", "refusal"),
            finish_reason=_finish(event),
            usage=pick(dict, response, "usage"),
            model=pick(str, response, "model"),
            request_id=pick(str, response, "id"),
            last=kind in _ENDS,
            cited=[
                (url, pick(str, note, "title") or "") for note in notes if (url := pick(str, note, "url"))
            ],
        )

    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        return pick(int, usage, "input_tokens"), pick(int, usage, "output_tokens")

    def cached(self, usage: Json | None) -> tuple[int | None, int | None]:
        details = pick(dict, usage, "input_tokens_details")
        return pick(int, details, "cached_tokens"), pick(int, details, "cache_write_tokens")


def _finish(event: Json) -> str | None:
    if event.get("type") in _ENDS:
        status = event["type"].removeprefix("response.")
    elif event.get("object") == "response":
        status = pick(str, event, "status")
    else:
        return None
    return pick(str, event.get("response", event), "incomplete_details", "reason") or status


def _joined(parts: list[Any], kind: str, field: str) -> str:
    return "".join(pick(str, part, field) or "" for part in parts if pick(str, part, "type") == kind)


def _items(message: Message, is_marked: bool) -> list[Json]:
    if message.role == "tool":
        return [
            {"type": "function_call_output", "call_id": each.id, "output": result_text(each)}
            for each in message.results
        ]
    if message.calls:
        said = [{"role": message.role, "content": message.text}] if message.text else []
        return message.signed(RESPONSES) or said + list(map(_call, message.calls))
    if not (message.images or is_marked):
        return [{"role": message.role, "content": message.text}]
    images = [{"type": "input_image", "image_url": image.url, "detail": "auto"} for image in message.images]
    item = {"role": message.role, "content": [{"type": "input_text", "text": message.text}, *images]}
    return [caching.marked(item, caching.BREAKPOINT) if is_marked else item]


def _call(call: ToolUse) -> Json:
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments_text(call)}
