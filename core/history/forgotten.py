"""The sessions that the user has forgotten. The list is a file of its own, so it outlasts any index."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from ..base.errors import Problem, TooNew
from ..base.files import MEGABYTE, read_text, write_text
from ..base.text import excerpt

FILE = "forgotten.json"
VERSION = 1


class _File(msgspec.Struct):
    version: int = VERSION
    sessions: set[tuple[str, str]] = set()  # each is a runner and an id


def listed(data_folder: str) -> set[tuple[str, str]]:
    path = Path(data_folder, FILE)
    try:
        file = msgspec.json.decode(read_text(path, 64 * MEGABYTE), type=_File) if path.exists() else _File()
    except (msgspec.DecodeError, RecursionError) as error:
        raise Problem(f"{path} is damaged: {excerpt(error, 100)}. Mend it, or move it away.") from None
    if file.version > VERSION:
        raise TooNew(path, file.version, "version")
    return file.sessions


def add(data_folder: str, sessions: Iterable[tuple[str, str]]) -> None:
    """The caller is the index's sole writer."""
    before = listed(data_folder)
    if (after := before.union(sessions)) != before:
        text = msgspec.json.encode(_File(sessions=after), order="deterministic").decode()
        write_text(Path(data_folder, FILE), text + "\n")
