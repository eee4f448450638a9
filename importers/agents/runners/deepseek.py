"""This reads DeepSeek Harness's logs, which hold a header and then a list of events."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct

from ....core.history import outcomes
from ....core.history.records import Touch
from .. import details, touches
from ..agent import Agent
from ..shell import touches_of
from ..transcript import TEXT_LIMIT, Transcript, moment
from ..typed_json import LenientRecords


class _Arguments(Struct, gc=False):
    file_path: str = ""
    content: str = ""
    old_string: str = ""
    new_string: str = ""
    command: str = ""
    workdir: str = ""
    url: str = ""
    pattern: str = ""
    query: str = ""
    description: str = ""


class _Part(Struct, rename="camel", gc=False):
    type: str = ""
    text: Raw = Raw()
    content: Raw = Raw()
    is_error: Any = False


class _Source(Struct, rename="camel", frozen=True, gc=False):
    kind: str = ""
    call_id: str = ""


class _Message(Struct, rename="camel", frozen=True, gc=False):
    content: tuple[_Part, ...] = ()
    source: _Source = _Source()
    is_error: Any = False


class _Meta(Struct, frozen=True, gc=False):
    diffs: tuple[Raw, ...] = ()


class _Data(_Message, rename="camel", frozen=True, gc=False):
    id: str = ""
    message: _Message = _Message()
    call_id: str = ""
    sub_call_id: str = ""
    name: str = ""
    arguments: str | _Arguments = ""
    meta: _Meta = _Meta()
    reason: str | _Source = ""
    summary: str | tuple[_Part, ...] = ""
    title: str = ""
    inherited: bool = False
    cwd: str = ""
    child_id: str = ""
    label: str = ""


class _Event(Struct, rename="camel", gc=False):
    type: str = ""
    seq: int = 0
    time: float = 0
    data: _Data = _Data()
    surface_op: Any = None
    id: str = ""
    cwd: str = ""
    created_at: float = 0
    parent_session: str = ""
    origin: str = ""
    seed_length: int = 0
    version: Any = 0


_EVENTS, _ARGUMENTS = LenientRecords(_Event), LenientRecords(_Arguments)
_BOOKKEEPING = re.compile(
    r"(agent|agent-preset|approval|command|compaction|feedback|goal|hook|llm|permission|plan|request|sandbox"
    r"|schedule|step|subagent|team|todo|tool-workflow|web|deliverables|image|job|model|subagent-name"
    r"|session-log-deepseek|workspace)/.+|.+-chunks|assistant/(chunk|attempt)"
    r"|(system|developer)/message|session/title-llm-request|tool/(code|ptc)-dispatch-start"
)
_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
_VERSIONS = (0, 1, 2, 3, 4)
# A command that failed is not flagged as an error. Only the end of its output, here still JSON, tells.
_FAILED = re.compile(
    rb'\[(?:exit code: -?[1-9]\d*|killed by signal: \w+|timed out after \d+ms)\]"(?:\s*}\s*])?$'
).search
_REFUSAL = re.compile(
    r"(?:Error: )?(?:the user (?:rejected|chose to keep planning|dismissed|cancelled)|tool call aborted"
    r'|approval for tool "[^"]*" was cancelled)',
    re.IGNORECASE,
).match
_FEEDBACK = "; their feedback: "
_STARTED = re.compile(r"started subagent ([\w-]+)").match


class DeepSeek(Agent):
    runner = "deepseek"
    variables = ("DSH_HOME",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_configuration(home, environ) / "sessions"]

    def recognises(self, path: Path, head: bytes) -> bool:
        header = _EVENTS.decode_or(head.lstrip().partition(b"\n")[0], _Event())
        return header.type == "session" and bool(header.id and header.created_at) and not _superseded(path)

    def read_line(self, log: Transcript, line: bytes) -> None:
        event = _EVENTS.decode(line)
        kind, data = event.type, event.data
        if isinstance(event.surface_op, dict):
            return  # it stands in for older events before the model; those are still in the log
        if kind == "session":
            _begin(log, event)
        elif kind == "user/message":
            _ask(log, event)
        elif kind == "assistant/message":
            log.say(log.last, _text(data.message.content))
            log.notes["stage"] = "answering"
        elif kind == "tool/call":
            _call(log, data.call_id, data, line)
        elif kind == "tool/result":
            _result(log, data.message.source.call_id, data.message, data.meta)
        elif kind in ("tool/code-dispatch", "tool/ptc-dispatch"):
            _call(log, data.sub_call_id, data, line)
            _result(log, data.sub_call_id, data, data.meta)
        elif kind in ("turn/start", "turn/end"):
            _end_turn(log, data)
        elif kind == "compaction/summary":
            summary = data.summary if isinstance(data.summary, str) else _text(data.summary)
            log.compaction = summary[:TEXT_LIMIT]
        elif kind == "session/title":
            if data.source.kind != "fallback":  # which is only the first words of the question
                log.session.title = data.title
        elif kind == "session/end-seed":
            for position in range(log.last + 1 if data.inherited else 0):
                log.turn(position).inherited = True
        elif kind == "subagent/catalog":
            _name_subthread(log, data)
        elif kind == "working-directory/change":
            log.notes["cwd"] = data.cwd
        elif not _BOOKKEEPING.fullmatch(kind):
            log.unknown(kind)

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_configuration(home, environ) / "AGENTS.md"]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        yield project / "AGENTS.md"


def _configuration(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("DSH_HOME") or home / ".dsh")


def _superseded(path: Path) -> bool:
    """A release with a newer format writes the session again beside the old file, which it keeps."""
    if not (own := _LOG_NAME.fullmatch(path.name)):
        return False
    names = (_LOG_NAME.fullmatch(other.name) for other in path.parent.glob("session.v*"))
    return any(name and int(name[1]) > int(own[1] or 0) for name in names)


def _begin(log: Transcript, header: _Event) -> None:
    session = log.session
    if session.id:
        return
    session.id, session.cwd, session.started = header.id, header.cwd, moment(header.created_at)
    if header.version not in _VERSIONS:  # it is read all the same, since versions differ in little
        log.skip(f"unknown format version {str(header.version)[:20]} of DeepSeek Harness")
    log.notes["seed"] = min(max(header.seed_length, 0), 2**62)  # no larger number can be saved
    if header.origin == "subagent":
        session.kind, session.parent = "subthread", header.parent_session
    else:
        session.forked_from = header.parent_session


def _text(parts: tuple[_Part, ...]) -> str:
    texts = (details.decoded(part.text) for part in parts if part.type == "text")
    return "\n\n".join(text for text in texts if isinstance(text, str) and text.strip())


def _ask(log: Transcript, event: _Event) -> None:
    data = event.data
    question = _text(data.content) or "\n\n".join("[image]" for part in data.content if part.type == "image")
    if data.source.kind != "user" or not question:
        return
    log.ask(
        data.id or f"deepseek:{event.seq}:{event.time:.0f}",
        question,
        moment(event.time),
        source_id=data.id,
        inherited=event.seq < log.notes.get("seed", 0),
        mid_turn=log.notes.get("stage") == "answering",
    )
    log.notes.setdefault("stage", "asked")


def _end_turn(log: Transcript, data: _Data) -> None:
    # A turn that was stopped before anything was said in it says nothing of the one before.
    if log.notes.pop("stage", None) and log.turns and isinstance(data.reason, _Source):
        if data.reason.kind in ("aborted", "interrupted"):
            log.turns[-1].interrupted = True
        elif data.reason.kind == "max-tokens":
            log.turns[-1].truncated = True
        elif data.reason.kind == "completed":
            log.stop(log.last)


def _call(log: Transcript, id: str, data: _Data, line: bytes) -> None:
    given = data.arguments
    if isinstance(given, str):
        given = _ARGUMENTS.decode_or(given, _Arguments())
    asked = given.command or given.pattern or given.query or given.url or given.description
    call = log.call(log.last, id, data.name, asked, _touches(data.name, given, _folder(log)))
    if log.detail:
        details.asked(call, details.at(details.decoded(line), "data", "arguments"), log.session.cwd)


def _folder(log: Transcript) -> str:
    return log.notes.get("cwd") or log.session.cwd


def _name_subthread(log: Transcript, child: _Data) -> None:
    for call in map(log.pending, log.waiting):
        if (
            call
            and call.name.startswith("subagent")
            and not call.subthread
            and child.label in ("", call.command)
        ):
            call.subthread = child.child_id
            return


def _touches(tool: str, given: _Arguments, cwd: str) -> list[Touch]:
    if tool == "bash":
        return touches_of(given.command, touches.absolute(given.workdir, cwd) if given.workdir else cwd)
    if tool == "web_fetch" and given.url:
        return [touches.fetched(given.url)]
    if not (path := given.file_path):
        return []
    if tool in ("read", "read_image"):
        return [touches.read(path, cwd)]
    if tool == "write":
        return [touches.replaced(path, cwd, "", given.content, "create")]
    if tool == "edit":
        return [touches.replaced(path, cwd, given.old_string, given.new_string)]
    return []


def _result(log: Transcript, id: str, message: _Message, meta: _Meta) -> None:
    """Before format 4, a message has one part that wraps the error flag and the parts of the output."""
    parts = message.content
    call = log.result(id, not message.is_error and not any(part.is_error for part in parts))
    if call is None:
        return
    if not call.ok:
        if _REFUSAL(output := _output(parts)):
            call.rejected, call.words = True, output.partition(_FEEDBACK)[2][:TEXT_LIMIT]
    elif call.name in ("bash", "pwsh"):
        call.ok = not any(_FAILED(bytes(memoryview(part.content or part.text)[-60:])) for part in parts[-1:])
    elif call.name == "ask_user_question":
        call.words = _answers(details.decoded(_output(parts)))
    elif call.name.startswith("subagent") and (child := _STARTED(_output(parts))):
        call.subthread = child[1]
    if outcomes.needs_output(call):
        outcomes.read_output(call, _output(parts))
    if call.name == "write" and call.touches and meta.diffs:  # a new file has none
        call.touches[0].kind = "edit"
    if log.detail:
        details.returned(call, _output(parts))
        hunks = (
            details.between(details.text_at(change, "oldText"), details.text_at(change, "newText"))
            for change in map(details.decoded, meta.diffs)
        )
        details.edited(call, "".join(hunks), log.session.cwd)


def _output(parts: tuple[_Part, ...]) -> str:
    texts = (
        "[image]" if part.type == "image" else details.text_of(details.decoded(part.content or part.text))
        for part in parts
    )
    return "\n".join(filter(None, texts))


def _answers(result: object) -> str:
    answers = details.objects_at(result, "answers")
    texts = [details.text_of(each.get(name)) for each in answers for name in ("selected", "custom")]
    return details.text_of(texts)[:TEXT_LIMIT]


AGENT = DeepSeek()
