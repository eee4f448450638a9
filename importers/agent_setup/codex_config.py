"""This adds the server's table to Codex's `config.toml`, and removes it again."""

import os
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ...core.base.text import excerpt
from . import blocks
from .blocks import NAME, Entry, entry_for, is_ours
from .user_files import UserFile

_SERVERS = "mcp_servers"
_HEADER = f"[{_SERVERS}.{NAME}]"
# Codex gives a server few of its variables, and these decide which index and logs are read.
_PLACES = ("TDAG_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR")


def path() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute() / "config.toml"


def is_in(file: UserFile) -> bool:
    return is_ours(_entry(file))


def added(file: UserFile) -> str:
    old = _entry(file)
    entry = entry_for(file, old)
    if entry == old:
        return file.text or ""
    if old is None:
        if places := {name: os.environ[name] for name in _PLACES if os.environ.get(name)}:
            entry["env"] = _inline(places)
        lines = [_HEADER, *(f"{key} = {tomlkit.item(value).as_string()}" for key, value in entry.items())]
        text = blocks.append(file, file.newline.join(lines))
        if _holds(file, text, entry):
            return text
    return _restructured(file, entry)


def removed(file: UserFile) -> str | None:
    if not file.text or not is_in(file):
        return file.text
    # Cut as text where that is enough: tomlkit would take the comments that follow the table with it.
    table = rf"(?m)^{re.escape(_HEADER)}[^\r\n]*(?:\r?\n[\w-]+ *=[^\r\n]*)*"
    if found := re.search(table, file.text):
        text = blocks.cut(file.text, *found.span())
        if _holds(file, text or "", None):
            return text
    return _restructured(file, None)


def _entry(file: UserFile) -> Entry | None:
    try:
        servers = tomllib.loads(file.text or "").get(_SERVERS, {})
    except (ValueError, RecursionError) as error:
        raise file.broken(f"is not valid TOML: {excerpt(error, 200)}") from None
    if not isinstance(servers, dict) or not isinstance(servers.get(NAME, {}), dict):
        raise file.broken(f"does not hold a table of servers under {_SERVERS}")
    return servers.get(NAME)


def _restructured(file: UserFile, entry: Entry | None) -> str:
    """This handles an entry that is already there, and tables that are inline or spread out."""
    with suppress(TOMLKitError, ValueError):
        document: Any = tomlkit.parse(file.text or "")
        servers = document.setdefault(_SERVERS, tomlkit.inline_table())
        if entry is None:
            del servers[NAME]
        elif NAME in servers:
            servers[NAME].update(command=entry["command"], args=entry["args"])
        else:
            servers[NAME] = _inline(entry)
        if _holds(file, text := tomlkit.dumps(document), entry):
            return text
    raise file.broken(f"is laid out so that {_HEADER} cannot be edited safely")


def _inline(values: Entry) -> Entry:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def _holds(file: UserFile, text: str, entry: Entry | None) -> bool:
    """Whether `text` has this entry, and means what the file did in all else."""
    try:
        before, after = (tomllib.loads(each, parse_float=str) for each in (file.text or "", text))
    except ValueError:
        return False
    before.setdefault(_SERVERS, {}).pop(NAME, None)
    written = after.setdefault(_SERVERS, {}).pop(NAME, None)
    return before == after and (written or {}).get("args") == (entry or {}).get("args")
