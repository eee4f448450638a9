"""This appends a block to a file so that removing it restores the file exactly.

The line ends around the block record whether the file existed, and whether it ended in one. It also makes and
recognises the MCP server's entry.
"""

import sys
from pathlib import PurePath
from typing import Any

from ...core.base.errors import Problem
from .user_files import UserFile


def append(file: UserFile, block: str) -> str:
    newline = file.newline
    if file.text is None:
        return block + newline
    if file.text.endswith("\n") or not file.text:
        return file.text + newline + block + newline
    # After a lone CR, an LF would read as the second half of a CRLF.
    return file.text + ("\r\n" if file.text.endswith("\r") else newline) * 2 + block


def cut(text: str, start: int, end: int) -> str | None:
    """It gives the text without the block at `start:end`, or None if the file was made for the block."""
    before, after = text[:start], text[end:]
    if not after:
        return _without_newline(_without_newline(before)) if before else None
    after = after.removeprefix("\r").removeprefix("\n")
    if not before:
        return after or None
    shorter = _without_newline(before)
    return (shorter if shorter.endswith("\n") or not shorter else before) + after


def _without_newline(text: str) -> str:
    return text[:-1].removesuffix("\r") if text.endswith("\n") else text


NAME = "thoughtdag"
_MODULE = "thoughtdag.cli"

Entry = dict[str, Any]


def is_ours(entry: object) -> bool:
    if not isinstance(entry, dict) or not isinstance(args := entry.get("args"), list) or "mcp" not in args:
        return False
    return _MODULE in args or PurePath(str(entry.get("command"))).name in (NAME, "tdag")


def entry_for(file: UserFile, old: Entry | None) -> Entry:
    """An entry that starts this installation, with whatever the user added to the `old` one."""
    if old is not None and not is_ours(old):
        raise Problem(
            f"{file.path} has another server named {NAME}. Nothing was changed: rename or delete that entry."
        )
    options = old["args"][old["args"].index("mcp") + 1 :] if old else []
    # The interpreter needs no PATH, and -P keeps the project's own modules from shadowing ours.
    return {**(old or {}), "command": sys.executable, "args": ["-P", "-m", _MODULE, "mcp", *options]}
