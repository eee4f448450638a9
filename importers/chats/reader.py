"""This goes through an export twice: once to check and list it, and again to read the chosen chats."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.text import excerpt
from .messages import MalformedError
from .services import looks_like_chat, read_chat, title_of
from .sources import Broken, Items, Progress, foreign, texts
from .turns import Conversation, conversation_of

CONVERSATION_LIMIT = 200_000
_PATIENCE = 100  # after this many items that are not chats, a file is taken for something else


class Listed(NamedTuple):
    path: Path
    number: int  # its place in the export
    key: str
    service: str
    id: str
    title: str
    updated: str
    turns: int


class Survey(NamedTuple):
    conversations: list[Listed]
    skipped: list[str]  # a line for each malformed chat


def survey(path: Path, progress: Progress = lambda done, total: None) -> Survey:
    """Reads to the end, so a file that is cut short is refused before anything is stored."""
    found = Survey([], [])
    recognised = False
    for number, item in _items(path, progress):
        recognised = recognised or looks_like_chat(item)
        if number > _PATIENCE and not recognised:
            raise foreign(path)
        try:
            each = _conversation(item)
        except MalformedError as fault:
            title = f" ('{excerpt(title_of(item), 60)}')" if title_of(item) else ""
            found.skipped.append(f"Skipped conversation {number:,}{title} of {path}: {fault}.")
            continue
        if each.turns:
            found.conversations.append(
                Listed(
                    path, number, each.key, each.service, each.id, each.title, each.updated, len(each.turns)
                )
            )
    if not recognised:
        raise foreign(path)
    if not found.conversations:
        cause = found.skipped[0] if found.skipped else "Each one is empty."
        raise Problem(f"{path} has no conversation to import. {cause} Export it again.")
    return found


def conversations(path: Path, wanted: Collection[Listed], progress: Progress) -> Iterator[Conversation]:
    keys = {each.number: each.key for each in wanted}
    for number, item in _items(path, progress):
        if number in keys:
            try:
                conversation = _conversation(item)
            except MalformedError:
                break
            if conversation.key != keys[number]:
                break
            yield conversation
            del keys[number]
        if not keys:
            return
    raise Problem(f"{path} changed while it was being read. Import it again.")


def choose(listed: Sequence[Listed], choices: Sequence[str]) -> list[Listed]:
    """Each choice is an id, a whole title, or else the start of one id or a part of one title."""
    keys: set[str] = set()
    for choice in choices:
        typed = " ".join(choice.split()).casefold()
        exact = {each.key for each in listed if each.id.casefold() == typed} or {
            each.key for each in listed if each.title.casefold() == typed
        }
        found = exact or {
            each.key
            for each in listed
            if typed and (each.id.casefold().startswith(typed) or typed in each.title.casefold())
        }
        if not found:
            raise Problem(
                f"No conversation matches '{excerpt(choice, 60)}'. --list shows those that there are."
            )
        if not exact and len(found) > 1:
            raise Problem(
                f"'{excerpt(choice, 60)}' matches {len(found):,} conversations. Give an id from --list."
            )
        keys |= found
    return [each for each in listed if each.key in keys]


def _items(path: Path, progress: Progress) -> Iterator[tuple[int, object]]:
    number = 0
    for name, pieces in texts(path, progress):
        for item in Items(name, pieces):
            number += 1
            if number > CONVERSATION_LIMIT:
                raise Problem(f"{path} has over {CONVERSATION_LIMIT:,} conversations, the limit. Split it.")
            yield number, item


def _conversation(item: object) -> Conversation:
    if isinstance(item, Broken):
        raise MalformedError(f"it is not valid JSON ({item.reason})")
    return conversation_of(read_chat(item))
