"""A message is a role and a list of parts. Each backend writes the parts in its provider's own form."""

import json
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..base.json_values import Json
from ..base.text import storable
from ..graph import context
from ..text.tokens import estimate_message

LEAST_CACHED = 512  # tokens; no provider keeps a shorter beginning


class Text(NamedTuple):
    text: str


class Image(NamedTuple):
    name: str
    url: str  # a data URL
    tokens: int  # a guess: every model prices an image its own way


class ToolUse(NamedTuple):
    """The model asks for a call. It is a part of an assistant's message."""

    id: str
    name: str
    arguments: str  # as the model wrote them, which may not be JSON


class ToolResult(NamedTuple):
    """It is a part of the message of the role "tool" that follows the calls."""

    id: str
    name: str
    text: str
    failed: bool = False


class Signed(NamedTuple):
    """It is reasoning that a provider wants back unchanged, for as long as its calls are being answered."""

    api: str
    block: Json


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: Json  # a JSON schema


Part = Text | Image | ToolUse | ToolResult | Signed


class Message(Struct, frozen=True):
    role: str
    parts: tuple[Part, ...]
    shared: bool = False  # later requests are likely to start with all that ends here

    @classmethod
    def of(cls, role: str, text: str, image: Image | None = None) -> "Message":
        said = Text(storable(text))
        return cls(role, (said, image) if image else (said,))

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def images(self) -> list[Image]:
        return [part for part in self.parts if isinstance(part, Image)]

    @property
    def calls(self) -> list[ToolUse]:
        return [part for part in self.parts if isinstance(part, ToolUse)]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]

    def signed(self, api: str) -> list[Json]:
        """A provider refuses what another has signed."""
        return [part.block for part in self.parts if isinstance(part, Signed) and part.api == api]


# A prompt of our own is plain pairs of a role and a text.
Messages = Sequence[tuple[str, str]]
Conversation = Sequence[Message | tuple[str, str]]


def as_messages(conversation: Conversation) -> list[Message]:
    return [each if isinstance(each, Message) else Message.of(*each) for each in conversation]


def size(conversation: Conversation, tools: Sequence[ToolSpec] = ()) -> int:
    offered = sum(estimate_message(json.dumps(tool._asdict(), ensure_ascii=False)) for tool in tools)
    return offered + sum(
        estimate_message(message.text) + sum(map(_size_beside_text, message.parts))
        for message in as_messages(conversation)
    )


def _size_beside_text(part: Part) -> int:
    match part:
        case Text():
            return 0
        case Image():
            return part.tokens
        case ToolUse():
            return estimate_message(f"{part.id} {part.name} {part.arguments}")
        case ToolResult():
            return estimate_message(f"{part.id} {part.text}")
        case Signed():
            # Most of it is encrypted, and is charged as the words that it stands for.
            return len(json.dumps(part.block, ensure_ascii=False).encode()) // 4


def image_of(request: context.Request, part: context.Part) -> Image | None:
    if not part.image:
        return None
    name = next(
        each.name for each in request.canvas.nodes[part.node].attachments if each.id == part.attachment
    )
    return Image(name, part.image, max(0, part.tokens - estimate_message(part.content)))


def messages_of(request: context.Request) -> list[Message]:
    messages = [Message.of(part.role, part.content, image_of(request, part)) for part in request.parts]
    sizes = list(accumulate(part.tokens for part in request.parts))
    for place in _shared_ends(request):
        messages[place] = replace(messages[place], shared=sizes[place] >= LEAST_CACHED)
    return messages


def _shared_ends(request: context.Request) -> list[int]:
    """They are the end of what precedes the conversation, the latest fork, and the last answer."""
    canvas, parts = request.canvas, request.parts

    def is_fork(place: int) -> bool:
        return sum(wire.on and wire.kind == "path" for wire in canvas.outgoing[parts[place].node]) > 1

    opening = [
        place
        for place, part in enumerate(request.opening)
        if part.role == "user" and part.attachment != "recall"
    ]
    answers = [place for place, part in enumerate(parts) if part.role == "assistant"]
    return opening[-1:] + list(filter(is_fork, answers[:-1]))[-1:] + answers[-1:]
