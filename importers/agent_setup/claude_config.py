"""This edits the server's entry in Claude Code's `.mcp.json` as text, so that the rest keeps its layout.

An object that was made to hold the entry opens with white space, whereas an empty one that was already there
does not. That tells `removed` how much to take away.
"""

import json
import re
from typing import NamedTuple

from . import blocks
from .blocks import NAME, Entry, entry_for, is_ours
from .user_files import UserFile

_SERVERS = "mcpServers"
_BETWEEN = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    name: str
    start: int
    value: int
    end: int


def is_in(file: UserFile) -> bool:
    return is_ours(_entry(file))


def added(file: UserFile) -> str:
    old, text = _entry(file), file.text or ""
    entry = entry_for(file, old)
    if entry == old:
        return text
    if not text.strip():
        document = _render(file, {_SERVERS: {NAME: entry}}, 0)
        return blocks.append(file, document)
    top = text.index("{")
    servers = _member(text, top, _SERVERS)
    if servers is None:
        return _insert(file, top, _SERVERS, {NAME: entry}, 1)
    if ours := _member(text, servers.value, NAME):
        return text[: ours.value] + _render(file, entry, 2) + text[ours.end :]
    return _insert(file, servers.value, NAME, entry, 2)


def removed(file: UserFile) -> str | None:
    if not file.text or not is_in(file):
        return file.text
    text = file.text
    top = text.index("{")
    servers = _member(text, top, _SERVERS)
    assert servers
    for opening, name in ((servers.value, NAME), (top, _SERVERS)):
        members = _members(text, opening)
        place = max(place for place, member in enumerate(members) if member.name == name)
        ours = members[place]
        if place:
            return text[: members[place - 1].end] + text[ours.end :]
        if len(members) > 1:
            return text[: ours.start] + text[members[1].start :]
        if ours.start == opening + 1:
            return text[: ours.start] + text[ours.end :]
    return blocks.cut(text, top, text.rindex("}") + 1)


def _entry(file: UserFile) -> Entry | None:
    if not file.text or not file.text.strip():
        return None
    try:
        document = json.loads(file.text)
    except (ValueError, RecursionError) as error:
        raise file.broken(f"is not valid JSON: {error}") from None
    servers = document.get(_SERVERS, {}) if isinstance(document, dict) else None
    if not isinstance(servers, dict) or not isinstance(servers.get(NAME, {}), dict):
        raise file.broken(f'does not hold an object with an object of servers under "{_SERVERS}"')
    return servers.get(NAME)


def _members(text: str, opening: int) -> list[_Member]:
    """It gives the members of the object that opens at that offset. The text must be valid JSON."""

    def skip(offset: int) -> int:
        return between.end() if (between := _BETWEEN.match(text, offset)) else offset

    decode, members, end = json.JSONDecoder().raw_decode, [], opening + 1
    while text[start := skip(end)] != "}":
        name, end = decode(text, start)
        end = decode(text, value := skip(end))[1]
        members.append(_Member(name, start, value, end))
    return members


def _member(text: str, opening: int, name: str) -> _Member | None:
    return {member.name: member for member in _members(text, opening)}.get(name)


def _insert(file: UserFile, opening: int, name: str, value: Entry, depth: int) -> str:
    text = file.text or ""
    if members := _members(text, opening):
        gap = text[opening + 1 : members[0].start]
        at, member = members[-1].end, f',{gap}"{name}": {_render(file, value, depth)}'
    else:
        at, member = opening + 1, f'"{name}": {_render(file, value, depth - 1)}'
    return text[:at] + member + text[at:]


def _render(file: UserFile, value: Entry, depth: int) -> str:
    indented = re.search(r'\n([ \t]+)"', file.text or "")
    step = indented[1] if indented else "  "
    return json.dumps(value, indent=step).replace("\n", file.newline + step * depth)
