"""This reads Qwen Code's logs, which are a tree of records like Claude Code's that hold Gemini's parts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Raw, Struct, field

from ....core.history import outcomes
from ....core.history.records import ToolCall
from .. import details, touches
from ..agent import Agent
from ..transcript import TEXT_LIMIT, Transcript, moment
from ..typed_json import LenientRecords
from .plain_steps import Tool, add_call, first_lines, note_account


class _Response(Struct, gc=False):
    output: Raw = Raw()
    error: Raw = Raw()


class _Function(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: Raw = Raw()
    response: _Response = field(default_factory=_Response)


class _Part(Struct, rename="camel", gc=False):
    text: str = ""
    thought: bool = False
    function_call: _Function | None = None
    function_response: _Function | None = None
    inline_data: Raw = Raw()


class _Message(Struct, gc=False):
    parts: list[_Part] | None = None


class _Payload(Struct, rename="camel", gc=False):
    display_text: str = ""
    custom_title: str = ""
    raw_command: str = ""
    phase: str = ""
    sent_to_model: bool = False
    compressed_history: list[_Message] = []


class _Display(Struct, rename="camel", gc=False):
    file_diff: str = ""
    original_content: Raw = Raw()
    subagent_name: str = ""


class _Outcome(Struct, rename="camel", gc=False):
    call_id: str = ""
    status: str = ""
    result_display: _Display | str | None = None


class _Source(Struct, rename="camel", gc=False):
    session_id: str = ""


class _Record(Struct, rename="camel", gc=False):
    uuid: str = ""
    parent_uuid: str | None = ""  # None begins a new tree
    session_id: str = ""
    timestamp: str = ""
    type: str = ""
    subtype: str = ""
    provenance: str = "real_user"
    cwd: str = ""
    agent_id: str = ""
    message: _Message = field(default_factory=_Message)
    system_payload: _Payload | None = None
    tool_call_result: _Outcome = field(default_factory=_Outcome)
    forked_from: _Source | None = None


_RECORDS = LenientRecords(_Record)
_TOOLS: dict[str, Tool] = {
    "run_shell_command": "shell",
    "web_fetch": "fetch",
    "read_file": "read",
    "write_file": "create",
    "edit": "edit",
    "replace": "edit",
}
_BOOKKEEPING = re.compile(
    r"(session|agent|goal)_.+|.+_snapshot|ui_telemetry|at_command|rewind|parent_session|branch_checkpoint"
    r"|turn_result|user_text_elements|omni_recall|background_task_completed|notification|cron"
)
_TYPED = ("", "mid_turn_user_message", "realtime_message")
_CONTEXT = re.compile(
    r"\s*<(system-reminder|qwen:user-prompt-submit-context)>.*?(?:</\1>\s*|\Z)", re.DOTALL
).match
_REFERENCED_FILES = "\n--- Content from referenced files ---"
_FAILED_EXIT = re.compile(rb"\\nExit Code: -?[1-9]\d*\\nSignal: ").search
_REFUSALS = ("User did not allow tool call", "cancelled by user", "User cancelled")
_ANSWERS = "User has provided the following answers:\n\n"
_HEADINGS = re.compile(r"^\*\*.*?\*\*: ", re.MULTILINE)


class QwenCode(Agent):
    runner = "qwen-code"
    variables = ("QWEN_HOME", "QWEN_RUNTIME_DIR")
    program = "qwen"
    resuming = ("--resume",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ.get("QWEN_RUNTIME_DIR") or environ.get("QWEN_HOME")) / "projects"]

    def recognises(self, path: Path, head: bytes) -> bool:
        for line in first_lines(head):
            # A pasted image can push the end of the first question beyond any head.
            start, parts, _ = line.partition(b'"parts":')
            if parts or b'"systemPayload"' in line:
                for each in (start + b'"parts":[]}}', line):
                    record = _RECORDS.decode_or(each, _Record())
                    is_qwens = record.message.parts is not None or record.system_payload is not None
                    if is_qwens and record.uuid and record.session_id:
                        return True
        return False

    def read_line(self, log: Transcript, line: bytes) -> None:
        record = _RECORDS.decode(line)
        _identify(log, record)
        position = _position(log, record)
        if record.type == "system":
            _system(log, record)
        elif record.type not in ("user", "assistant", "tool_result"):
            log.unknown(record.type)
        elif (parts := record.message.parts) is None or not record.uuid:
            raise ValueError("a message without parts or an id")
        elif record.type == "user":
            position = _ask(log, record, parts, position)
        elif record.type == "assistant":
            position = _answer(log, record, parts, position)
        else:
            for part in parts:
                if part.function_response:
                    _result(log, record, part.function_response)
        log.links[record.uuid] = position
        if record.type != "system" or record.subtype == "rewind":
            log.session.leaf = None if position == log.last else position

    def finish(self, log: Transcript, path: Path) -> None:
        log.session.archived = path.parts[-3:-1] == ("chats", "archive")

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ.get("QWEN_HOME")) / "QWEN.md"]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        yield from (project / name for name in ("QWEN.md", "AGENTS.md"))
        yield from sorted({log.parent.with_name("memory") for log in logs if log.parent.name == "chats"})


def _root(home: Path, chosen: str | None) -> Path:
    folder = chosen or "~/.qwen"
    return home / folder[2:] if folder == "~" or folder.startswith("~/") else Path(folder)


def _subthread(session: str, agent: str) -> str:
    """An agent's id ends in a call's, and some servers number calls afresh in each session."""
    return f"agent-{agent}-{session[:8]}"


def _identify(log: Transcript, record: _Record) -> None:
    session = log.session
    session.cwd = session.cwd or record.cwd
    if not session.id and record.session_id:
        session.id = record.session_id
        if record.agent_id:
            session.kind, session.parent = "subthread", record.session_id
            session.id = _subthread(record.session_id, record.agent_id)
    if record.forked_from:
        session.forked_from = record.forked_from.session_id
    # A fork begins with its first record that is not a copy.
    if "begun" not in log.notes:
        session.started = moment(record.timestamp)
        if not record.forked_from:
            log.notes["begun"] = True


def _position(log: Transcript, record: _Record) -> int:
    if record.parent_uuid is None:
        return -1
    position = log.position(record.parent_uuid) if record.parent_uuid else None
    return log.last if position is None else position


def _system(log: Transcript, record: _Record) -> None:
    payload = record.system_payload or _Payload()
    if record.subtype == "custom_title":
        log.session.title = payload.custom_title.strip()
    elif record.subtype == "chat_compression":
        summary = payload.compressed_history[0].parts if payload.compressed_history else None
        log.compaction = _text(summary or [])[:TEXT_LIMIT]
    elif record.subtype == "slash_command":
        # The next message holds the command's whole template, which the user did not type.
        if payload.phase == "invocation":
            log.notes["command"] = payload.raw_command if payload.sent_to_model else ""
    elif not _BOOKKEEPING.fullmatch(record.subtype):
        log.unknown(f"system/{record.subtype}")


def _text(parts: list[_Part]) -> str:
    texts = []
    for part in parts:
        start = 0
        while found := _CONTEXT(part.text, start):
            start = found.end()
        texts.append(part.text[start:])
    text = "\n".join(filter(None, texts)).partition(_REFERENCED_FILES)[0].rstrip("\n")
    return text if text.strip() else "[attachment]" if any(part.inline_data for part in parts) else ""


def _ask(log: Transcript, record: _Record, parts: list[_Part], parent: int) -> int:
    command = log.notes.pop("command", "")
    if record.subtype not in _TYPED or record.provenance != "real_user":
        if record.subtype not in _TYPED and not _BOOKKEEPING.fullmatch(record.subtype):
            log.unknown(f"user/{record.subtype}")
        note_account(log, parent)
        return parent
    text = (record.system_payload and record.system_payload.display_text) or command or _text(parts)
    if record.subtype == "mid_turn_user_message" and parent >= 0:
        log.remark(parent, text)
        return parent
    return _begin_turn(log, record, text, parent) if text else parent


def _begin_turn(log: Transcript, record: _Record, text: str, parent: int) -> int:
    time, inherited = moment(record.timestamp), record.forked_from is not None
    return log.ask(record.uuid, text, time, parent, source_id=record.uuid, inherited=inherited)


def _answer(log: Transcript, record: _Record, parts: list[_Part], position: int) -> int:
    log.notes.pop("command", None)
    for part in parts:
        if asked := part.function_call:
            if position < 0:  # work that no question began, such as a scheduled prompt's, still counts
                position = _begin_turn(log, record, "", log.last)
            tool, cwd = _TOOLS.get(asked.name), record.cwd or log.session.cwd
            add_call(log, position, asked.id or asked.name, asked.name, tool, asked.args, cwd)
        elif not part.thought:
            log.say(position, part.text)
    return position


def _result(log: Transcript, record: _Record, returned: _Function) -> None:
    outcome, response = record.tool_call_result, returned.response
    id = returned.id or outcome.call_id
    ok = not response.error and outcome.status not in ("error", "cancelled")
    if (call := log.result(id, ok) or log.result(returned.name, ok)) is None:
        return
    # Older versions log a command that fails as a tool call that succeeds.
    if call.name == "run_shell_command" and _FAILED_EXIT(bytes(response.output)):
        call.ok = False
    if log.detail or outcomes.needs_output(call) or call.name == "ask_user_question":
        output = details.text_of(details.decoded(response.error or response.output))
        is_refusal = not call.ok and any(words in output[:100] for words in _REFUSALS)
        call.rejected = outcome.status == "cancelled" or is_refusal
        if call.name == "ask_user_question" and output.startswith(_ANSWERS):
            call.words = _HEADINGS.sub("", output.removeprefix(_ANSWERS))
        if outcomes.needs_output(call):
            outcomes.read_output(call, _printed(output) if call.name == "run_shell_command" else output)
        if log.detail:
            details.returned(call, output)
    if isinstance(display := outcome.result_display, _Display):
        if display.subagent_name:
            call.subthread = _subthread(record.session_id, f"{display.subagent_name}-{id}")
        _correct_edit(log, call, display)


def _printed(output: str) -> str:
    """It takes a command's output out of the form that lists its folder, its status and its process."""
    printed = output.partition("\nOutput: ")[2].rpartition("\nError: ")[0]
    return output if printed in ("", "(empty)") else printed


def _correct_edit(log: Transcript, call: ToolCall, display: _Display) -> None:
    """The diff shows what was written, after any correction by the tool or the user."""
    if call.ok and call.touches and details.hunks_in(display.file_diff):
        is_new = bytes(display.original_content) in (b'""', b"null")
        lines = display.file_diff.split("\n")
        call.touches[0] = touches.from_diff(call.touches[0].path, "", lines, "create" if is_new else "edit")
        details.edited(call, display.file_diff, log.session.cwd)


AGENT = QwenCode()
