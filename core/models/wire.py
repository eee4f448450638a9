"""What the adapters share: the shape of a conversation, and of one streamed event."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol, TypeVar

from ..text.tokens import estimate_message
from .endpoint import Model

Json = dict[str, Any]
Messages = Sequence[tuple[str, str]]
T = TypeVar("T")


class Image(NamedTuple):
    name: str
    url: str  # a data URL
    tokens: int  # a guess: every model prices an image its own way


class Message(NamedTuple):
    role: str
    content: str
    image: Image | None = None


Conversation = Sequence[Message | tuple[str, str]]


class Delta(NamedTuple):
    """What one event adds to an answer."""

    text: str | None = None
    reasoning: str | None = None
    finish_reason: str | None = None
    usage: Json | None = None
    model: str | None = None
    request_id: str | None = None
    last: bool = False
    refusal: str | None = None  # the provider's words on why it will not answer
    cited: Sequence[tuple[str, str]] = ()  # the address and the title of each page that the answer cites


class Adapter(Protocol):
    """One API's dialect. Each adapter is a module."""

    def chat_url(self, base: str) -> str: ...
    def build_body(self, model: Model, messages: Sequence[Message], window: int | None) -> Json: ...
    def read_event(self, event: Json) -> Delta: ...
    def count_tokens(self, usage: Json | None) -> tuple[int | None, int | None]: ...


def pick(kind: type[T], value: Any, *path: str | int) -> T | None:
    """The value at `path` if it is a `kind`. Servers omit, null and reshape fields freely."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value if type(value) is kind else None


def present(**fields: Any) -> Json:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def join_roles(messages: Sequence[Json]) -> list[Json]:
    """Adjacent messages of one role as one, in whichever API's form they hold their images."""
    return [_joined(role, list(run)) for role, run in groupby(messages, key=lambda message: message["role"])]


def _joined(role: str, run: list[Json]) -> Json:
    contents = (message["content"] for message in run)
    pieces = [part for each in contents for part in ([text_part(each)] if isinstance(each, str) else each)]
    parts: list[Json] = []
    for is_text, adjacent in groupby(pieces, key=lambda part: part["type"] == "text"):
        group = list(adjacent)
        parts += [text_part("\n\n".join(part["text"] for part in group))] if is_text else group
    return present(
        role=role,
        content=parts[0]["text"] if len(parts) == 1 and "text" in parts[0] else parts,
        images=[image for message in run for image in message.get("images", ())] or None,
    )


def size(messages: Conversation) -> int:
    sent = (Message(*each) for each in messages)
    return sum(estimate_message(content) + (image.tokens if image else 0) for _, content, image in sent)


def encode_body(body: Mapping[str, Any]) -> bytes:
    """Compact UTF-8 JSON, with the keys in their own order."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
