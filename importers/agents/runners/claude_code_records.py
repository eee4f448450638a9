"""This declares the fields that we need of Claude Code's records, and reads the tool calls in them.

All other fields are skipped unread, and a tool's output stays raw until it is needed.
"""

from typing import Any

from msgspec import Raw, Struct, field

from .. import details
from ..details import at, objects_at, text_at
from ..transcript import Transcript


class Replacement(Struct, frozen=True, gc=False):
    old_string: str = ""
    new_string: str = ""


class Arguments(Replacement, frozen=True, gc=False):
    file_path: str = ""
    notebook_path: str = ""
    content: str = ""
    new_source: str = ""
    edits: tuple[Replacement, ...] = ()
    command: str = ""
    url: str = ""
    pattern: str = ""
    query: str = ""
    skill: str = ""
    description: str = ""
    plan: str = ""
    replace_all: Any = False
    run_in_background: Any = False


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Arguments = Arguments()
    tool_use_id: str = ""
    content: Raw = Raw()
    is_error: Any = False


class Message(Struct, gc=False):
    content: str | list[Block] | None = None
    model: str | None = None
    stop_reason: str | None = None


class Origin(Struct, gc=False):
    kind: str = ""


class Attachment(Struct, rename="camel", gc=False):
    type: str = ""
    prompt: str | list[Block] = ""
    command_mode: str = "prompt"
    origin: Origin | None = None
    is_meta: Any = False


class Source(Struct, rename="camel", gc=False):
    session_id: str = ""


class Hunk(Struct, gc=False):
    lines: tuple[str, ...] = ()


class Outcome(Struct, rename="camel", gc=False):
    type: str = ""
    structured_patch: tuple[Hunk, ...] = ()
    agent_id: str = ""
    plan: str = ""


class Progress(Struct, rename="camel", gc=False):
    agent_id: str = ""


class Record(Struct, rename="camel", gc=False):
    # In the order that they are written, which is the order in which the decoder looks for them.
    parent_uuid: str | None = ""  # None begins a new tree; empty if the record does not say
    is_sidechain: Any = False
    cwd: str = ""
    session_id: str = ""
    version: str = ""
    type: str = ""
    message: Message | None = None
    uuid: str = ""
    timestamp: str = ""
    tool_use_result: Raw = Raw()
    attachment: Attachment | None = None
    origin: Origin | None = None
    is_meta: Any = False
    is_compact_summary: Any = False
    is_api_error_message: Any = False
    subtype: str = ""
    content: Raw = Raw()
    logical_parent_uuid: str | None = None
    agent_id: str | None = None
    request_session_id: str | None = None
    forked_from: Source | None = None
    custom_title: str = ""
    ai_title: str = ""
    summary: str = ""
    leaf_uuid: str = ""
    data: Progress | None = None
    parent_tool_use_id: str = field(default="", name="parentToolUseID")
    operation: str = ""
    reason: str = ""
    tool_denial_kind: str | None = None


def read_results(log: Transcript, record: object) -> None:
    """Call it before the record is read, while the calls still wait for their results."""
    blocks = [each for each in objects_at(record, "message", "content") if each.get("type") == "tool_result"]
    for block in blocks:
        call = log.pending(text_at(block, "tool_use_id"))
        details.returned(call, block.get("content"))
        if call and call.diff and len(blocks) == 1 and not block.get("is_error"):
            if text_at(record, "toolUseResult", "type") == "update":
                call.touches[0].kind = "edit"
            hunks = map(_hunk, objects_at(record, "toolUseResult", "structuredPatch"))
            details.edited(call, "".join(hunks), log.session.cwd)


def read_calls(log: Transcript, record: object) -> None:
    """Call it after the record is read."""
    for block in objects_at(record, "message", "content"):
        if block.get("type") == "tool_use":
            details.asked(log.pending(text_at(block, "id")), block.get("input"), log.session.cwd)


def _hunk(patch: object) -> str:
    lines, old, new = (at(patch, name) for name in ("lines", "oldStart", "newStart"))
    if isinstance(lines, list) and isinstance(old, int) and isinstance(new, int):
        return details.hunk([line for line in lines if isinstance(line, str)], old, new)
    return ""
