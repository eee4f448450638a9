"""This reads a ChatGPT or Claude.ai chat into one common shape, a tree of messages."""

import re
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from ...core.base.text import one_line, storable
from ...core.graph.blobs import digest_of

_Table = dict[str, Any]
# Stands for a link in ChatGPT's page, and means nothing outside it.
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")
_ROLES: dict[str, Literal["user", "assistant"]] = {"user": "user", "human": "user", "assistant": "assistant"}


class MalformedError(Exception):
    """It says what is wrong with one chat."""


class Message(NamedTuple):
    id: str
    parent: str
    role: Literal["user", "assistant", ""] = (
        ""  # empty for one that is not shown, but holds the tree together
    )
    text: str = ""
    reasoning: str = ""
    model: str = ""
    created: str = ""
    files: tuple[tuple[str, str], ...] = ()  # name and text


class Chat(NamedTuple):
    service: str
    id: str
    title: str
    updated: str
    messages: list[Message]
    leaf: str


def looks_like_chat(item: object) -> bool:
    return not _table(item).keys().isdisjoint(("mapping", "chat_messages"))


def title_of(item: object) -> str:
    table = _table(item)
    return one_line(_text(table.get("title") or table.get("name")), 150)


def read_chat(item: object) -> Chat:
    table = _table(item)
    if isinstance(mapping := table.get("mapping"), dict):
        service, id = "chatgpt", _id(table.get("conversation_id") or table.get("id"))
        messages = [_chatgpt(key, node) for key, node in mapping.items()]
        leaf = _id(table.get("current_node"))
    elif isinstance(listed := table.get("chat_messages"), list):
        service, id = "claude", _id(table.get("uuid"))
        messages = []
        tree = any(_table(each).get("parent_message_uuid") for each in listed)
        for each in listed:
            in_line = messages and not (tree and "parent_message_uuid" in _table(each))
            messages.append(_claude(each, len(messages), messages[-1].id if in_line else ""))
        leaf = _id(table.get("current_leaf_message_uuid"))
    else:
        raise MalformedError("it has no list of messages")
    created = _time(table.get("create_time") or table.get("created_at"))
    updated = _time(table.get("update_time") or table.get("updated_at"))
    opening = next((each.text for each in messages if each.role == "user"), "")
    title = title_of(table) or one_line(opening, 60) or "Untitled"
    id = id or digest_of(f"{created} {title} {opening}")[:16]
    return Chat(service, id, title, updated or created, messages, leaf)


def _chatgpt(id: str, node: object) -> Message:
    if not isinstance(node, dict) or not isinstance(node.get("message"), dict | None):
        raise MalformedError("one of its messages is not an object")
    hidden = Message(storable(id), _id(node.get("parent")))
    message = _table(node.get("message"))
    metadata, content = _table(message.get("metadata")), _table(message.get("content"))
    role = _ROLES.get(_word(_table(message.get("author")).get("role")))
    to_a_tool = _word(message.get("recipient")) not in ("", "all")
    if not role or to_a_tool or metadata.get("is_visually_hidden_from_conversation") is True:
        return hidden
    parts = content.get("parts")
    text = _joined([_part(part) for part in (parts if isinstance(parts, list) else [parts])])
    text = text or _text(content.get("text"))
    reasoning = _joined([_text(each.get("content")) for each in _tables(content.get("thoughts"))])
    if role == "assistant" and "\ue200" in text:
        text = _CITATION.sub("", text)
    # The export has the names of uploads, but not their text.
    files = tuple((_text(each.get("name")) or "file", "") for each in _tables(metadata.get("attachments")))
    if not (text or reasoning or files):
        return hidden
    model, created = _text(metadata.get("model_slug")), _time(message.get("create_time"))
    return Message(hidden.id, hidden.parent, role, text, reasoning, model, created, files)


def _part(part: object) -> str:
    if not isinstance(part, dict):
        return _text(part)
    return "[Image]" if "image" in _word(part.get("content_type")) else _text(part.get("text"))


def _claude(message: object, index: int, previous: str) -> Message:
    if not isinstance(message, dict):
        raise MalformedError("one of its messages is not an object")
    id = _id(message.get("uuid")) or f"message-{index + 1}"
    parent = _id(message.get("parent_message_uuid")) or previous
    blocks = _tables(message.get("content"))

    def written(kind: str) -> str:
        return _joined([_text(each.get(kind)) for each in blocks if _word(each.get("type")) == kind])

    files = [
        (_text(each.get("file_name")) or "pasted text", _text(each.get("extracted_content")))
        for each in _tables(message.get("attachments"))
    ]
    named = {name for name, _ in files}
    uploads = (_text(each.get("file_name")) for each in _tables(message.get("files")))
    files += [(name, "") for name in uploads if name and name not in named]
    role: Literal["user", "assistant", ""] = _ROLES.get(_word(message.get("sender"))) or ""
    # The last resort is for a kind of block that we do not know.
    text = written("text") or _text(message.get("text")) or _joined([_text(b.get("text")) for b in blocks])
    created = _time(message.get("created_at"))
    return Message(id, parent, role, text, written("thinking"), "", created, tuple(files))


def _table(value: object) -> _Table:
    return value if isinstance(value, dict) else {}


def _tables(value: object) -> list[_Table]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(value: object) -> str:
    return storable(value) if isinstance(value, str) else ""


def _word(value: object) -> str:
    return value.strip().lower() if isinstance(value, str) else ""


def _id(value: object) -> str:
    return str(value) if type(value) is int else _text(value)


def _joined(texts: list[str]) -> str:
    return "\n\n".join(text for text in texts if text and not text.isspace())


def _time(value: Any) -> str:
    """It reads seconds, milliseconds or ISO 8601. A bad time is ignored, so that the chat is not lost."""
    try:
        try:
            seconds = float(value)
            moment = datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        except ValueError:
            moment = datetime.fromisoformat(value.strip().upper())
            moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, AttributeError, OverflowError, OSError):
        return ""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
