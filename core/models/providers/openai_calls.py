"""This module reads and writes calls to tools in the form of chat completions, with each server's quirks."""

from dataclasses import dataclass, field
from typing import Any

from ...base.json_values import Json, pick, present
from ..messages import Message, Signed, ToolUse
from ..tool_calls import Gatherer, arguments_text, as_json, result_text

# DeepSeek wants the first back, and vLLM the second. OpenRouter's details replace both.
_REASONING = ("reasoning_content", "reasoning")
_DETAILS = "reasoning_details"
_EXTRA = "extra_content"  # where Gemini puts a call's thought signature


@dataclass
class _Pieces:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Json | None = None

    def is_continued_by(self, id: str, name: str, arguments: str) -> bool:
        """Servers omit the index, give every call the same one, or repeat the id and name in each piece."""
        if not (name and self.name):
            return True
        if name != self.name or (id and id != self.id):
            return False
        last = next((piece.rstrip() for piece in reversed(self.arguments) if piece.strip()), "")
        return not (last.endswith("}") and arguments.lstrip().startswith("{"))


class Fragments(Gatherer):
    def __init__(self, api: str) -> None:
        super().__init__(api)
        self._calls: list[_Pieces] = []
        self._open: dict[int | str | None, _Pieces] = {}
        self._thoughts: dict[str, list[str]] = {}
        self._details: list[Json] = []

    def add(self, event: Json) -> None:
        choice = pick(dict, event, "choices", 0)
        message = pick(dict, choice, "delta") or pick(dict, choice, "message")
        for name in _REASONING:
            if (thought := pick(str, message, name)) is not None:
                self._thoughts.setdefault(name, []).append(thought)
        for detail in pick(list, message, _DETAILS) or ():
            if isinstance(detail, dict):
                self._add_detail(detail)
        for piece in pick(list, message, "tool_calls") or ():
            self._add_piece(piece)

    def _add_piece(self, piece: Any) -> None:
        function = pick(dict, piece, "function") or {}
        id, name = pick(str, piece, "id") or "", pick(str, function, "name") or ""
        arguments, index = as_json(function.get("arguments")), pick(int, piece, "index")
        call = self._open.get(index)
        if index is None and id in self._open:
            call = self._open[id]
        if not (call and call.is_continued_by(id, name, arguments)):
            self._calls.append(call := _Pieces())
        self._open[index] = self._open[None] = call
        if id:
            self._open[id] = call
        call.id, call.name = call.id or id, call.name or name
        call.arguments.append(arguments)
        call.extra = pick(dict, piece, _EXTRA) or call.extra

    def _add_detail(self, detail: Json) -> None:
        """A thought comes in pieces, of which the last has the signature. Encrypted ones come whole."""
        words = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
        last = self._details[-1] if self._details else {}
        is_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if words and is_same and not last.get("signature"):
            joined = (pick(str, last, words) or "") + (pick(str, detail, words) or "")
            last |= {key: value for key, value in detail.items() if value} | {words: joined}
        else:
            self._details.append(detail)

    def take(self) -> tuple[list[ToolUse], list[Signed]]:
        calls: list[ToolUse] = []
        blocks: list[Json] = []
        for each in self._calls:
            if each.name or any(each.arguments):
                calls.append(self.call(each.id, each.name, "".join(each.arguments)))
                blocks += [{"call": calls[-1].id, _EXTRA: each.extra}] if each.extra else []
        if not calls:
            return [], []
        if self._details:
            blocks.append({_DETAILS: self._details})
        elif name := next((name for name in _REASONING if name in self._thoughts), ""):
            blocks.append({name: "".join(self._thoughts[name])})
        self._calls, self._open, self._thoughts, self._details = [], {}, {}, []
        return calls, self.signed(blocks)


def calling(message: Message, api: str) -> Json:
    written: Json = {"role": message.role, "content": message.text or None}
    extras: dict[str, Json] = {}
    for block in message.signed(api):
        if "call" in block:
            extras[block["call"]] = block[_EXTRA]
        else:
            written |= block
    written["tool_calls"] = [
        present(
            id=call.id,
            type="function",
            function={"name": call.name, "arguments": arguments_text(call)},
            extra_content=extras.get(call.id),
        )
        for call in message.calls
    ]
    return written


def results(message: Message) -> list[Json]:
    return [
        {"role": "tool", "tool_call_id": each.id, "content": result_text(each)} for each in message.results
    ]
