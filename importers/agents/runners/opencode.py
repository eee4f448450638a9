"""This reads OpenCode's sessions from its SQLite database, whose rows change in place."""

import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Raw, Struct

from ....core.history.records import Session, ToolCall, Touch
from .. import details, touches
from ..agent import Agent
from ..shell import touches_of
from ..transcript import TEXT_LIMIT, Transcript, moment
from ..typed_json import LenientRecords
from .codex_patch import patch_diffs, patch_touches

_MAGIC = b"SQLite format 3\0"
_WAL_VERSION = slice(18, 19)  # of the header: 2 if the database keeps a write-ahead log
_COLUMNS = {
    "session": {"id", "parent_id", "directory", "title", "time_created"},
    "message": {"id", "session_id", "time_created", "data"},
    "part": {"id", "message_id", "data"},
}
_MESSAGES = """
    SELECT CAST(message.id AS TEXT), CAST(message.time_created AS INTEGER),
        CAST(message.data AS BLOB), CAST(part.data AS BLOB)
    FROM message LEFT JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? AND message.id IS NOT NULL
    ORDER BY message.time_created, message.id, part.id
"""
_KNOWN_PARTS = frozenset(
    {"text", "tool", "file", "subtask", "compaction"}
    | {"reasoning", "patch", "step-start", "step-finish", "snapshot", "agent", "retry"}
)
_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-").match
_USER_SHELL = "The following tool was executed by the user"
_UNANSWERABLE = -1  # the position for replies that belong to no turn


class _Edit(Struct, rename="camel", gc=False):
    old_string: str = ""
    new_string: str = ""


class _Input(_Edit, rename="camel", gc=False):
    file_path: str = ""
    content: str = ""
    edits: list[_Edit] = []
    patch_text: str = ""
    command: str = ""
    workdir: str = ""
    url: str = ""
    description: str = ""
    pattern: str = ""
    query: str = ""


class _Metadata(Struct, gc=False):
    exit: int | None = 0
    exists: bool = False
    diff: str = ""


class _State(Struct, gc=False):
    status: str = ""
    input: Raw = Raw()
    output: Raw = Raw()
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
    state: _State | None = None


class _Time(Struct, gc=False):
    completed: float = 0


class _Error(Struct, gc=False):
    name: str = ""


class _Message(Struct, rename={"parent_id": "parentID"}, gc=False):
    role: str = ""
    parent_id: str = ""
    summary: Raw = Raw()  # `true` on the reply that is a compaction's summary
    time: _Time | None = None
    error: _Error | None = None


class _Revert(Struct, rename={"message_id": "messageID"}):
    message_id: str = ""


_MESSAGE, _PART, _REVERT = LenientRecords(_Message), LenientRecords(_Part), LenientRecords(_Revert)
_INPUT = LenientRecords(_Input)


class OpenCode(Agent):
    runner = "opencode"
    variables = ("XDG_DATA_HOME", "XDG_CONFIG_HOME")
    program = "opencode"
    resuming = ("--session",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [Path(environ.get("XDG_DATA_HOME") or home / ".local/share") / "opencode/opencode.db"]

    def recognises(self, path: Path, head: bytes) -> bool:
        if not head.startswith(_MAGIC):
            return False
        # The schema can lie anywhere in the file, or only in its write-ahead log.
        with suppress(ValueError, OSError), _opened(path, head) as database:
            return all(
                columns <= {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
                for table, columns in _COLUMNS.items()
            )
        return False

    def read_file(self, path: Path, head: bytes, detail: str = "") -> Iterator[Transcript]:
        with _opened(path, head) as database:
            sql = "SELECT * FROM session WHERE ? IN ('', id) ORDER BY time_created, id"
            rows = database.execute(sql, (detail,))
            names = [column[0] for column in rows.description]
            for row in rows.fetchall():
                yield _read_session(database, dict(zip(names, row, strict=True)), bool(detail))

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [Path(environ.get("XDG_CONFIG_HOME") or home / ".config") / "opencode/AGENTS.md"]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        yield project / "AGENTS.md"


@contextmanager
def _opened(path: Path, head: bytes) -> Iterator[sqlite3.Connection]:
    """It shows all that was committed.

    Plain `mode=ro` would create `-wal` and `-shm` files, and write to one.
    """
    path = path.resolve()
    wal = Path(f"{path}-wal")
    try:
        with ExitStack() as stack:
            if not wal.exists():
                options = "immutable=1" if head[_WAL_VERSION] == b"\2" else "mode=ro"
            elif Path(f"{path}-shm").exists():
                options = "mode=ro&readonly_shm=1"
            else:  # SQLite cannot read the log without making its index, so it gets a copy to do that in
                scratch = Path(stack.enter_context(TemporaryDirectory()))
                shutil.copyfile(wal, scratch / wal.name)
                path, options = shutil.copyfile(path, scratch / path.name), "mode=ro"
            database = stack.enter_context(closing(sqlite3.connect(f"{path.as_uri()}?{options}", uri=True)))
            database.text_factory = lambda data: data.decode("utf-8", "replace")
            yield database
    except sqlite3.Error as error:
        raise ValueError(error) from None


def _read_session(database: sqlite3.Connection, row: dict[str, Any], detail: bool) -> Transcript:
    id, parent, cwd, title = (str(row.get(name) or "") for name in ("id", "parent_id", "directory", "title"))
    began = row["time_created"] if isinstance(row["time_created"], int) else 0
    session = Session(
        OpenCode.runner,
        id,
        kind="subthread" if parent else "conversation",
        cwd=cwd,
        title="" if _PLACEHOLDER_TITLE(title) else title,
        started=moment(began),
        parent=parent,
        archived=bool(row.get("time_archived")),
    )
    log, busy_until = Transcript(session, detail=detail), 0.0
    for (message_id, time, data), rows in groupby(database.execute(_MESSAGES, (id,)), itemgetter(0, 1, 2)):
        try:
            message = _MESSAGE.decode(data or b"")
        except ValueError:
            log.skip("corrupt row")
            continue
        parts, time = list(_parts(log, rows)), time or 0
        if message.role == "user":
            _read_question(log, message_id, time, parts, inherited=time < began, mid_turn=time < busy_until)
        elif message.role == "assistant":
            _read_reply(log, message, parts)
            busy_until = message.time.completed if message.time and not message.error else 0
        else:
            log.unknown(f"message/{message.role}")
    _revert(log, str(row.get("revert") or "{}"))
    log.links.clear()
    return log


def _parts(log: Transcript, rows: Iterable[tuple[str, int, bytes, bytes | None]]) -> Iterator[_Part]:
    for *_, data in rows:
        if data is None:
            continue
        try:
            part = _PART.decode(data)
        except ValueError:
            log.skip("corrupt row")
            continue
        if part.type in _KNOWN_PARTS:
            yield part
        else:
            log.unknown(f"part/{part.type}")


def _read_question(log: Transcript, id: str, time: int, parts: list[_Part], **flags: Any) -> None:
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
    for part in parts:
        log.say(position, _words(part))
        if part.type == "tool" and (state := part.state):
            given, metadata = _INPUT.decode_or(state.input or b"{}", _Input()), state.metadata or _Metadata()
            command = given.command or given.description or given.pattern or given.query
            touched = _touches(part.tool, given, metadata, log.session.cwd)
            if (call := log.call(position, "", part.tool, command, touched)) and log.detail:
                _fill_in(call, state, given, log.session.cwd)
            if state.status in ("completed", "error"):
                log.result("", state.status == "completed" and metadata.exit == 0)
    log.waiting.clear()
    if message.error and message.error.name == "MessageAbortedError":
        log.turn(position).interrupted = True


def _fill_in(call: ToolCall, state: _State, given: _Input, cwd: str) -> None:
    call.diff = details.limited("\n".join(patch_diffs(given.patch_text, cwd, cwd).values()))
    details.asked(call, details.decoded(state.input), cwd)
    if state.metadata and not given.patch_text:
        details.edited(call, state.metadata.diff, cwd)
    results = (state.output, state.error, state.attachments)
    details.returned(call, [details.text_of(details.decoded(each)) for each in results])


def _words(part: _Part) -> str:
    return part.text if part.type == "text" and not (part.synthetic or part.ignored) else ""


def _touches(tool: str, given: _Input, metadata: _Metadata, cwd: str) -> list[Touch]:
    if tool == "bash":
        return touches_of(given.command, touches.absolute(given.workdir, cwd) if given.workdir else cwd)
    if tool in ("apply_patch", "patch"):
        return patch_touches(given.patch_text, cwd)
    if tool == "webfetch" and given.url:
        return [touches.fetched(given.url)]
    if not (path := given.file_path):
        return []
    if tool == "write":
        return [touches.replaced(path, cwd, "", given.content, "edit" if metadata.exists else "create")]
    if tool in ("edit", "multiedit"):
        if metadata.diff:  # matching is loose, so the diff knows better what was replaced
            return [touches.from_diff(path, cwd, metadata.diff.split("\n"))]
        edits = given.edits or [given]
        return [touches.replaced(path, cwd, edit.old_string, edit.new_string) for edit in edits]
    return [touches.read(path, cwd)] if tool == "read" else []


def _revert(log: Transcript, revert: str) -> None:
    """Undone messages stay in the database until the next question."""
    with suppress(ValueError):
        if (position := log.links.get(_REVERT.decode(revert).message_id, _UNANSWERABLE)) >= 0:
            log.session.leaf = position - 1


AGENT = OpenCode()
