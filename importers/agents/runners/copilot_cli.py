"""This reads GitHub Copilot CLI's logs, which are lists of events. A subagent's events lie among them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Raw, Struct, field

from ....core.history import outcomes
from .. import details
from ..agent import Agent
from ..transcript import TEXT_LIMIT, Transcript, moment
from ..typed_json import LenientRecords
from .plain_steps import Tool, add_call, first_lines, neighbour, note_account


class _Context(Struct, gc=False):
    cwd: str = ""


class _Result(Struct, rename="camel", gc=False):
    content: Raw = Raw()
    detailed_content: Raw = Raw()


class _Error(Struct, gc=False):
    message: str = ""
    code: str = ""


class _Data(Struct, rename="camel", gc=False):
    session_id: str = ""
    version: int | str = 1
    start_time: str = ""
    context: _Context | None = None
    cwd: str = ""
    content: str | None = None
    attachments: list[Raw] = []
    source: str = ""
    delivery: str = ""
    is_autopilot_continuation: bool = False
    parent_tool_call_id: str = ""
    tool_call_id: str = ""
    tool_name: str = ""
    arguments: Raw = Raw()
    success: bool = True
    result: _Result = field(default_factory=_Result)
    error: _Error | str | None = None
    summary: str = ""
    summary_content: str = ""
    info_type: str = ""
    message: str | dict[str, Raw] = ""


class _Event(Struct, rename="camel", gc=False):
    type: str = ""
    data: _Data = field(default_factory=_Data)
    id: str = ""
    timestamp: str = ""
    parent_id: str | None = None
    agent_id: str = ""


_EVENTS = LenientRecords(_Event)
_VERSION = 1
_TOOLS: dict[str, Tool] = {
    "bash": "shell",
    "powershell": "shell",
    "web_fetch": "fetch",
    "view": "read",
    "create": "create",
    "edit": "edit",
    "str_replace": "edit",
    "str_replace_editor": "editor",
    "apply_patch": "patch",
}
_BOOKKEEPING = re.compile(
    r"(session|model|subagent|hook|permission|skill|system|external_tool|tool_search|human_response)\..+"
    r"|assistant\.(turn_start|turn_end|reasoning|intent|usage|fusion_.+)"
)
_INJECTED = ("<system_notification>", "<system_reminder>", "<skill-context")
_FAILED_EXIT = re.compile(rb'with exit code -?[1-9]\d*>"$')
_REJECTED = "The user rejected this tool call"
_ANSWER = re.compile(r"User (?:responded|selected):\s*(.*)", re.DOTALL)
_FORKED = re.compile(r"Forked from .*?([0-9a-f]{8}-[0-9a-f-]{27})", re.DOTALL)


class CopilotCli(Agent):
    runner = "copilot-cli"
    variables = ("COPILOT_HOME",)
    program = "copilot"
    resuming = ("--resume",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ) / "session-state"]

    def recognises(self, path: Path, head: bytes) -> bool:
        events = (_EVENTS.decode_or(line, _Event()) for line in first_lines(head) if b'"data"' in line)
        return any(
            (event.type == "session.start" and event.data.session_id)
            or (event.type.startswith(("session.", "user.message")) and event.parent_id)
            for event in events
        )

    def read_line(self, log: Transcript, line: bytes) -> None:
        event = _EVENTS.decode(line)
        kind, data = event.type, event.data
        if kind == "tool.execution_start":
            _call(log, event)
        elif kind == "tool.execution_complete":
            _result(log, data)
        elif kind == "tool.user_requested":
            log.notes["user's call"] = data.tool_call_id
        elif kind not in ("user.message", "assistant.message", "abort") and not _BOOKKEEPING.fullmatch(kind):
            log.unknown(kind)
        elif not (event.agent_id or data.parent_tool_call_id):  # of a subagent, only its calls are kept
            _converse(log, event)

    def finish(self, log: Transcript, path: Path) -> None:
        # Early versions wrote ID.jsonl, with nothing beside it.
        session, has_folder = log.session, path.name.startswith("events.")
        facts = neighbour(path.with_name("workspace.yaml")) if has_folder else ""
        session.id = log.notes.get("id") or (path.parent.name if has_folder else path.stem)
        session.cwd = log.notes.get("first folder") or _scalar(facts, "cwd")
        session.title = _scalar(facts, "name") or _scalar(facts, "summary")

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ) / "copilot-instructions.md"]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        for name in ("AGENTS.md", ".github/copilot-instructions.md", ".github/instructions"):
            yield project / name


def _root(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("COPILOT_HOME") or home / ".copilot")


def _scalar(yaml: str, name: str) -> str:
    """It gives a value of a flat YAML mapping on one line."""
    found = re.search(rf"^{name}: (?:[|>][-+\d]*$)?(.*(?:\n+ .*)*)", yaml, re.MULTILINE)
    value = " ".join(map(str.strip, filter(None, found[1].split("\n")))) if found else ""
    if len(value) > 1 and value[0] == value[-1] == "'":
        return value[1:-1].replace("''", "'")
    unquoted = details.decoded(value) if value.startswith('"') else None
    return unquoted if isinstance(unquoted, str) else value


def _converse(log: Transcript, event: _Event) -> None:
    kind, data, notes = event.type, event.data, log.notes
    if folder := data.context.cwd if data.context else data.cwd if kind == "session.context_changed" else "":
        notes["folder"] = folder
        notes.setdefault("first folder", folder)
    if kind == "user.message":
        _ask(log, event)
    elif kind == "assistant.message":
        if data.content is None:
            raise ValueError("a message without content")
        log.say(log.last, data.content)
    elif kind == "abort" and log.turns:
        log.turns[-1].interrupted = True
        for call in log.turns[-1].calls:
            call.rejected = call.rejected or call.ok is None
    elif kind == "system.notification":
        note_account(log, log.last)
    elif kind == "session.task_complete":
        log.say(log.last, data.summary)
    elif kind == "session.compaction_complete" and data.success:
        log.compaction = data.summary_content[:TEXT_LIMIT]
    elif kind == "session.start" and "id" not in notes:
        notes["id"], notes["started"] = data.session_id, data.start_time or event.timestamp
        log.session.started = moment(notes["started"])
        if data.version != _VERSION:
            log.unknown(f"format version {data.version}")
    elif data.info_type == "fork" and (source := _FORKED.match(str(data.message))):
        log.session.forked_from = source[1]


def _ask(log: Transcript, event: _Event) -> None:
    data = event.data
    if data.content is None or not event.id:
        raise ValueError("a message without content or an id")
    text = data.content if data.content.strip() else "[attachment]" if data.attachments else ""
    if data.source not in ("", "user") or data.is_autopilot_continuation or text.startswith(_INJECTED):
        note_account(log, log.last)
    elif data.delivery == "steering" and log.turns:
        log.remark(log.last, text)
    elif text:
        log.ask(
            event.id,
            text,
            moment(event.timestamp),
            source_id=event.id,
            inherited="" < event.timestamp < log.notes.get("started", ""),
            mid_turn=data.delivery == "queued",
        )


def _call(log: Transcript, event: _Event) -> None:
    data = event.data
    if data.tool_call_id == log.notes.get("user's call"):
        return
    # Work that no question began, such as a scheduled prompt's, still counts.
    position = log.last if log.turns else log.ask(event.id, "", moment(event.timestamp))
    name, folder = data.tool_name, log.notes.get("folder", "")
    add_call(log, position, data.tool_call_id, name, _TOOLS.get(name), data.arguments, folder)


def _result(log: Transcript, data: _Data) -> None:
    if (call := log.result(data.tool_call_id, data.success)) is None:
        return
    # A command that fails is a tool call that succeeds.
    if _TOOLS.get(call.name) == "shell" and _FAILED_EXIT.search(bytes(data.result.content)[-50:]):
        call.ok = False
    error = data.error if isinstance(data.error, _Error) else _Error(data.error or "")
    call.rejected = not call.ok and (
        call.rejected or error.code == "rejected" or error.message.startswith(_REJECTED)
    )
    if not (log.detail or outcomes.needs_output(call) or call.name == "ask_user"):
        return
    output = error.message or details.text_of(details.decoded(data.result.content))
    if call.rejected:
        call.words = output.partition("User feedback: ")[2]
    elif call.name == "ask_user" and (answer := _ANSWER.match(output)):
        call.words = answer[1]
    if outcomes.needs_output(call):
        outcomes.read_output(call, output)
    if log.detail:
        details.returned(call, output)
        if _TOOLS.get(call.name) != "patch":
            diff = details.text_of(details.decoded(data.result.detailed_content))
            details.edited(call, diff, log.notes.get("folder", ""))


AGENT = CopilotCli()
