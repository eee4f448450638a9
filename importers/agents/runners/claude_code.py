"""This reads Claude Code's logs.

A log is a tree of records, and much that no person typed is logged as the user's, so questions have to be
told from the rest.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ....core.history.records import Touch
from .. import details, touches
from ..agent import Agent
from ..shell import touches_of
from ..transcript import CUT, TEXT_LIMIT, Transcript, moment
from ..typed_json import LenientRecords, Records
from .claude_code_records import Arguments, Block, Origin, Outcome, Record, read_calls, read_results

_RECORDS, _OUTCOMES, _TEXTS = LenientRecords(Record), LenientRecords(Outcome), Records(object)
_BOOKKEEPING = re.compile(
    r"(api-request|file-history-|marble-origami-|agent-).*|queue-operation|last-prompt|call-started|mode"
    r"|permission-mode|atis-latch|tools-used|cost-state|tag|pr-link|worktree-state|attribution-snapshot"
    r"|content-replacement|task-summary|speculation-accept|progress|system|attachment"
)
_CONTEXT = re.compile(r"\s*<(ide_opened_file|ide_selection|system-reminder)>.*?(?:</\1>\s*|\Z)", re.DOTALL)
_COMMAND = ("<command-name>", "<command-message>")
_COMMAND_OUTPUT = ("<local-command-stdout>", "<local-command-stderr>")
_SHELL = ("<bash-input>", "<bash-stdout>", "<bash-stderr>")
_INTERRUPT = "[Request interrupted by user"
_CUT_PASTE = re.compile(r"\[\d+ (?:characters|lines) truncated\]")
_LONG_LINE = 500_000
_KEPT_SUMMARIES = 50


class ClaudeCode(Agent):
    runner = "claude-code"
    variables = ("CLAUDE_CONFIG_DIR",)
    program = "claude"
    resuming = ("--resume",)
    opening = ("{prompt}",)
    mention = "@{}"

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_configuration(home, environ) / "projects"]

    def recognises(self, path: Path, head: bytes) -> bool:
        if b"parentUuid" not in head and b"sessionId" not in head:
            return False
        for line in io.BytesIO(head):
            if len(line) > _LONG_LINE and not line.endswith(b"\n"):
                # A pasted image can push the end of the first question beyond any head.
                return line.startswith(b'{"parentUuid":') and b'"message":{"role":"user"' in line
            if b'"uuid"' in line:
                record = _RECORDS.decode_or(line, Record())
                spoken = record.message is not None and record.message.content is not None
                if spoken and record.type in ("user", "assistant") and record.uuid and record.session_id:
                    return (
                        record.agent_id != "model-calls"
                    )  # a sidecar of its own requests, as for compaction
        return False

    def read_line(self, log: Transcript, line: bytes) -> None:
        record = _RECORDS.decode(line)
        session, uuid, kind = log.session, record.uuid, record.type
        if not session.started:
            session.started = moment(record.timestamp)
        if not uuid:
            _keep_books(log, record)
            return
        links = log.links
        if uuid in links or (log.partial and _repeats_older_record(log, record)):
            return
        if record.session_id != session.id or not session.cwd:
            _identify(log, record)
        position = links.get(record.parent_uuid or "")
        if position is None:
            position = _loose_position(log, record)
        whole = details.decoded(line) if log.detail and b'"tool_' in line else None
        if whole:
            read_results(log, whole)
        if record.is_sidechain and session.kind != "subthread":
            position = _inline_subagent(log, record)
        elif kind == "assistant":
            position = _assistant(log, record, position)
        elif kind == "user":
            position = _user(log, record, position)
        elif kind == "attachment":
            position = _attachment(log, record, position)
        elif kind == "system":
            _system(log, record, position)
        else:
            _keep_books(log, record)
        links[uuid] = position
        if whole:
            read_calls(log, whole)

    def finish(self, log: Transcript, path: Path) -> None:
        notes = log.notes
        # A summary may be of another session, and may come before the record that it names.
        summaries = notes.get("summaries", [])
        for index in reversed(range(len(summaries))):
            if summaries[index][0] in log.links:
                notes["summary"], notes["summaries"] = summaries[index][1], summaries[index + 1 :]
                break
        log.session.title = notes.get("custom-title") or notes.get("ai-title") or notes.get("summary", "")

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_configuration(home, environ) / name for name in ("CLAUDE.md", "rules")]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        for name in ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules"):
            yield project / name
        folders = {log.parent for log in logs if "subagents" not in log.parts[-4:-1]}
        yield from (folder / "memory" for folder in sorted(folders))


def _configuration(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")


def _keep_books(log: Transcript, record: Record) -> None:
    kind = record.type
    if kind in ("custom-title", "ai-title"):
        log.notes[kind] = record.custom_title or record.ai_title
    elif kind == "summary":
        log.position(record.leaf_uuid)  # only the whole log can tell whether an older record is its own
        earlier = log.notes.get("summaries", [])[-_KEPT_SUMMARIES:]
        log.notes["summaries"] = [*earlier, [record.leaf_uuid, record.summary]]
    elif kind in ("user", "assistant"):
        raise ValueError("a message without an id")
    elif not _BOOKKEEPING.fullmatch(kind):
        log.unknown(kind)


def _repeats_older_record(log: Transcript, record: Record) -> bool:
    """Resuming can write records again. One that is older than the newest question may be such a copy."""
    older = log.turns and record.timestamp[:19] < log.turns[-1].time[:19]
    return bool(older) and log.position(record.uuid) is not None


def _identify(log: Transcript, record: Record) -> None:
    session = log.session
    session.cwd = session.cwd or record.cwd
    if not record.session_id or record.session_id == session.id or session.kind == "subthread":
        return
    if session.id:
        # Older versions resumed into a new file, and left the first session's id on the copied records.
        for position in range(log.last + 1):
            log.turn(position).inherited = True
        session.forked_from, session.started = session.id, moment(record.timestamp)
        session.id = record.session_id
    elif record.is_sidechain and record.agent_id:
        session.kind, session.id, session.parent = "subthread", f"agent-{record.agent_id}", record.session_id
    else:
        session.id = record.session_id


def _loose_position(log: Transcript, record: Record) -> int:
    """It places a record whose parent is not at hand. If the parent was lost, the newest turn gets it."""
    if parent := record.parent_uuid or record.logical_parent_uuid:
        position = log.position(parent)
        return log.last if position is None else position
    # Only a rewind to the very start begins a new tree; other records lack a parent without meaning that.
    restarts = record.parent_uuid is None and record.type == "user" and not record.is_compact_summary
    return -1 if restarts else log.last


def _inline_subagent(log: Transcript, record: Record) -> int:
    """The oldest versions logged a subagent among its parent's records. Only what it did is kept."""
    if record.message and isinstance(record.message.content, list):
        for block in record.message.content:
            if block.type == "tool_use":
                _call(log, record, log.last, block)
            elif block.type == "tool_result":
                _result(log, record, block)
    return log.last


def _user(log: Transcript, record: Record, position: int) -> int:
    if record.message is None or not (content := record.message.content):
        return position
    if not isinstance(content, str):
        returned = False
        for block in content:
            if block.type == "tool_result":
                _result(log, record, block)
                returned = True
            elif block.text.startswith(_INTERRUPT):
                return _interrupt(log, position)
        if returned:
            log.notes.pop("command", None)
            return position
    text = _typed(content)
    if record.is_compact_summary:
        log.compaction = text if len(text) <= TEXT_LIMIT else text[:TEXT_LIMIT] + CUT
    elif text and not record.is_meta:
        return _prompt(log, record, position, text, record.origin)
    return position


def _attachment(log: Transcript, record: Record, position: int) -> int:
    queued = record.attachment
    if queued is None or queued.type != "queued_command" or queued.command_mode != "prompt":
        return position
    text = _typed(queued.prompt)
    if not text or queued.is_meta or record.is_meta:
        return position
    return _prompt(log, record, position, text, queued.origin)


def _system(log: Transcript, record: Record, position: int) -> None:
    if record.subtype == "compact_boundary":
        log.compaction = ""
    elif record.subtype == "local_command":
        text = _TEXTS.decode(record.content) if record.content else None
        if isinstance(text, str) and text.startswith(_COMMAND):
            _hold_command(log, record, position, text)
        else:
            log.notes.pop("command", None)


def _typed(content: str | list[Block]) -> str:
    """It strips the context that an editor or Claude Code put before a message."""
    if isinstance(content, str):
        start = 0
        while found := _CONTEXT.match(content, start):
            start = found.end()
        return "" if content.isspace() else content[start:]
    texts = [text for block in content if block.type == "text" and (text := _typed(block.text))]
    return "\n\n".join(
        texts or [f"[{block.type}]" for block in content if block.type in ("image", "document")]
    )


def _prompt(log: Transcript, record: Record, position: int, text: str, origin: Origin | None) -> int:
    """Text in the user's name counts as a question, unless it only looks like one."""
    notes, start = log.notes, text.lstrip()
    sender = origin.kind if origin and origin.kind else "human"
    if start.startswith(_COMMAND):
        _hold_command(log, record, position, text)
    elif start.startswith(_COMMAND_OUTPUT):
        # A command with arguments, such as /plan, may print a line and then still ask the model.
        if "command" in notes and " " not in notes["command"][1]:
            del notes["command"]
    elif start.startswith(_INTERRUPT):
        _interrupt(log, position)
    elif start.startswith(_SHELL):
        notes.pop("command", None)
        notes["aside"] = True
    elif start.startswith("<task-notification>") or sender == "task-notification":
        notes.pop("command", None)
        notes.pop("aside", None)
    elif not start.startswith("<local-command-caveat>") and (sender == "human" or record.is_sidechain):
        position = _ask(log, record.uuid, text, moment(record.timestamp), position)
        log.turns[-1].mid_turn = record.type == "attachment"
    return position


def _hold_command(log: Transcript, record: Record, position: int, text: str) -> None:
    """A slash command becomes a turn only once the model answers it."""
    name = _tagged(text, "command-name") or _tagged(text, "command-message")
    question = f"/{name.removeprefix('/')} {_tagged(text, 'command-args')}".rstrip()
    log.notes["command"] = [record.uuid, question, moment(record.timestamp), position]


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _ask(log: Transcript, uuid: str, question: str, time: str, parent: int) -> int:
    log.notes.pop("command", None)
    log.notes.pop("aside", None)
    if parent != log.last:
        # Escape before any output leaves no marker, only a question that the next one passes by.
        passed = log.turns[-1]
        passed.interrupted = passed.interrupted or not (passed.said or passed.calls)
    cut = " truncated]" in question and bool(_CUT_PASTE.search(question))
    return log.ask(uuid, question, time, parent, source_id=uuid, truncated=cut)


def _interrupt(log: Transcript, position: int) -> int:
    if not log.notes.pop("command", None) and position >= 0:
        log.turn(position).interrupted = True
    return position


def _assistant(log: Transcript, record: Record, position: int) -> int:
    message, notes = record.message, log.notes
    if message is None or record.is_api_error_message or message.model == "<synthetic>":
        return position
    if "command" in notes:
        position = _ask(log, *notes["command"])
    content = message.content or ()
    for block in (Block("text", content),) if isinstance(content, str) else content:
        if block.type == "tool_use":
            if position < 0:
                # Work that no question in this log began, as after a summary: its edits still count.
                position = _ask(log, record.uuid, "", moment(record.timestamp), log.last)
            notes.pop("aside", None)
            _call(log, record, position, block)
        elif block.type == "text":
            log.say(position, block.text)
            if "aside" in notes and position >= 0:
                # A remark on the user's own shell command must not displace the turn's closing account.
                said = log.turn(position).said
                said[-2:] = ["\n\n".join(said[-2:])] if said else []
    if position >= 0:
        if message.stop_reason == "max_tokens":
            log.turn(position).truncated = True
        if record.request_session_id or record.forked_from or "copied" in notes:
            _trace_fork(log, record, position)
    return position


def _trace_fork(log: Transcript, record: Record, position: int) -> None:
    session, turn = log.session, log.turn(position)
    source = record.forked_from.session_id if record.forked_from else record.request_session_id
    if source and source != record.session_id:
        if session.kind != "subthread":
            turn.inherited, session.forked_from = True, source
            log.notes["copied"] = session.started <= turn.time
    elif not turn.inherited and log.notes.pop("copied", False):
        session.started = turn.time  # so far it was the time of a copied record


def _call(log: Transcript, record: Record, position: int, block: Block) -> None:
    given = block.input
    asked = given.command or given.pattern or given.query or given.url or given.skill or given.description
    log.call(
        position, block.id, block.name, asked, _touches(block.name, given, record.cwd or log.session.cwd)
    )


def _touches(tool: str, given: Arguments, cwd: str) -> list[Touch]:
    if tool == "Bash":
        return touches_of(given.command, cwd)
    if tool == "WebFetch" and given.url:
        return [touches.fetched(given.url)]
    if not (path := given.file_path or given.notebook_path):
        return []
    if tool in ("Read", "NotebookRead"):
        return [touches.read(path, cwd)]
    if tool == "Edit":
        return [touches.replaced(path, cwd, given.old_string, given.new_string)]
    if tool == "Write":
        return [touches.replaced(path, cwd, "", given.content, "create")]
    if tool == "MultiEdit":
        old = "\n".join(edit.old_string for edit in given.edits)
        return [touches.replaced(path, cwd, old, "\n".join(edit.new_string for edit in given.edits))]
    if tool == "NotebookEdit":
        return [touches.replaced(path, cwd, "", given.new_source)]
    return []


def _result(log: Transcript, record: Record, block: Block) -> None:
    call = log.result(block.tool_use_id, not block.is_error)
    if call and call.name == "Write" and call.ok and call.touches and record.tool_use_result:
        outcome = _OUTCOMES.decode_or(record.tool_use_result, Outcome())
        if outcome.type == "update":
            call.touches[0].kind = "edit"


AGENT = ClaudeCode()
