"""This module looks after two files beside the index, since taking turns out has to reach both.

The list of forgotten sessions is a file of its own so that it outlasts any index. Recall's word index holds
no text, and is simply deleted.
"""

import os
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from ..base.errors import Problem, TooNew
from ..base.files import MEGABYTE, read_text, write_text
from ..base.text import excerpt

FORGOTTEN = "forgotten.json"
WORD_INDEX = "passages.sqlite3"
VERSION = 1


class _File(msgspec.Struct):
    version: int = VERSION
    sessions: set[tuple[str, str]] = set()  # each is a runner and an id


def forgotten(data_folder: str) -> set[tuple[str, str]]:
    path = Path(data_folder, FORGOTTEN)
    try:
        file = msgspec.json.decode(read_text(path, 64 * MEGABYTE), type=_File) if path.exists() else _File()
    except (msgspec.DecodeError, RecursionError) as error:
        raise Problem(f"{path} is damaged: {excerpt(error, 100)}. Mend it, or move it away.") from None
    if file.version > VERSION:
        raise TooNew(path, file.version, "version")
    return file.sessions


def note_forgotten(data_folder: str, sessions: Iterable[tuple[str, str]]) -> None:
    """The caller is the index's sole writer."""
    before = forgotten(data_folder)
    if (after := before.union(sessions)) != before:
        text = msgspec.json.encode(_File(sessions=after), order="deterministic").decode()
        write_text(Path(data_folder, FORGOTTEN), text + "\n")


def folder_of(index: sqlite3.Connection) -> str:
    # As bytes, since a path need not be UTF-8.
    (file,) = index.execute(
        "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
    ).fetchone()
    return os.path.dirname(os.fsdecode(file))


def path_beside(index: sqlite3.Connection) -> str:
    return os.path.join(folder_of(index), WORD_INDEX)


def discard(index: sqlite3.Connection) -> None:
    """Deletes the word index. Call it within a write to the index, so that nobody remakes it too early."""
    path = path_beside(index)
    try:
        for name in (path, f"{path}-journal"):
            with suppress(FileNotFoundError):
                os.unlink(name)
    except OSError as error:
        raise Problem(f"Cannot delete {path}: {error.strerror}. Mend that, and try again.") from None
