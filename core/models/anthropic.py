"""Anthropic's messages API."""

from collections.abc import Sequence

from .endpoint import Endpoint, Model, server_root
from .images import split
from .wire import Delta, Json, Message, join_roles, pick, present, text_part

# The API requires a cap, and reasoning spends it too.
DEFAULT_MAX_TOKENS = 16_384


def chat_url(base: str) -> str:
    return f"{server_root(base)}/v1/messages"


def api_version(endpoint: Endpoint) -> str:
    # The current version rejects any temperature. Both stream alike.
    return "2026-10-21" if endpoint.temperature is None else "2023-06-01"


def build_body(model: Model, messages: Sequence[Message], window: int | None) -> Json:
    return present(
        model=model.name,
        system="\n\n".join(each.content for each in messages if each.role == "system") or None,
        messages=join_roles([_as_object(each) for each in messages if each.role != "system"]),
        stream=True,
        max_tokens=model.endpoint.max_tokens or DEFAULT_MAX_TOKENS,
        temperature=model.endpoint.temperature,
    )


def _as_object(message: Message) -> Json:
    role, text, image = message
    if image is None:
        return {"role": role, "content": text}
    media_type, data = split(image.url)
    source = {"type": "base64", "media_type": media_type, "data": data}
    return {"role": role, "content": [text_part(text), {"type": "image", "source": source}]}


def read_event(event: Json) -> Delta:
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


def count_tokens(usage: Json | None) -> tuple[int | None, int | None]:
    fresh = pick(int, usage, "input_tokens")
    cached = sum(pick(int, usage, f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
    return None if fresh is None else fresh + cached, pick(int, usage, "output_tokens")
