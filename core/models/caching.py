"""These functions mark where a provider should keep a request's beginning for later requests.

Providers that cache by themselves need no marks. Those that need them also charge more for what they keep.
"""

import re
from collections.abc import Sequence
from typing import Any

from ..base.json_values import Json
from .endpoint import Endpoint
from .messages import Message

CONTROL: Json = {"cache_control": {"type": "ephemeral"}}
BREAKPOINT: Json = {"prompt_cache_breakpoint": {"mode": "explicit"}}
MOST_CONTROLS = 4

_OPTIONS = "prompt_cache_options"
_FIRST_WITH_BREAKPOINTS = (5, 6)


def controlled(messages: Sequence[Message], has_tools: bool) -> set[int]:
    """Returns the places of Anthropic's marks. With tools, the next round repeats the whole request."""
    places = [place for place, message in enumerate(messages) if message.shared]
    if has_tools:
        places.append(len(messages) - 1)
    return set(places[-MOST_CONTROLS:])


def takes_breakpoints(endpoint: Endpoint, name: str) -> bool:
    """Earlier models, and other servers, refuse them."""
    version = re.match(r"gpt-(\d{1,2})(?:\.(\d{1,2}))?\b", name)
    if not (version and endpoint.is_of("openai", "api.openai.com")):
        return False
    return (int(version[1]), int(version[2] or 0)) >= _FIRST_WITH_BREAKPOINTS


def breakpoints(messages: Sequence[Message]) -> set[int]:
    """OpenAI matches only at a mark, and takes none on an answer. So each shared question keeps one."""
    shared = [place for place, message in enumerate(messages) if message.shared]
    questions = [
        place - 1 for place in range(1, max(shared, default=0) + 1) if messages[place].role == "assistant"
    ]
    return {place for place in shared + questions if messages[place].role == "user"}


def breakpoint_options(has_tools: bool) -> Json:
    """OpenAI's own mark on the last message would charge for keeping recall, which no later turn repeats."""
    return {} if has_tools else {_OPTIONS: {"mode": "explicit"}}


def marked(message: Json, mark: Json) -> Json:
    """Returns a written message with the mark on its last part."""
    content = message["content"]
    *parts, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*parts, last | mark]}


def unmarked(body: Json) -> Json:
    def bare(message: Any) -> Any:
        if not isinstance(parts := message.get("content"), list):
            return message
        kept = [
            {key: value for key, value in part.items() if key not in CONTROL | BREAKPOINT} for part in parts
        ]
        return message | {"content": kept}

    return {
        key: list(map(bare, value)) if key in ("messages", "input") else value
        for key, value in body.items()
        if key != _OPTIONS
    }
