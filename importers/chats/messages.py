"""This is the shape that the chats of both services are read into: a tree of messages."""

from typing import Literal, NamedTuple

from ...core.base.text import one_line

NOT_READ = "[Not read: "
Role = Literal["user", "assistant", ""]  # empty for a message that is not shown, but holds the tree together
ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant"}


class MalformedError(Exception):
    """It says what is wrong with one chat."""


class Edit(NamedTuple):
    """This makes or changes a document that stands beside the chat."""

    document: str  # its id; empty for the one that was last worked on
    name: str
    new: str
    old: str | None = None  # what `new` replaces; None for the whole
    is_pattern: bool = False
    everywhere: bool = False


class Message(NamedTuple):
    id: str
    parent: str
    role: Role = ""
    text: str = ""
    reasoning: str = ""
    model: str = ""
    created: str = ""
    files: tuple[tuple[str, str], ...] = ()  # name and text
    pieces: tuple[str | Edit, ...] = ()  # `documents.written` makes `text` and `documents` of them
    documents: tuple[tuple[str, str], ...] = ()
    bare: str = ""  # its text as format 1 stored it, by which a stored turn is known to be part of this one
    wordless: bool = False  # it only holds documents or pictures, so format 1 did not show it


class Chat(NamedTuple):
    service: str
    id: str
    title: str
    updated: str
    messages: list[Message]
    leaf: str


def mark(what: str) -> str:
    return f"{NOT_READ}{_label(what)}]"


def upload(name: str, text: str = "") -> tuple[str, str]:
    return name, text or mark("the export holds only this file's name")


def link(title: str, url: str) -> str:
    """It gives a Markdown link, or nothing if the address is not of the web."""
    if not url.lower().startswith(("http://", "https://")):
        return ""
    address = "".join(url.split()).replace("(", "%28").replace(")", "%29")
    return f"[{_label(title) or _label(url.split('/')[2])}]({address})"


def _label(text: str) -> str:
    return one_line(text, 120).replace("[", "(").replace("]", ")")
