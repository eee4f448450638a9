"""This holds what the readers of Copilot CLI, Cursor and Qwen Code share, whose tools differ only in name."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Raw, Struct

from ....core.history.records import ToolCall, Touch
from .. import details, touches
from ..shell import touches_of
from ..transcript import Transcript
from ..typed_json import LenientRecords
from .codex_patch import patch_diffs, patch_touches

Tool = Literal["shell", "fetch", "read", "create", "edit", "editor", "patch", "delete"]


class _Arguments(Struct, gc=False):
    path: str = ""
    file_path: str = ""
    absolute_path: str = ""
    old_str: str = ""
    old_string: str = ""
    new_str: str = ""
    new_string: str = ""
    content: str = ""
    contents: str = ""
    file_text: str = ""
    input: str = ""
    patch: str = ""
    command: str = ""
    directory: str = ""
    working_directory: str = ""
    pattern: str = ""
    glob_pattern: str = ""
    query: str = ""
    search_term: str = ""
    url: str = ""
    skill: str = ""
    description: str = ""


_ARGUMENTS = LenientRecords(_Arguments)
# `details.asked` makes a diff from the names on the right.
_USUAL_NAMES = {"old_str": "old_text", "new_str": "new_text", "file_text": "content", "contents": "content"}
_EDITOR_COMMANDS: dict[str, Tool] = {"view": "read", "create": "create"}
_NEIGHBOUR_LIMIT = 1_000_000


def add_call(
    log: Transcript, position: int, id: str, name: str, tool: Tool | None, arguments: Raw, cwd: str
) -> ToolCall | None:
    given = _ARGUMENTS.decode_or(arguments or b"{}", _Arguments())
    if tool == "editor":
        tool, given.command = _EDITOR_COMMANDS.get(given.command, "edit"), ""
    elif tool == "patch" and isinstance(text := details.decoded(arguments), str):
        given.patch = text
    patch = given.patch or given.input
    done = patch_touches(patch, cwd) if tool == "patch" else _touches(tool, given, cwd)
    sought = given.pattern or given.glob_pattern or given.query or given.search_term or given.url
    asked = given.command or sought or given.skill or ("" if done else given.description)
    call = log.call(position, id, name, asked, done)
    if call and log.detail:
        if tool == "patch" and done:
            call.diff = details.limited("\n".join(patch_diffs(patch, cwd, cwd).values()))
            return call
        whole = details.decoded(arguments)
        if done and isinstance(whole, dict):
            whole = {_USUAL_NAMES.get(key, key): value for key, value in whole.items()}
        details.asked(call, whole, cwd)
    return call


def _touches(tool: Tool | None, given: _Arguments, cwd: str) -> list[Touch]:
    if tool == "shell":
        folder = given.working_directory or given.directory
        return touches_of(given.command, touches.absolute(folder, cwd) if folder else cwd)
    if tool == "fetch":
        return [touches.fetched(given.url)] if given.url else []
    if not tool or not (path := given.path or given.file_path or given.absolute_path):
        return []
    if tool == "read":
        return [touches.read(path, cwd)]
    if tool == "delete":
        return [touches.deleted(path, cwd)]
    if tool == "create":
        return [touches.replaced(path, cwd, "", given.content or given.contents or given.file_text, "create")]
    return [touches.replaced(path, cwd, given.old_str or given.old_string, given.new_str or given.new_string)]


def note_account(log: Transcript, position: int) -> None:
    """The agent had stopped, and something other than the user has set it going again."""
    if position >= 0:
        turn = log.turn(position)
        last = len(turn.said) - 1
        is_closing = not turn.calls or turn.calls[-1].after <= last
        if turn.said and is_closing and last not in turn.accounts[-1:]:
            turn.accounts.append(last)


def first_lines(head: bytes) -> list[bytes]:
    """A log is recognised by any of several lines, so that a corrupt first line costs only itself."""
    return head.split(b"\n", 5)[:5]


def neighbour(path: Path) -> str:
    """It gives the text of a small file beside a log, or nothing if that cannot be read."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size < _NEIGHBOUR_LIMIT:
            return path.read_text("utf-8", "replace")
    return ""
