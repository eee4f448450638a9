"""This makes turns of OpenCode's messages and their parts, as versions 1 and 2 write them."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import Raw, Struct

from ....core.history import outcomes
from ....core.history.records import Session, ToolCall, Touch
from .. import details, touches
from ..shell import touches_of
from ..transcript import TEXT_LIMIT, Transcript, moment
from ..typed_json import LenientRecords
from .codex_patch import patch_diffs, patch_touches

_KNOWN_PARTS = frozenset(
    {"text", "tool", "file", "subtask", "compaction"}
    | {"reasoning", "patch", "step-start", "step-finish", "snapshot", "agent", "retry"}
)
_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-").match
_USER_SHELL = "The following tool was executed by the user"
_UNANSWERABLE = -1  # the position for replies that belong to no turn
_IGNORED_MESSAGES = frozenset(
    {"synthetic", "system", "skill", "shell", "agent-switched", "model-switched", "location-switched"}
)
_REFUSAL = re.compile(
    r"(?:Error: )?The user (?:rejected permission to use this|declined this tool call|dismissed this)"
).match
_FEEDBACK = "with the following feedback: "
_STOPPED_COMMAND = "User aborted the command"


class Heading(NamedTuple):
    id: str
    parent: str
    cwd: str
    title: str
    began: int
    archived: bool
    revert: str | bytes  # JSON
    forked_from: str = ""


class Row(NamedTuple):
    """A message and its parts, still as JSON."""

    id: str
    time: int
    kind: str  # empty before version 2, when the role was in the data
    data: bytes
    parts: list[bytes]


class _Edit(Struct, rename="camel", gc=False):
    old_string: str = ""
    new_string: str = ""


class _Input(_Edit, rename="camel", gc=False):
    file_path: str = ""
    path: str = ""
    content: str = ""
    edits: list[_Edit] = []
    patch_text: str = ""
    command: str = ""
    workdir: str = ""
    url: str = ""
    description: str = ""
    pattern: str = ""
    query: str = ""


class _Metadata(Struct, rename={"session_id": "sessionId", "session_id_v2": "sessionID"}, gc=False):
    exit: int | None = 0
    exists: bool = False
    diff: str = ""
    timeout: bool | float = False
    answers: list[list[str]] = []
    session_id: str = ""
    session_id_v2: str = ""


class _State(Struct, gc=False):
    status: str = ""
    input: Raw = Raw()
    output: Raw = Raw()
    content: Raw = Raw()
    error: Raw = Raw()
    attachments: Raw = Raw()
    metadata: _Metadata | None = None


class _Part(Struct, gc=False):
    type: str = ""
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    prompt: str = ""
    tool: str = ""
    name: str = ""
    reason: str = ""
    state: _State | None = None


class _Time(Struct, gc=False):
    completed: float = 0


class _Error(Struct, gc=False):
    name: str = ""
    type: str = ""


class _Message(Struct, rename={"parent_id": "parentID"}, gc=False):
    role: str = ""
    parent_id: str = ""
    summary: Raw = Raw()  # `true` on the reply that is a compaction's summary
    time: _Time | None = None
    error: _Error | None = None
    finish: str = ""
    # Only in version 2.
    text: str = ""
    files: list[Raw] = []
    content: list[Raw] = []
    status: str = ""
    outcome: str = ""


class _Revert(Struct, rename={"message_id": "messageID"}):
    message_id: str = ""


_MESSAGE, _PART, _REVERT = LenientRecords(_Message), LenientRecords(_Part), LenientRecords(_Revert)
_INPUT = LenientRecords(_Input)


def read_session(runner: str, heading: Heading, rows: Iterable[Row], detail: bool) -> Transcript:
    session = Session(
        runner,
        heading.id,
        kind="subthread" if heading.parent else "conversation",
        cwd=heading.cwd,
        title="" if _PLACEHOLDER_TITLE(heading.title) else heading.title,
        started=moment(heading.began),
        parent=heading.parent,
        forked_from=heading.forked_from,
        archived=heading.archived,
    )
    log, busy_until = Transcript(session, detail=detail), 0.0
    for row in rows:
        try:
            message = _MESSAGE.decode(row.data)
        except ValueError:
            log.skip("corrupt row")
            continue
        kind, parts = row.kind or message.role, list(_parts(log, [*row.parts, *message.content]))
        if kind == "user":
            parts += [_Part("text", message.text), *(_Part("file") for _ in message.files)]
            _read_question(
                log, row, parts, inherited=row.time < heading.began, mid_turn=row.time < busy_until
            )
        elif kind == "assistant":
            _read_reply(log, message, parts)
            busy_until = message.time.completed if message.time and not message.error else 0
        elif kind == "compaction":
            if message.status == "completed":
                log.compaction = details.text_of(details.decoded(message.summary))[:TEXT_LIMIT]
        elif kind == "idle":
            if message.outcome == "interrupted" and log.turns and not log.turns[-1].accounts:
                log.turns[-1].interrupted = True
        elif kind not in _IGNORED_MESSAGES:
            log.unknown(f"message/{kind}")
    # Undone messages stay in the database until the next question.
    undone = _REVERT.decode_or(heading.revert or "{}", _Revert()).message_id
    if (position := log.links.get(undone, _UNANSWERABLE)) >= 0:
        session.leaf = position - 1
    log.links.clear()
    return log


def _parts(log: Transcript, rows: Iterable[bytes | Raw]) -> Iterator[_Part]:
    for data in rows:
        try:
            part = _PART.decode(data)
        except ValueError:
            log.skip("corrupt row")
            continue
        if part.type in _KNOWN_PARTS:
            yield part
        else:
            log.unknown(f"part/{part.type}")


def _read_question(log: Transcript, row: Row, parts: list[_Part], **flags: Any) -> None:
    id, time = row.id, row.time
    text = "\n".join(filter(None, (_words(part) or part.prompt for part in parts)))
    if not text and any(part.type == "file" for part in parts):
        text = "[attachment]"
    if text:
        # A fork's copy has a new id, but keeps its time. Sub-threads can be given one task at one moment.
        owner = log.session.id if log.session.parent else ""
        key = blake2b(f"{owner}\n{time}\n{text}".encode(), digest_size=16).hexdigest()
        log.links[id] = log.ask(f"opencode:{key}", text, moment(time), source_id=id, **flags)
    elif any(part.text == _USER_SHELL for part in parts):
        log.links[id] = _UNANSWERABLE
    elif any(part.type == "compaction" for part in parts):
        log.compaction = ""


def _read_reply(log: Transcript, message: _Message, parts: list[_Part]) -> None:
    if bytes(message.summary) == b"true":
        log.compaction = "\n".join(filter(None, map(_words, parts)))[:TEXT_LIMIT]
        return
    if (position := log.links.get(message.parent_id, log.last)) < 0:
        return
    error = message.error or _Error()
    aborted = error.name == "MessageAbortedError" or error.type == "aborted"
    for part in parts:
        log.say(position, _words(part))
        if part.type == "tool" and part.state:
            _read_call(log, position, part.tool or part.name, part.state, aborted)
    if aborted:
        log.turn(position).interrupted = True
    elif "stop" in (message.finish, *(part.reason for part in parts)):
        log.stop(position)


def _read_call(log: Transcript, position: int, tool: str, state: _State, aborted: bool) -> None:
    given, metadata = _INPUT.decode_or(state.input or b"{}", _Input()), state.metadata or _Metadata()
    command = given.command or given.description or given.pattern or given.query
    call = log.call(position, "", tool, command, _touches(tool, given, metadata, log.session.cwd))
    log.waiting.clear()
    if call is None:
        return
    if tool in ("task", "subagent"):
        call.subthread = metadata.session_id or metadata.session_id_v2
    if log.detail:
        _fill_in(call, state, given, log.session.cwd)
    if state.status not in ("completed", "error"):
        call.rejected = aborted
        return
    call.ok = state.status == "completed" and metadata.exit == 0 and metadata.timeout is not True
    if tool == "question":
        call.words = "\n".join(answer for answers in metadata.answers for answer in answers)[:TEXT_LIMIT]
    if state.status == "error":
        _read_refusal(call, details.decoded(state.error), aborted)
    elif metadata.exit is None:
        call.rejected = _STOPPED_COMMAND in _result(state)[-200:]
    if outcomes.needs_output(call):
        outcomes.read_output(call, _result(state))


def _read_refusal(call: ToolCall, error: object, aborted: bool) -> None:
    kind, message = details.text_at(error, "type"), _cause(error)
    if _REFUSAL(message):
        call.rejected, call.words = True, message.partition(_FEEDBACK)[2][:TEXT_LIMIT]
    elif kind == "permission.rejected":
        # A rule's refusal has this type too. The message of the user's own is what they typed.
        if not message.startswith("Permission denied"):
            call.rejected, call.words = True, message[:TEXT_LIMIT]
    else:
        # Version 1 gives this message to every open call, also when the provider failed.
        call.rejected = kind == "aborted" or (aborted and message == "Tool execution aborted")


def _cause(error: object) -> str:
    return details.text_at(error, "message") or details.text_of(error)


def _result(state: _State) -> str:
    output, content, error, attachments = map(
        details.decoded, (state.output, state.content, state.error, state.attachments)
    )
    return details.text_of([*map(details.text_of, (output, content, _cause(error), attachments))])


def _fill_in(call: ToolCall, state: _State, given: _Input, cwd: str) -> None:
    call.diff = details.limited("\n".join(patch_diffs(given.patch_text, cwd, cwd).values()))
    details.asked(call, details.decoded(state.input), cwd)
    if state.metadata and not given.patch_text:
        details.edited(call, state.metadata.diff, cwd)
    details.returned(call, _result(state))


def _words(part: _Part) -> str:
    return part.text if part.type == "text" and not (part.synthetic or part.ignored) else ""


def _touches(tool: str, given: _Input, metadata: _Metadata, cwd: str) -> list[Touch]:
    if tool in ("bash", "shell"):
        return touches_of(given.command, touches.absolute(given.workdir, cwd) if given.workdir else cwd)
    if tool in ("apply_patch", "patch"):
        return patch_touches(given.patch_text, cwd)
    if tool == "webfetch" and given.url:
        return [touches.fetched(given.url)]
    if not (path := given.file_path or given.path):
        return []
    if tool == "write":
        return [touches.replaced(path, cwd, "", given.content, "edit" if metadata.exists else "create")]
    if tool in ("edit", "multiedit"):
        if metadata.diff:  # matching is loose, so the diff knows better what was replaced
            return [touches.from_diff(path, cwd, metadata.diff.split("\n"))]
        edits = given.edits or [given]
        return [touches.replaced(path, cwd, edit.old_string, edit.new_string) for edit in edits]
    return [touches.read(path, cwd)] if tool == "read" else []
