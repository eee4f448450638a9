"""This reads Codex's rollouts, which come in three generations: bare items, legacy events and paginated
items.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..agent import Agent
from ..transcript import TEXT_LIMIT, Transcript, moment
from . import codex_calls as calls
from . import codex_turns as turns
from .codex_records import (
    ENVELOPES,
    HEADERS,
    IGNORED_EVENTS,
    IGNORED_ITEMS,
    IGNORED_RECORDS,
    IGNORED_RESPONSES,
    ITEMS,
    PARTS,
    PAYLOADS,
    RECORDS,
    TITLES,
    Header,
    Item,
    Part,
    Payload,
    Record,
    Source,
    Subagent,
)
from .codex_words import typed

_CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call", "web_search_call"})
_OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output", "local_shell_call_output"})
_TOOL_ITEMS = frozenset({"CommandExecution", "FileChange", "McpToolCall", "DynamicToolCall", "ImageView"})
_FIRST_LINE = re.compile(rb"\s*+([^\n]*+)\n").match
_SEGMENT = re.compile(r"rollout-.*-[0-9a-f]{12}_([\w-]+)\.jsonl").match
_CWD = re.compile(r"<cwd>(.+?)</cwd>|Current working directory: (.+)").search
_CIPHERTEXT = re.compile(r"gAAAA[\w=-]+").fullmatch
_SUMMARY_PREFACE = re.compile(r"\AAnother language model started to solve this problem[^\n]*\n")
_HISTORY_MODES = ("", "legacy", "paginated")


class Codex(Agent):
    runner = "codex"
    variables = ("CODEX_HOME",)
    program = "codex"
    resuming = ("resume",)
    opening = ("{prompt}",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ) / name for name in ("sessions", "archived_sessions")]

    def recognises(self, path: Path, head: bytes) -> bool:
        first = _FIRST_LINE(head)
        if not first or (b'"session_meta"' not in first[1] and b'"instructions"' not in first[1]):
            return False
        try:
            return _header(first[1]) is not None
        except ValueError:
            return False

    def read_line(self, log: Transcript, line: bytes) -> None:
        record = RECORDS.decode(line)
        kind, payload, notes = record.type, record.payload, log.notes
        if payload is None:
            _read_bare(log, record, line)
            return
        if "copying" in notes:
            turns.follow_copy(log, record)
        if "own_from" in notes and record.ordinal < notes["own_from"]:
            return  # a child's copy of its parent's history
        if kind == "response_item":
            if payload.type not in IGNORED_RESPONSES:
                _read_response(log, record, payload)
        elif kind == "event_msg":
            if payload.type not in IGNORED_EVENTS:
                _read_event(log, record, payload, line)
        elif kind == "turn_context":
            if payload.cwd:
                notes["cwd"] = payload.cwd
        elif kind == "session_meta":
            _read_header(log, record, line)
        elif kind == "compacted":
            notes.pop("held", None)  # it asked for the summary
            log.compaction = _SUMMARY_PREFACE.sub("", payload.message)[:TEXT_LIMIT]
        elif kind not in IGNORED_RECORDS:
            log.unknown(kind)

    def finish(self, log: Transcript, path: Path) -> None:
        turns.release_at_end(log)
        session = log.session
        session.archived = path.parent.name == "archived_sessions"
        session.cwd = session.cwd or log.notes.get("cwd", "")
        if segment := _SEGMENT(path.name):
            session.segment = segment[1]
        if session.base and session.base[0] not in (session.id, session.forked_from):
            # The base names a segment, which is this session's own unless this file begins a fork.
            owner = session.id if segment else session.forked_from
            session.base = owner or session.base[0], session.base[1]

    def title_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ) / "session_index.jsonl"]

    def read_titles(self, path: Path) -> dict[str, str]:
        titles = {}
        for line in path.read_bytes().split(b"\n"):
            with suppress(ValueError):
                title = TITLES.decode(line)
                titles[title.id] = title.thread_name
        return {id: name for id, name in titles.items() if id and name}

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ) / name for name in ("AGENTS.md", "AGENTS.override.md", "memories")]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        return (project / name for name in ("AGENTS.md", "AGENTS.override.md"))


def _root(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CODEX_HOME") or home / ".codex")


def _header(line: bytes) -> Header | None:
    envelope = ENVELOPES.decode(line)
    if envelope.type == "session_meta":
        header = HEADERS.decode(envelope.payload)
        return header if header.id else None
    if envelope.type or not envelope.instructions:
        return None
    header = HEADERS.decode(line)
    return header if header.id and header.timestamp else None


def _read_header(log: Transcript, record: Record, line: bytes) -> None:
    if (header := _header(line)) is None:
        raise ValueError("a header without an id")
    session, notes = log.session, log.notes
    if not session.id:
        _begin(log, header, header.timestamp or record.timestamp)
    elif header.id != session.id and not log.turns:
        # A fork copies its ancestors' headers too, and the last is that of the first session.
        notes["lineage"], notes["copying"] = header.id, turns.milliseconds(record.timestamp)
        notes["forked_at"] = notes["began"]
        if session.kind == "conversation":
            session.forked_from = session.forked_from or header.id


def _begin(log: Transcript, header: Header, time: str) -> None:
    session, notes = log.session, log.notes
    session.id, session.cwd, session.started = header.id, header.cwd, moment(time)
    notes.update(cwd=header.cwd, lineage=header.id, began=turns.milliseconds(time))
    if header.history_mode not in _HISTORY_MODES:
        log.skip(f"unknown history mode {header.history_mode[:60]} of Codex")
    if header.forked_from_id:
        notes["forked_at"] = notes["began"]
    if header.subagent_history_start_ordinal:
        notes["own_from"] = header.subagent_history_start_ordinal
    if isinstance(header.source, Source) and (subagent := header.source.subagent) is not None:
        spawn = subagent.thread_spawn if isinstance(subagent, Subagent) else None
        session.kind = "subthread"
        session.parent = (spawn and spawn.parent_thread_id) or header.parent_thread_id or ""
        return
    session.forked_from = header.forked_from_id or ""
    if (base := header.history_base) and base.thread_id:
        session.base = base.thread_id, base.end_ordinal_exclusive


def _read_bare(log: Transcript, record: Record, line: bytes) -> None:
    """In the first generation a line is the item itself, and there are no events."""
    if not record.type:
        if not ENVELOPES.decode(line).record_type:
            _read_header(log, record, line)
    elif record.type == "message":
        _read_bare_message(log, record, PAYLOADS.decode(line))
    elif record.type in _CALLS or record.type in _OUTPUTS:
        _read_response(log, record, PAYLOADS.decode(line))
    elif record.type not in IGNORED_RESPONSES and record.type not in IGNORED_RECORDS:
        log.unknown(record.type)


def _read_bare_message(log: Transcript, record: Record, message: Payload) -> None:
    text = _text(message)
    if message.role == "assistant":
        log.say(log.last, text)
    elif message.role == "user":
        if text.startswith("<environment_context>") and (cwd := _CWD(text)):
            log.notes["cwd"] = cwd[1] or cwd[2]
            log.session.cwd = log.session.cwd or log.notes["cwd"]
        if question := typed(PARTS.decode(message.content)):
            turns.ask(log, record, question, "bare")


def _read_response(log: Transcript, record: Record, payload: Payload) -> None:
    kind = payload.type
    if kind == "message":
        _read_message(log, record, payload)
    elif kind in _CALLS:
        turns.release(log)
        calls.requested(log, turns.live(log), payload)
    elif kind in _OUTPUTS:
        calls.answered(log, turns.live(log), payload)
    elif kind == "agent_message":
        if log.session.kind == "subthread":
            _read_task(log, record, payload)
    else:
        log.unknown(f"response_item/{kind}")


def _read_message(log: Transcript, record: Record, message: Payload) -> None:
    if message.role == "user":
        turns.hold(log, record, typed(PARTS.decode(message.content)))
    elif message.role == "assistant":
        turns.release(log)
        if turns.lacks_events(log):
            turns.say(log, turns.live(log), _text(message), "response", message.phase)


def _read_task(log: Transcript, record: Record, message: Payload) -> None:
    parts = PARTS.decode(message.content)
    heading, _, task = "".join(part.text for part in parts).partition("Payload:\n")
    if "NEW_TASK" in heading or not log.turns:
        sealed = "".join(part.encrypted_content for part in parts)
        task += "[encrypted task]" if _CIPHERTEXT(sealed) else sealed
        turns.announce(log, record, task or heading, "item")


def _read_event(log: Transcript, record: Record, event: Payload, line: bytes) -> None:
    kind = event.type
    if kind == "agent_message":
        turns.release(log)
        turns.say(log, turns.live(log), event.message, "event", event.phase)
    elif kind == "user_message":
        turns.announce(log, record, typed([Part(text=event.message)]), "event")
    elif kind == "item_completed":
        _read_item(log, record, event, event.item or Item())
    elif kind in ("task_started", "turn_started"):
        turns.start_task(log, event.turn_id or "")
    elif kind in ("task_complete", "turn_complete"):
        turns.release(log)
        turns.complete(log, event.turn_id)
    elif kind == "turn_aborted":
        turns.release(log)
        turns.interrupt(log, event.turn_id)
    elif kind == "thread_rolled_back":
        turns.roll_back(log, event.num_turns)
    elif kind in ("patch_apply_end", "exec_command_end"):
        _read_tool_item(log, event, ITEMS.decode(ENVELOPES.decode(line).payload))
    else:
        log.unknown(f"event_msg/{kind}")


def _read_item(log: Transcript, record: Record, event: Payload, item: Item) -> None:
    if item.type == "AgentMessage":
        turns.release(log)
        turns.say(log, turns.position_of(log, event.turn_id), _text(item), "item", item.phase)
    elif item.type == "UserMessage":
        if event.turn_id and event.turn_id != log.notes.get("task"):
            turns.start_task(log, event.turn_id)
        turns.announce(log, record, typed(PARTS.decode(item.content)), "item", item.id)
    elif item.type in _TOOL_ITEMS:
        _read_tool_item(log, event, item)
    elif item.type in ("SubAgentActivity", "CollabAgentToolCall"):
        calls.spawned(log, item)
    elif item.type not in IGNORED_ITEMS:
        log.unknown(f"item_completed/{item.type}")


def _read_tool_item(log: Transcript, event: Payload, item: Item) -> None:
    if item.source != "user_shell":
        turns.release(log)
        calls.carried_out(log, turns.position_of(log, event.turn_id, event.started_at_ms), item)


def _text(message: Payload | Item) -> str:
    return "\n".join(part.text for part in PARTS.decode(message.content) if part.text)


AGENT = Codex()
