"""This reads the messages of a ChatGPT chat, with their citations and canvas documents."""

import json
import re

from ...core.base.text import storable
from .fields import Table, id_of, joined, table, tables, text_of, time_of, word
from .messages import ROLES, Edit, MalformedError, Message, link, mark, upload

_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")
# Each stands for something that ChatGPT's page draws, and means nothing outside it.
_WIDGET = re.compile(
    "( ?)(\ue200[^\ue200\ue201]*\ue201|【\\d+(?::\\d+)?†[^【】\n]*】"
    r"|:contentReference\[oaicite:\d+\]\{index=\d+\})|[\ue203\ue204\ue206]"
)
_ORNAMENTS = ("image_group", "i")  # pictures from the web, which illustrate an answer
_PICTURE = mark("a picture")


def messages(mapping: Table) -> list[Message]:
    # Only the tool's reply says which document a call worked on.
    documents = {
        id_of(node.get("parent")): id_of(table(canvas).get("textdoc_id"))
        for node in map(table, mapping.values())
        if (canvas := table(table(node.get("message")).get("metadata")).get("canvas"))
    }
    return [_message(storable(id), node, documents.get(id, "")) for id, node in mapping.items()]


def _message(id: str, node: object, document: str) -> Message:
    if not isinstance(node, dict) or not isinstance(node.get("message"), dict | None):
        raise MalformedError("one of its messages is not an object")
    hidden = Message(id, id_of(node.get("parent")))
    message = table(node.get("message"))
    if not message:
        return hidden
    metadata, content = table(message.get("metadata")), table(message.get("content"))
    author, recipient = table(message.get("author")), word(message.get("recipient"))
    role = ROLES.get(word(author.get("role")))
    parts = listed if isinstance(listed := content.get("parts"), list) else [listed]
    bare = joined([_part(part, "[Image]") for part in parts]) or text_of(content.get("text"))
    model, created = text_of(metadata.get("model_slug")), time_of(message.get("create_time"))
    hidden = hidden._replace(model=model, created=created)
    if recipient in ("canmore.create_textdoc", "canmore.update_textdoc"):
        return hidden._replace(pieces=_edits(bare, document or id if "create" in recipient else document))
    if recipient not in ("", "all") or metadata.get("is_visually_hidden_from_conversation") is True:
        return hidden
    if not role:
        return hidden._replace(pieces=_drawn(author, parts, metadata))
    text = joined([_part(part, _PICTURE) for part in parts]) or bare
    reasoning = joined([text_of(each.get("content")) for each in tables(content.get("thoughts"))])
    if role == "assistant":
        bare, text = _CITATION.sub("", bare), _resolved(text, metadata)
    # An uploaded picture is listed twice, and has its mark in the text.
    files = tuple(
        (name, "") if _PICTURE in text and "image" in word(each.get("mime_type")) else upload(name)
        for each in tables(metadata.get("attachments"))
        for name in [text_of(each.get("name")) or "file"]
    )
    if not (bare or reasoning or files):
        return hidden
    return Message(id, hidden.parent, role, text, reasoning, model, created, files, bare=bare)


def _part(part: object, picture: str) -> str:
    if not isinstance(part, dict):
        return text_of(part)
    return picture if _is_picture(part) else text_of(part.get("text"))


def _is_picture(part: object) -> bool:
    return "image" in word(table(part).get("content_type"))


def _drawn(author: Table, parts: list[object], metadata: Table) -> tuple[str, ...]:
    """The pictures and charts that a tool made for the user. Those that it only looked at come with text."""
    if word(author.get("role")) != "tool" or word(author.get("name")).startswith(("computer", "container")):
        return ()
    outputs = tables(table(metadata.get("aggregate_result")).get("messages"))
    charts = tuple(mark("a chart") for each in outputs if each.get("message_type") == "image")
    return (_PICTURE,) * len(parts) if all(map(_is_picture, parts)) else charts


def _edits(arguments: str, document: str) -> tuple[str | Edit, ...]:
    try:
        call = table(json.loads(arguments, strict=False))
    except (ValueError, RecursionError):
        # A call that was stopped halfway still holds what had been written.
        return (Edit(document, "unfinished document", arguments),) if arguments else ()
    if "content" in call:
        return (Edit(document, text_of(call.get("name")), text_of(call["content"])),)
    edits = []
    for each in tables(call.get("updates")):
        pattern, new = text_of(each.get("pattern")), text_of(each.get("replacement"))
        old = None if pattern == ".*" else pattern
        edits.append(Edit(document, "", new, old, is_pattern=True, everywhere=each.get("multiple") is True))
    return tuple(edits) or (mark("a canvas document"),)


def _resolved(text: str, metadata: Table) -> str:
    if not _WIDGET.search(text):
        return text
    references = {
        text_of(each.get("matched_text")): each for each in tables(metadata.get("content_references"))
    }
    # Older chats list their sources by position, which is counted in more than one way.
    cited = tables(metadata.get("citations"))
    daggers = [found[2] for found in _WIDGET.finditer(text) if found[2] and found[2][0] == "【"]
    if len(daggers) != len(cited):
        spans = ((each.get("start_ix"), each.get("end_ix")) for each in cited)
        daggers = [text[start:end] if type(start) is type(end) is int else "" for start, end in spans]
    references |= {dagger: table(each.get("metadata")) for dagger, each in zip(daggers, cited, strict=True)}

    def shown(found: re.Match[str]) -> str:
        if not found[2]:
            return ""
        kind, *arguments = found[2].strip("\ue200\ue201").split("\ue202")
        reference = references.get(found[2], {})
        if kind in ("cite", "filecite") or found[2][0] != "\ue200":
            sources = _sources(reference)
            return f" {sources}" if sources else ""
        drawn = _widget(kind, arguments, reference)
        return found[1] + drawn if drawn else ""

    return _WIDGET.sub(shown, text).rstrip()


def _sources(reference: Table) -> str:
    items = tables(reference.get("items")) or tables(reference.get("fallback_items")) or [reference]
    items = [each for item in items for each in (item, *tables(item.get("supporting_websites")))]
    links = dict.fromkeys(link(text_of(each.get("title")), text_of(each.get("url"))) for each in items)
    if named := ", ".join(filter(None, links)):
        return f"({named})"
    file = text_of(reference.get("name"))
    return text_of(reference.get("alt")).strip() or (f"({file})" if file else "")


def _widget(kind: str, arguments: list[str], reference: Table) -> str:
    if kind in _ORNAMENTS:
        return ""
    if kind.endswith("entity") and arguments:
        try:
            return text_of(json.loads(arguments[0])[1])
        except (ValueError, LookupError, TypeError, RecursionError):
            pass
    if alternative := text_of(reference.get("alt")).strip():
        return alternative
    if kind in ("url", "link", "video") and arguments:
        return (
            link(arguments[0], arguments[-1])
            or link(arguments[0], text_of(reference.get("url")))
            or arguments[0]
        )
    return _sources(reference) or mark(f"a widget of the kind '{kind[:30]}'")
