"""This reads the messages of a Claude.ai chat, with their citations, artifacts and files."""

import re
from collections.abc import Iterator
from html import unescape
from itertools import groupby

from .fields import Table, id_of, joined, table, tables, text_of, time_of, word
from .messages import ROLES, Edit, MalformedError, Message, link, mark, upload

# The export's plain text has this in place of each block that is not text.
_PLACEHOLDER = re.compile(
    r"(?:```\s{0,4})?(?:This block is not supported on your current device yet\."
    r"|Viewing artifacts created via the Analysis Tool web feature preview isn.t yet supported on mobile\.)"
    r"(?:\s{0,4}```)?"
)
_ARTIFACT = re.compile(r"<antArtifact\b([^<>]*)>\n?(.*?)(?:\n?</antArtifact>|\Z)", re.DOTALL)
# These only look things up, and the answer says what they found.
_LOOKING = re.compile(r"search|fetch|^view$|^present_files$|^recent_chats$")


def messages(listed: list[object]) -> list[Message]:
    read: list[Message] = []
    tree = any(table(each).get("parent_message_uuid") for each in listed)
    for each in listed:
        in_line = read and not (tree and "parent_message_uuid" in table(each))
        read.append(_message(each, len(read), read[-1].id if in_line else ""))
    return read


def _message(message: object, index: int, previous: str) -> Message:
    if not isinstance(message, dict):
        raise MalformedError("one of its messages is not an object")
    id = id_of(message.get("uuid")) or f"message-{index + 1}"
    parent = id_of(message.get("parent_message_uuid")) or previous
    blocks = tables(message.get("content"))

    def written(kind: str) -> str:
        return joined([text_of(each.get(kind)) for each in blocks if word(each.get("type")) == kind])

    files = [
        upload(text_of(each.get("file_name")) or "pasted text", text_of(each.get("extracted_content")))
        for each in tables(message.get("attachments"))
    ]
    named = {name for name, _ in files}
    uploads = (text_of(each.get("file_name")) for each in tables(message.get("files")))
    files += [upload(name) for name in uploads if name and name not in named]
    role = ROLES.get(word(message.get("sender")), "")
    typed = written("text")
    # The last resort is for a kind of block that we do not know.
    bare = typed or text_of(message.get("text")) or joined([text_of(each.get("text")) for each in blocks])
    created = time_of(message.get("created_at"))
    read = Message(id, parent, role, bare, written("thinking"), "", created, tuple(files), bare=bare)
    if role != "assistant":
        return read
    failed = {id_of(each.get("tool_use_id")) for each in blocks if each.get("is_error") is True} - {""}
    pieces = [piece for each in blocks if id_of(each.get("id")) not in failed for piece in _pieces(each)]
    if not typed:
        pieces += _with_artifacts(_PLACEHOLDER.sub("", bare).strip() if pieces else bare)
    return read._replace(text="", pieces=tuple(piece for piece, _ in groupby(pieces)))


def _pieces(block: Table) -> Iterator[str | Edit]:
    kind, name, given = word(block.get("type")), word(block.get("name")), table(block.get("input"))
    if kind == "text":
        yield from _with_artifacts(_cited(text_of(block.get("text")), tables(block.get("citations"))))
    elif kind == "image":
        yield mark("a picture")
    elif kind == "tool_use":
        path = text_of(given.get("path"))
        id, title = id_of(given.get("id")) or path, text_of(given.get("title")) or path.rpartition("/")[2]
        if name in ("artifacts", "str_replace") and text_of(given.get("old_str")):
            yield Edit(id, title, text_of(given.get("new_str")), text_of(given["old_str"]))
        elif name in ("artifacts", "create_file") and (
            content := text_of(given.get("content") or given.get("file_text"))
        ):
            yield Edit(id or title, title, _cited(content, tables(given.get("md_citations"))))
        elif not _LOOKING.search(name):
            yield mark(f"a call to the tool '{name}'")


def _with_artifacts(text: str) -> Iterator[str | Edit]:
    """Older chats have their artifacts as tags in the text."""
    before, *rest = _ARTIFACT.split(_PLACEHOLDER.sub(mark("a block that the export leaves out"), text))
    yield before.rstrip() if rest else before
    for tag, content, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        named = {name: unescape(value) for name, value in re.findall(r'\b(\w+)="([^"]*)"', tag)}
        yield Edit(named.get("identifier") or named.get("title", ""), named.get("title", ""), content)
        yield after.strip()


def _cited(text: str, citations: list[Table]) -> str:
    """Each source becomes a link after the words that rest on it."""
    places: dict[int, dict[str, None]] = {}
    for each in citations:
        url = text_of(each.get("url") or table(each.get("details")).get("url"))
        end = each.get("end_index")
        end = end if type(end) is int and 0 < end < len(text) else len(text)
        while end < len(text) and text[end].isascii() and text[end].isalnum() and text[end - 1].isalnum():
            end += 1
        if source := link(text_of(each.get("title")), url):
            places.setdefault(end, {})[source] = None
    pieces, start = [], 0
    for end in sorted(places):
        pieces.append(f"{text[start:end]} ({', '.join(places[end])})")
        start = end
    return "".join(pieces) + text[start:]
