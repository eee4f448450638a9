"""This reads the JSON files in which OpenCode kept its sessions before 1.2."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Raw, Struct

from ..log_file import LINE_LIMIT
from ..typed_json import LenientRecords
from .opencode_turns import Heading, Row

_PLAIN_NAME = re.compile(r"[\w-]{1,200}", re.ASCII).fullmatch


class _Times(Struct, frozen=True):
    created: int = 0
    archived: int | None = None


class _File(Struct, rename={"parent_id": "parentID"}):
    """A session's file and a message's have these fields alike."""

    id: str = ""
    parent_id: str = ""
    directory: str = ""
    title: str = ""
    time: _Times = _Times()
    revert: Raw = Raw()


_FILES = LenientRecords(_File)


def is_session_file(path: Path, head: bytes) -> bool:
    """It is `session/PROJECT/ID.json`, with its messages in `message/ID` and their parts in `part`."""
    in_place = path.suffix == ".json" and path.parent.parent.name == "session"
    return in_place and path.name.startswith("ses_") and head.lstrip().startswith(b"{")


def session_in_files(path: Path) -> tuple[Heading, Iterator[Row]]:
    file = _FILES.decode(_content(path))
    if not _PLAIN_NAME(file.id):
        raise ValueError("It is a session of OpenCode's without a usable id")
    began, archived = file.time.created, bool(file.time.archived)
    heading = Heading(
        file.id, file.parent_id, file.directory, file.title, began, archived, bytes(file.revert)
    )
    return heading, _rows_in_files(path.parent.parent.parent, file.id)


def _rows_in_files(root: Path, session: str) -> Iterator[Row]:
    messages = _contents(root / "message" / session)
    times = {id: _FILES.decode_or(data, _File()).time.created for id, data in messages.items()}
    for id in sorted(messages, key=times.__getitem__):
        parts = _contents(root / "part" / id) if _PLAIN_NAME(id) else {}
        yield Row(id, times[id], "", messages[id], list(parts.values()))


def _contents(folder: Path) -> dict[str, bytes]:
    """The files are named after their ids, which sort in the order in which they were made."""
    return {path.stem: _content(path) for path in sorted(folder.glob("*.json")) if path.is_file()}


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, LINE_LIMIT))
