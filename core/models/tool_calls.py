"""The backends share these means of gathering calls to tools from a stream, and of sending them back."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from ..base.json_values import Json
from .messages import Signed, ToolResult, ToolSpec, ToolUse


class Gatherer(ABC):
    """It holds the pieces of one reply's calls and signed reasoning until they are whole."""

    def __init__(self, api: str) -> None:
        self.api = api
        self._ids: set[str] = set()

    @abstractmethod
    def add(self, event: Json) -> None: ...

    @abstractmethod
    def take(self) -> tuple[list[ToolUse], list[Signed]]:
        """Gives what has arrived since it was last asked. It is asked only once the reply has ended."""

    def call(self, id: str | None, name: str | None, arguments: str) -> ToolUse:
        """Results are matched by id, so a missing or repeated one is replaced."""
        if not id or id in self._ids:
            id = secrets.token_hex(5)[:9]  # Mistral takes nine letters or digits, and nothing else
        self._ids.add(id)
        return ToolUse(_mended(id), _mended(name or "unnamed"), _mended(arguments.strip() or "{}"))

    def signed(self, blocks: Iterable[Json]) -> list[Signed]:
        return [Signed(self.api, json.loads(_mended(as_json(block)))) for block in blocks]


def _mended(text: str) -> str:
    """Joins the halves of a character that two events shared, and replaces a lone half."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_json(value: Any) -> str:
    """Servers send arguments as text or as an object, whatever their API says."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def arguments_object(call: ToolUse) -> Json:
    """Servers refuse a history with arguments that are no object. The wrapper shows the model its slip."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(call.arguments, type=Json)
    return {"INVALID_JSON": call.arguments}


def arguments_text(call: ToolUse) -> str:
    parsed = arguments_object(call)
    return as_json(parsed) if "INVALID_JSON" in parsed else call.arguments


def result_text(result: ToolResult) -> str:
    """Some providers refuse an empty result."""
    return result.text if result.text.strip() else "(no output)"


def function_spec(tool: ToolSpec) -> Json:
    return {"type": "function", "function": tool._asdict()}
