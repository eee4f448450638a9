"""This declares the fields of Codex's records that we read, and the types of record that we skip."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from ..typed_json import LenientRecords

Count = Annotated[int, Meta(ge=0, le=2**53)]


class Part(Struct, gc=False):
    type: str = ""
    text: str = ""
    encrypted_content: str = ""


class Change(Struct, gc=False):
    type: str = ""
    content: str = ""
    unified_diff: str = ""
    move_path: str | None = None


class ParsedCommand(Struct, gc=False):
    type: str = ""
    path: str | None = None


class Arguments(Struct, gc=False):
    """These are the arguments of a function call, or the `action` of a built-in tool."""

    command: str | list[str] = ""
    cmd: str | list[str] = ""
    workdir: str | None = None
    working_directory: str | None = None
    input: str = ""
    path: str = ""
    url: str | None = None
    query: str | None = None
    task_name: str = ""
    session_id: int | str = ""


class Item(Struct, gc=False):
    """This is the item of `item_completed`.

    Older `*_end` events have the same fields, with `call_id` for `id`.
    """

    type: str = ""
    id: str = ""
    call_id: str = ""
    content: Raw = Raw()
    status: str = ""
    success: bool | None = None
    changes: dict[str, Change] = {}
    command: str | list[str] = ""
    cwd: str = ""
    parsed_cmd: list[ParsedCommand] = []
    source: str = ""
    exit_code: int | None = None
    tool: str = ""
    phase: str | None = None
    agent_thread_id: str = ""
    receiver_thread_ids: list[str] = []
    path: str = ""
    # These are decoded only when they are needed.
    aggregated_output: Raw = Raw()
    stdout: Raw = Raw()
    stderr: Raw = Raw()
    arguments: Raw = Raw()
    result: Raw = Raw()
    content_items: Raw = Raw()
    error: Raw = Raw()


class Payload(Struct, gc=False):
    """One shape serves every type, so that a line is decoded once even if its type is new."""

    type: str = ""
    turn_id: str | None = None
    cwd: str = ""
    message: str = ""
    role: str = ""
    phase: str | None = None
    content: Raw = Raw()
    name: str = ""
    call_id: str = ""
    arguments: str = ""
    input: str = ""
    action: Arguments | None = None
    output: Raw = Raw()
    item: Item | None = None
    started_at_ms: Count = 0
    num_turns: Count = 0


class Record(Struct, gc=False):
    timestamp: str = ""
    type: str = ""
    ordinal: Count = 0
    payload: Payload | None = None


class Spawn(Struct):
    parent_thread_id: str = ""


class Subagent(Struct):
    thread_spawn: Spawn | None = None


class Source(Struct):
    subagent: Subagent | str | None = None


class HistoryBase(Struct):
    thread_id: str = ""
    end_ordinal_exclusive: Count = 0


class Header(Struct):
    id: str = ""
    timestamp: str = ""
    cwd: str = ""
    source: Source | str = ""
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    history_mode: str = ""
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: Count | None = None


class Envelope(Struct):
    """This lets a rare record be decoded again, as its own type."""

    type: str = ""
    payload: Raw = Raw()
    record_type: str = ""
    instructions: Raw = Raw()


class Title(Struct):
    id: str = ""
    thread_name: str = ""


RECORDS = LenientRecords(Record)
PAYLOADS = LenientRecords(Payload)
ENVELOPES = LenientRecords(Envelope)
HEADERS = LenientRecords(Header)
ITEMS = LenientRecords(Item)
ARGUMENTS = LenientRecords(Arguments)
PARTS = LenientRecords(list[Part])
TITLES = LenientRecords(Title)

IGNORED_RECORDS = frozenset(
    {"world_state", "token_usage_record", "inter_agent_communication", "inter_agent_communication_metadata"}
)
IGNORED_RESPONSES = frozenset(
    {
        "reasoning",
        "additional_tools",
        "ghost_snapshot",
        "compaction",
        "compaction_summary",
        "tool_search_call",
        "tool_search_output",
        "image_generation_call",
    }
)
IGNORED_EVENTS = frozenset(
    {
        "token_count",
        "agent_reasoning",
        "agent_reasoning_raw_content",
        "context_compacted",
        "thread_settings_applied",
        "thread_name_updated",
        "thread_goal_updated",
        "item_started",
        "entered_review_mode",
        "exited_review_mode",
        "undo_completed",
        "error",
        "warning",
        "web_search_end",
        "mcp_tool_call_end",
        "image_generation_end",
        "view_image_tool_call",
        "collab_agent_spawn_end",
        "collab_agent_interaction_end",
        "collab_waiting_end",
        "collab_close_end",
        "collab_resume_end",
    }
)
IGNORED_ITEMS = frozenset(
    {
        "Reasoning",
        "ContextCompaction",
        "WebSearch",
        "ImageGeneration",
        "Plan",
        "HookPrompt",
        "EnteredReviewMode",
        "ExitedReviewMode",
    }
)
