"""This tells which service an exported chat is from, and reads it."""

from ...core.base.text import one_line
from ...core.graph.blobs import digest_of
from . import chatgpt, claude
from .documents import written
from .fields import id_of, table, text_of, time_of
from .messages import Chat, MalformedError


def looks_like_chat(item: object) -> bool:
    return not table(item).keys().isdisjoint(("mapping", "chat_messages"))


def title_of(item: object) -> str:
    fields = table(item)
    return one_line(text_of(fields.get("title") or fields.get("name")), 150)


def read_chat(item: object) -> Chat:
    fields = table(item)
    if isinstance(mapping := fields.get("mapping"), dict):
        service, id = "chatgpt", id_of(fields.get("conversation_id") or fields.get("id"))
        messages, leaf = chatgpt.messages(mapping), id_of(fields.get("current_node"))
    elif isinstance(listed := fields.get("chat_messages"), list):
        service, id = "claude", id_of(fields.get("uuid"))
        messages, leaf = claude.messages(listed), id_of(fields.get("current_leaf_message_uuid"))
    else:
        raise MalformedError("it has no list of messages")
    created = time_of(fields.get("create_time") or fields.get("created_at"))
    updated = time_of(fields.get("update_time") or fields.get("updated_at"))
    opening = next((each.bare for each in messages if each.role == "user"), "")
    title = title_of(fields) or one_line(opening, 60) or "Untitled"
    id = id or digest_of(f"{created} {title} {opening}")[:16]
    return Chat(service, id, title, updated or created, written(messages), leaf)
