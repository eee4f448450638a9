"""This extracts a tool call's arguments, diff and output for a mirror.

These functions take JSON of any shape and never raise, so a log has the same turns in detail as in the index.
"""

import json
from typing import Any

from msgspec import Raw

from ...core.history.records import ToolCall
from .typed_json import Records

LIMIT = 50_000
_MARKER_ROOM = 50
_ANYTHING = Records(object)

# Arguments' names, in lower case and without underscores, since agents differ in little else.
_PATHS = frozenset({"path", "filepath", "absolutepath", "notebookpath"})
_OLD, _NEW = ("oldstring", "oldtext"), ("newstring", "newtext", "newsource", "content")
_IN_DIFF = frozenset({*_OLD, *_NEW, "edits", "patchtext"})
_PROSE = frozenset({"command", "cmd", "prompt", "message"})
_BESIDE_COMMANDS = frozenset({"description", "timeout", "timeoutms", "yieldtimems", "maxoutputtokens"})


def decoded(data: bytes | str | Raw) -> object:
    """None if it is not JSON."""
    try:
        return _ANYTHING.decode(data) if data else None
    except ValueError:
        return None


def at(value: object, *names: str) -> object:
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_at(value: object, *names: str) -> str:
    return found if isinstance(found := at(value, *names), str) else ""


def objects_at(value: object, *names: str) -> list[dict[str, Any]]:
    found = at(value, *names)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def asked(call: ToolCall | None, arguments: object, cwd: str) -> None:
    """Fill in what was asked for: an object, or its JSON. An edit gets the diff that it attempts."""
    if call is None:
        return
    if isinstance(arguments, str) and isinstance(parsed := decoded(arguments), dict):
        arguments = parsed
    if not isinstance(arguments, dict):
        call.arguments = limited(text_of(arguments))
        return
    plain = _plainly_named(arguments)
    said: set[str] = set()
    if call.touches and not call.command:
        said |= _PATHS
        if not call.diff and call.touches[0].kind in ("edit", "create"):
            edits = list(map(_plainly_named, objects_at(plain, "edits"))) or [plain]
            _set_diff(call, "".join(between(_first(e, _OLD), _first(e, _NEW)) for e in edits), cwd)
    if call.diff:
        said |= _IN_DIFF
    if call.command and ("command" in plain or "cmd" in plain):
        said |= _BESIDE_COMMANDS
    rest = {
        name: value
        for name, value in arguments.items()
        if _plain(name) not in said and value not in (call.command, None, "") and value is not False
    }
    # Text stays text: inside JSON's escapes it is hard to read, and a secret in it is hard to find.
    prose = {
        name: value
        for name, value in rest.items()
        if isinstance(value, str) and (_plain(name) in _PROSE or "\n" in value)
    }
    others = {name: value for name, value in rest.items() if name not in prose}
    parts = [_json(others)] if others else []
    call.arguments = limited("\n".join([*parts, *(f"{name}:\n{text}" for name, text in prose.items())]))


def edited(call: ToolCall | None, diff: str, cwd: str) -> None:
    """It puts the log's own hunks for an edit of one file in place of the attempted diff."""
    if call and call.diff and call.touches and (hunks := hunks_in(diff)):
        _set_diff(call, hunks, cwd)


def returned(call: ToolCall | None, result: object) -> None:
    if call:
        call.output = limited(text_of(result))


def text_of(result: object) -> str:
    """It takes a string, a part of a message, or a list of parts."""
    parts = result if isinstance(result, list) else [result]
    return "\n".join(filter(None, map(_part_text, parts)))


def limited(text: str) -> str:
    """It keeps the start and the end.

    Lines, or else words, stay whole, since half a secret cannot be masked.
    """
    if len(text) <= LIMIT:
        return text
    half = (LIMIT - _MARKER_ROOM) // 2
    head, tail = text[:half], text[-half:]
    end = next((place for mark in '\n \t",' if (place := head.rfind(mark)) >= 0), half)
    start = next((place for mark in '\n \t",' if (place := tail.find(mark, 0, half - 1)) >= 0), -1)
    head, tail = head[:end], tail[start + 1 :]
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters cut …]\n{tail}"


def _part_text(part: object) -> str:
    if part is None or isinstance(part, str):
        return part or ""
    kind = text_at(part, "type")
    media = text_at(part, "mime") or text_at(part, "inlineData", "mimeType")
    if "image" in kind.lower() or media.startswith("image/"):
        return "[image]"
    if media or kind in ("document", "audio"):
        return f"[{kind or 'file'}]"
    return text if isinstance(text := at(part, "text"), str) else _json(part)


def _set_diff(call: ToolCall, hunks: str, cwd: str) -> None:
    touch = call.touches[0]
    call.diff = limited(of_file("" if touch.kind == "create" else touch.path, touch.path, cwd, hunks))


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _plainly_named(arguments: dict[str, Any]) -> dict[str, Any]:
    return {_plain(name): value for name, value in arguments.items()}


def _first(edit: dict[str, Any], names: tuple[str, ...]) -> str:
    return next(filter(None, (text_at(edit, name) for name in names)), "")


def _json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (RecursionError, ValueError):
        return "[nested too deeply to show]"


_COMPARED_FREELY = 1_000_000  # pairs of lines: difflib's time grows at least with their number


def of_file(old: str, new: str, cwd: str, hunks: str) -> str:
    """`old` is empty for a file that was created, and `new` for one that was deleted."""
    return f"--- {_name('a', old, cwd)}\n+++ {_name('b', new, cwd)}\n{hunks}".removesuffix("\n")


def between(old: str, new: str) -> str:
    before, after = _lines(old), _lines(new)
    if before and after and before != after and len(before) * len(after) <= _COMPARED_FREELY:
        from difflib import unified_diff

        if lines := list(unified_diff(before, after, lineterm=""))[2:]:
            return "\n".join(lines) + "\n"
    return hunk([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])


def hunk(lines: list[str], old_start: int = 1, new_start: int = 1, heading: str = "") -> str:
    """It makes a hunk from lines that already begin with their sign."""
    if not lines:
        return ""
    old, new = (sum(line[:1] not in (sign, "\\") for line in lines) for sign in "+-")
    places = f"@@ -{old_start if old else 0},{old} +{new_start if new else 0},{new} @@{heading}"
    return "\n".join([places, *lines, ""])


def hunks_in(diff: str) -> str:
    """It leaves out the diff's heading, which each agent writes in its own way."""
    start = f"\n{diff}".find("\n@@")
    return diff[start:] if start >= 0 else ""


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _name(side: str, path: str, cwd: str) -> str:
    if cwd.strip("/"):
        path = path.removeprefix(f"{cwd}/")
    return "/dev/null" if not path else path if path.startswith("/") else f"{side}/{path}"
