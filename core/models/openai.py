"""OpenAI's chat completions, as most servers speak them."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from .endpoint import Model
from .wire import Delta, Json, Message, pick, present, text_part


def chat_url(base: str) -> str:
    return f"{base.rstrip('/')}/chat/completions"


def build_body(model: Model, messages: Sequence[Message], window: int | None) -> Json:
    endpoint = model.endpoint
    host = urlsplit(endpoint.url).hostname or ""
    # OpenAI's reasoning models reject the old name, and some other servers ignore the new one.
    cap = "max_completion_tokens" if host == "api.openai.com" else "max_tokens"
    body = present(
        model=model.name,
        messages=list(map(_as_object, messages)),
        stream=True,
        stream_options={"include_usage": True},
        temperature=endpoint.temperature,
        **{cap: endpoint.max_tokens},
    )
    if f".{host}".endswith(".openrouter.ai") or endpoint.name == "openrouter":
        # Left on, it cuts the middle out of a prompt that does not fit.
        body["plugins"] = [{"id": "context-compression", "enabled": False}]
    return body


def _as_object(message: Message) -> Json:
    role, text, image = message
    if image is None:
        return {"role": role, "content": text}
    return {
        "role": role,
        "content": [text_part(text), {"type": "image_url", "image_url": {"url": image.url}}],
    }


def read_event(event: Json) -> Delta:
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


def count_tokens(usage: Json | None) -> tuple[int | None, int | None]:
    sent, written = pick(int, usage, "prompt_tokens"), pick(int, usage, "completion_tokens")
    # Some servers count reasoning in the total alone.
    if sent and (total := pick(int, usage, "total_tokens")) and total - sent > (written or 0):
        return sent, total - sent
    return sent, written
