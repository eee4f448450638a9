"""This reads Pi's logs, which hold a header and then a tree of entries. The last entry is the live leaf."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any
from zlib import crc32

from msgspec import Struct

from ....core.history.records import NOT_RUN, Touch
from .. import details, touches
from ..agent import Agent
from ..outcomes import needs_output, read_interrupted, read_output
from ..shell import touches_of
from ..transcript import TEXT_LIMIT, Transcript, moment
from ..typed_json import LenientRecords


class _Replacement(Struct, rename="camel", frozen=True, gc=False):
    old_text: str = ""
    new_text: str = ""


class _Arguments(_Replacement, frozen=True, gc=False):
    path: str = ""
    content: str = ""
    edits: tuple[_Replacement, ...] = ()
    command: str = ""
    pattern: str = ""
    query: str = ""
    url: str = ""


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: _Arguments = _Arguments()


class _Message(Struct, rename="camel", gc=False):
    role: str = ""
    content: str | list[_Block] = ""
    stop_reason: str = ""
    tool_call_id: str = ""
    is_error: Any = False
    timestamp: float = 0
    command: str = ""
    output: str = ""
    exit_code: int | None = None
    cancelled: Any = False
    exclude_from_context: Any = False


class _Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str = ""
    parent_id: str | None = ""  # None begins a new tree; empty in version 1, which is a plain list
    timestamp: str = ""
    message: _Message | None = None
    summary: str = ""
    name: str = ""
    cwd: str = ""
    parent_session: str = ""
    branched_from: str = ""
    version: Any = 1


_ENTRIES = LenientRecords(_Entry)
_BOOKKEEPING = frozenset(
    {"branch_summary", "label", "model_change", "thinking_level_change", "custom", "custom_message"}
)
_OTHER_ROLES = frozenset({"system", "custom", "hookMessage", "branchSummary", "compactionSummary"})
_VERSIONS = (1, 2, 3)
_ABORTED = ("Command aborted", "Operation aborted")
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">\n.*?\n</skill>\s*', re.DOTALL)
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md")


class Pi(Agent):
    runner = "pi"
    variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
    program = "pi"
    resuming = ("--session",)
    opening = ("@{file}", "{prompt}")

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        chosen = environ.get("PI_CODING_AGENT_SESSION_DIR")
        return [_expanded(chosen, home) if chosen else _configuration(home, environ) / "sessions"]

    def recognises(self, path: Path, head: bytes) -> bool:
        header = _ENTRIES.decode_or(head.lstrip().partition(b"\n")[0], _Entry())
        return header.type == "session" and bool(header.id and moment(header.timestamp))

    def read_line(self, log: Transcript, line: bytes) -> None:
        entry = _ENTRIES.decode(line)
        if entry.type == "session":
            _begin(log, entry)
            return
        position = _position(log, entry)
        if entry.type == "message":
            position = (
                _in_detail(log, entry, position, line) if log.detail else _message(log, entry, position)
            )
        elif entry.type == "compaction":
            log.compaction = entry.summary[:TEXT_LIMIT]
        elif entry.type == "session_info":
            log.session.title = entry.name.strip()
        elif entry.type not in _BOOKKEEPING:
            log.unknown(entry.type)
        if entry.id:
            log.links[entry.id] = position
            log.session.leaf = None if position == log.last else position

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_configuration(home, environ) / name for name in _INSTRUCTIONS]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        return (project / name for name in _INSTRUCTIONS)


def _configuration(home: Path, environ: Mapping[str, str]) -> Path:
    return _expanded(environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", home)


def _expanded(folder: str, home: Path) -> Path:
    return home / folder[2:] if folder == "~" or folder.startswith("~/") else Path(folder)


def _begin(log: Transcript, header: _Entry) -> None:
    session = log.session
    if session.id:
        return
    session.id, session.cwd, session.started = header.id, header.cwd, moment(header.timestamp)
    if header.version not in _VERSIONS:
        log.skip(f"Pi's format version {str(header.version)[:20]} is not known, so turns may be missing")
    if source := header.parent_session or header.branched_from:
        # The file is named TIME_ID.jsonl, and may have been on a system with either separator.
        session.forked_from = PureWindowsPath(source).stem.partition("_")[2]
        log.notes["forked"] = header.timestamp


def _position(log: Transcript, entry: _Entry) -> int:
    if entry.parent_id is None:
        return -1
    position = log.position(entry.parent_id) if entry.parent_id else None
    return log.last if position is None else position


def _message(log: Transcript, entry: _Entry, position: int) -> int:
    if (message := entry.message) is None:
        raise ValueError("a message entry without a message")
    if message.role == "user":
        return _ask(log, entry, message, position)
    if message.role == "assistant":
        _answer(log, message, position)
        log.notes["at work"] = entry.timestamp
    elif message.role == "toolResult":
        _result(log, message)
        log.notes["at work"] = entry.timestamp
    elif message.role == "bashExecution":
        _user_command(log, message, position)
    elif message.role not in _OTHER_ROLES:
        log.unknown(f"message/{message.role}")
    return position


def _result(log: Transcript, message: _Message) -> None:
    call = log.result(message.tool_call_id, not message.is_error)
    if call and needs_output(call):
        text = "\n".join(block.text for block in _blocks(message))
        if not call.ok and text.endswith(_ABORTED):
            read_interrupted(call, text)
        else:
            read_output(call, text)
        if not call.ok and text.startswith("Skipped due to queued user message"):
            call.error = NOT_RUN + call.error


def _user_command(log: Transcript, message: _Message, position: int) -> None:
    log.user_command(position, "!", message.command)
    if position >= 0 and (call := log.result("!", not (message.exit_code or message.cancelled))):
        # With `!!` the user keeps the output from every model, and what we keep may be sent to one.
        output = "" if message.exclude_from_context else message.output
        call.rejected = bool(message.cancelled)
        read_output(call, output, message.exit_code)
        if log.detail:
            details.returned(call, output)


def _in_detail(log: Transcript, entry: _Entry, position: int, line: bytes) -> int:
    message, cwd = details.at(details.decoded(line), "message"), log.session.cwd
    if entry.message and entry.message.role == "toolResult":
        call = log.pending(entry.message.tool_call_id)
        details.returned(call, details.at(message, "content"))
        details.edited(call, details.text_at(message, "details", "patch"), cwd)
    position = _message(log, entry, position)
    for block in details.objects_at(message, "content"):
        if block.get("type") == "toolCall":
            details.asked(log.pending(details.text_at(block, "id")), block.get("arguments"), cwd)
    return position


def _blocks(message: _Message) -> list[_Block]:
    return [_Block("text", message.content)] if isinstance(message.content, str) else message.content


def _ask(log: Transcript, entry: _Entry, message: _Message, parent: int) -> int:
    blocks = _blocks(message)
    texts = [block.text for block in blocks if block.type == "text" and block.text.strip()]
    question = "\n\n".join(texts or ["[image]" for block in blocks if block.type == "image"])
    if not question:
        return parent
    if skill := _SKILL.match(question):
        question = f"/skill:{skill[1]} {question[skill.end() :]}".rstrip()
    # An id is only eight digits, and version 1 has none. A fork copies the time along with it.
    mark = entry.id or f"{crc32(question.encode()):08x}"
    return log.ask(
        f"pi:{entry.timestamp}:{mark}",
        question,
        moment(entry.timestamp),
        parent,
        source_id=entry.id,
        inherited="" < entry.timestamp < log.notes.get("forked", ""),
        mid_turn=_typed_before(message, log.notes.get("at work", "")),
    )


def _typed_before(message: _Message, time: str) -> bool:
    """A queued message keeps the time at which it was typed, and is logged when it is delivered."""
    try:
        return 0 < message.timestamp < round(datetime.fromisoformat(time).timestamp() * 1000)
    except (ValueError, OverflowError, OSError):
        return False


def _answer(log: Transcript, message: _Message, position: int) -> None:
    if position < 0:
        return
    for block in _blocks(message):
        if block.type == "text":
            log.say(position, block.text)
        elif block.type == "toolCall":
            given = block.arguments
            asked = given.command or given.pattern or given.query or given.url
            log.call(position, block.id, block.name, asked, _touches(block.name, given, log.session.cwd))
    if message.stop_reason == "aborted":
        log.turn(position).interrupted = True
    elif message.stop_reason == "length":
        log.turn(position).truncated = True
    elif message.stop_reason == "stop":
        log.stop(position)


def _touches(tool: str, given: _Arguments, cwd: str) -> list[Touch]:
    if tool == "bash":
        return touches_of(given.command, cwd)
    if given.url and "fetch" in tool:  # fetching comes from extensions, under several names
        return [touches.fetched(given.url)]
    if not (path := given.path.removeprefix("@")):
        return []
    if tool == "read":
        return [touches.read(path, cwd)]
    if tool == "write":
        return [touches.replaced(path, cwd, "", given.content, "create")]
    if tool == "edit":
        edits = given.edits or (given,)
        old = "\n".join(edit.old_text for edit in edits)
        return [touches.replaced(path, cwd, old, "\n".join(edit.new_text for edit in edits))]
    return []


AGENT = Pi()
