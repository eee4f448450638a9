"""A body is a request as JSON.

These functions encode one, join its messages, and show it without its images' bytes.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from itertools import groupby
from typing import Any

from ..base.json_values import Json, pick, present


def text_part(text: str) -> Json:
    return {"type": "text", "text": text}


def join_roles(messages: Sequence[Json]) -> list[Json]:
    """Joins adjacent messages of one role, in whichever API's form they hold their images."""
    joined: list[Json] = []
    for role, adjacent in groupby(messages, key=_joinable_role):
        run = list(adjacent)
        joined += [_joined(role, run)] if role else run
    return joined


def _joinable_role(message: Json) -> str:
    """Calls and their results are matched message by message."""
    return "" if message["role"] == "tool" or "tool_calls" in message else message["role"]


def _joined(role: str, run: list[Json]) -> Json:
    contents = (message["content"] for message in run)
    pieces = [part for each in contents for part in ([text_part(each)] if isinstance(each, str) else each)]
    parts: list[Json] = []
    for is_text, adjacent in groupby(pieces, key=_is_plain):
        group = list(adjacent)
        parts += [text_part("\n\n".join(part["text"] for part in group))] if is_text else group
    return present(
        role=role,
        content=parts[0]["text"] if len(parts) == 1 and _is_plain(parts[0]) else parts,
        images=[image for message in run for image in message.get("images", ())] or None,
    )


def _is_plain(part: Json) -> bool:
    """A text with a mark for the cache must end where it does."""
    return part.keys() == {"type", "text"}


def messages_in(body: Json | None) -> list[Any]:
    return pick(list, body, "messages") or pick(list, body, "input") or []


def with_messages(body: Json, messages: list[Any]) -> Json:
    return body | {"input" if "input" in body else "messages": messages}


def encode_body(body: Mapping[str, Any]) -> bytes:
    """Compact UTF-8 JSON, with the keys in their own order."""
    return json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


_ENCODING = ";base64,"
_SIGNED = "<the model's reasoning, sent back unchanged>"


def split(url: str) -> tuple[str, str]:
    """A data URL's media type, and its base64."""
    head, _, data = url.rpartition(_ENCODING)
    return head.removeprefix("data:"), data


def describe(data: str) -> str:
    """Describes an image, to stand in for its base64. The digest tells two images of one size apart."""
    size = len(data) * 3 // 4 - data[-2:].count("=")
    amount = f"{size:,} bytes" if size < 1024 else f"{round(size / 1024):,} KB"
    return f"{amount}, id {sha256(data.encode()).hexdigest()[:8]}"


def with_data(message: Json, change: Callable[[str], str]) -> Json:
    """A message of any API, with each image's base64 changed. An imported receipt may have any shape."""

    def part(each: Any) -> Any:
        if data := split(url := pick(str, each, "image_url", "url") or "")[1]:
            return each | {"image_url": each["image_url"] | {"url": url.removesuffix(data) + change(data)}}
        if data := split(url := pick(str, each, "image_url") or "")[1]:
            return each | {"image_url": url.removesuffix(data) + change(data)}
        if data := pick(str, each, "source", "data") or "":
            return each | {"source": each["source"] | {"data": change(data)}}
        return each

    if parts := pick(list, message, "content"):
        message = message | {"content": list(map(part, parts))}
    if images := pick(list, message, "images"):
        message = message | {"images": [change(each) if isinstance(each, str) else each for each in images]}
    return message


def data_in(message: Json) -> list[str]:
    found: list[str] = []

    def note(data: str) -> str:
        found.append(data)
        return data

    with_data(message, note)
    return found


def has_images(body: Json | None) -> bool:
    return any(map(data_in, messages_in(body)))


def elided(body: Json) -> Json:
    """A body in its own shape, with a description where each image was."""
    messages = [with_data(each, lambda data: f"<{describe(data)}>") for each in messages_in(body)]
    return with_messages(body, messages)


def as_text(body: Json) -> Json:
    """A body in which every message's content is one text, with a line for each image and each call."""
    settings = {key: value for key, value in body.items() if key != "input"}
    return settings | {"messages": list(map(_flat, messages_in(body)))}


def _flat(message: Json) -> Json:
    match message.get("type"):
        case "reasoning":
            return {"role": "assistant", "content": _SIGNED}
        case "function_call":
            line = _call_line(message.get("call_id"), message.get("name"), message.get("arguments"))
            return {"role": "assistant", "content": line}
        case "function_call_output":
            return {"role": "tool", "content": _result_text(message.get("call_id"), message.get("output"))}
    pieces = [_SIGNED] if message.keys() & {"reasoning_content", "reasoning_details", "thinking"} else []
    if message.get("role") == "tool":
        pieces.append(_result_text(message.get("tool_call_id"), message.get("content")))
    elif parts := pick(list, message, "content"):
        pieces += map(_part_text, parts)
    elif content := message.get("content"):
        pieces.append(str(content))
    pieces += map(_line, data_in({"images": message.get("images")}))
    for call in pick(list, message, "tool_calls") or ():
        function = pick(dict, call, "function") or {}
        pieces.append(_call_line(pick(str, call, "id"), function.get("name"), function.get("arguments")))
    return {"role": message.get("role", ""), "content": "\n".join(pieces)}


def _part_text(part: Any) -> str:
    match pick(str, part, "type"):
        case "tool_use":
            return _call_line(part.get("id"), part.get("name"), part.get("input"))
        case "tool_result":
            return _result_text(part.get("tool_use_id"), part.get("content"))
        case "thinking" | "redacted_thinking":
            return _SIGNED
    return "\n".join(map(_line, data_in({"content": [part]}))) or pick(str, part, "text") or ""


def _result_text(id: object, text: object) -> str:
    return f"<the result of {id}>\n{text}"


def _call_line(id: object, name: object, arguments: object) -> str:
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return f"<the call {id}: {name} {written}>"


def _line(data: str) -> str:
    return f"<an image: {describe(data)}>"
