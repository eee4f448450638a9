"""This reads Gemini CLI's logs, which were once one JSON object and are now lines that may revise others.

`Transcript.notes` has `messages`, what each message gave to its turn (a `_Share`, by id), so that a
revision can replace just that. Of older messages only digests are saved, in `forgotten`: enough to tell a new
message, or a revision that changes nothing, from one that needs the log read again.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zlib import crc32

from msgspec import Raw, Struct, field

from ....core.history import outcomes
from ....core.history.records import Session, ToolCall, Touch, Turn
from .. import details, touches
from ..agent import Agent
from ..shell import touches_of
from ..transcript import CUT, TEXT_LIMIT, Reread, Transcript, moment
from ..typed_json import LenientRecords

_INJECTED = (
    "<session_context>",
    "<hook_context>",
    "<loaded_context>",
    "This is the Gemini CLI. We are setting up the context",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:",
    "Background execution update:\n",
    "System: Please continue.",
    "System: Potential loop detected.",
)
_STEERING = re.compile(r"User (?:steering update|hints):\n<user_input>\n(.*)\n</user_input>", re.DOTALL).match
_SUMMARY, _SUMMARY_RECEIPT = "<state_snapshot>", "Got it. Thanks for the additional context!"
_REFERENCED_FILES = "\n--- Content from referenced files ---"
_NOTICES = frozenset({"info", "warning", "error"})
_OUTCOMES = {"success": True, "error": False, "cancelled": False}
_FAILED_EXIT = re.compile(
    rb"\\nExit Code: -?[1-9]|\\nSignal: (?:[1-9]|SIG)|Command was automatically cancelled because"
).search
_STOPPED = b"Command was cancelled by user before it could"
_PLAN_REFUSAL = re.compile(
    r"Plan rejected\. (?:User feedback: (.*)\n\nThe plan is stored at)?|User cancelled the plan", re.DOTALL
).match
_SHELL_FRAME = re.compile(
    r"(?m)^(?:</?untrusted_context>|(?:Directory|Background PIDs|Process Group PGID): .*"
    r"|(?:Output|Stdout|Stderr|Error|Signal): \((?:none|empty)\))$\n?|^(?:Output|Stdout|Stderr): "
).sub
_FOLDERS = re.compile(r"(?m)(?:^ *- |directory: )(/.*)$").findall
_URLS = re.compile(r"""https?://[^\s<>"']*[^\s<>"'.,;:!?)]""").findall
_REMEMBERED = 64


class _Part(Struct, rename="camel", gc=False):
    text: str = ""
    thought: bool = False
    function_response: Raw = Raw()
    inline_data: Raw = Raw()


_Content = str | list[_Part | str] | _Part | None


class _Arguments(Struct, gc=False):
    file_path: str = ""
    absolute_path: str = ""
    old_string: str = ""
    new_string: str = ""
    content: str = ""
    command: str = ""
    dir_path: str = ""
    directory: str = ""
    url: str = ""
    prompt: str = ""
    pattern: str = ""
    query: str = ""


class _Display(Struct, rename="camel", gc=False):
    file_diff: str = ""
    original_content: Raw = Raw()


class _Call(Struct, rename="camel", gc=False):
    name: str = ""
    args: Raw = Raw()
    status: str = ""
    agent_id: str = ""
    result: Raw = Raw()
    result_display: _Display | str | list[Raw] | None = None


class _Message(Struct, rename="camel", gc=False):
    id: str = ""
    timestamp: str = ""
    type: str = ""
    content: _Content = None
    display_content: _Content = None
    tool_calls: list[_Call] = []


class _Metadata(Struct, rename="camel"):
    session_id: str = ""
    project_hash: str = ""
    start_time: str = ""
    kind: str = ""
    summary: str = ""
    messages: list[_Message] = []


class _Patch(Struct, rename="camel"):
    updates: list[_Message] = []
    remove_ids: list[str] = []


class _Line(_Message, rename="camel", gc=False):
    session_id: str = ""
    settings: _Metadata | None = field(default=None, name="$set")
    patch: _Patch | None = field(default=None, name="$patch")
    rewind_to: str = field(default="", name="$rewindTo")


class _Share(NamedTuple):
    position: int
    role: str  # "question", "reply" or "other"
    digest: str  # of its text
    said: int = 0
    calls: int = 0
    remarks: int = 0


_LINES, _METADATA = LenientRecords(_Line), LenientRecords(_Metadata)
_NAMES, _ARGUMENTS = LenientRecords(dict[str, Raw]), LenientRecords(_Arguments)


class GeminiCli(Agent):
    runner = "gemini-cli"
    variables = ("GEMINI_CLI_HOME",)
    program = "gemini"
    resuming = ("--resume",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ) / "tmp"]

    def recognises(self, path: Path, head: bytes) -> bool:
        return _opens_lines(head) or _opens_object(head)

    def read_file(self, path: Path, head: bytes, detail: str = "") -> list[Transcript] | None:
        if path.suffix != ".json" and _opens_lines(head):
            return None
        if path.with_name(f"{path.name}l").exists():  # resumed, and so rewritten as lines
            return []
        log = Transcript(Session(self.runner), detail=bool(detail))
        _read_metadata(log, _METADATA.decode(path.read_bytes()))
        # Old sessions name their project only by its hash, but their tools took absolute paths.
        files = {touch.path for turn in log.turns for call in turn.calls for touch in call.touches}
        _find_project(log, {str(folder) for file in files for folder in PurePosixPath(file).parents})
        self.finish(log, path)
        return [log]

    def read_line(self, log: Transcript, line: bytes) -> None:
        record = _LINES.decode(line)
        if record.id:
            _read_message(log, record)
        elif record.settings:
            _read_metadata(log, record.settings)
        elif record.patch:
            _read_patch(log, record.patch)
        elif record.rewind_to:
            _rewind(log, record.rewind_to)
        elif record.session_id:
            _read_metadata(log, _METADATA.decode(line))
        else:
            log.unknown(record.type or next(iter(_NAMES.decode(line)), ""))

    def finish(self, log: Transcript, path: Path) -> None:
        session = log.session
        chats = next((folder for folder in path.parents[:2] if folder.name == "chats"), path.parent)
        if session.kind == "subthread" and chats != path.parent:
            session.parent = path.parent.name
        with suppress(OSError):
            root = (chats.parent / ".project_root").read_text("utf-8", "replace").strip()
            session.cwd = root or session.cwd
        # Only now is the folder known that the tools' paths are relative to.
        for turn in log.turns:
            turn.accounts = _accounts(turn)
            for touch in (touch for call in turn.calls for touch in call.touches if touch.kind != "fetch"):
                touch.path = touches.absolute(touch.path, session.cwd)
        shares = log.notes.get("messages", {})
        if old := list(shares)[:-_REMEMBERED]:
            digests = (f"{_digest(id)}:{_Share(*shares.pop(id)).digest}" for id in old)
            log.notes["forgotten"] = log.notes.get("forgotten", "") + "".join(digests)

    def memory_files(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [_root(home, environ) / "GEMINI.md"]

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        yield project / "GEMINI.md"


def _root(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini"


def _opens_lines(head: bytes) -> bool:
    return b'"projectHash"' in head and _is_header(head.lstrip().partition(b"\n")[0])


def _opens_object(head: bytes) -> bool:
    start = head.find(b'"messages"') if b'"projectHash"' in head else -1
    return start > 0 and _is_header(head[:start] + b'"messages":[]}')


def _is_header(data: bytes) -> bool:
    try:
        header = _METADATA.decode(data)
    except ValueError:
        return False
    return bool(header.session_id and header.project_hash)


def _read_metadata(log: Transcript, metadata: _Metadata) -> None:
    session = log.session
    if not session.id:
        session.id, session.started = metadata.session_id, moment(metadata.start_time)
        session.kind = "subthread" if metadata.kind == "subagent" else "conversation"
        log.notes["project"] = metadata.project_hash
    session.title = metadata.summary or session.title
    for message in metadata.messages:
        _read_message(log, message)


def _find_project(log: Transcript, folders: Iterable[str]) -> None:
    for folder in folders:
        if not log.session.cwd and sha256(folder.encode()).hexdigest() == log.notes.get("project"):
            log.session.cwd = folder


def _read_message(log: Transcript, message: _Message) -> None:
    text = _text(message.display_content or message.content)
    share = _share(log, message.id) or _place(log, message, text)
    _revise(log, message.id, share, text, message.tool_calls)


def _place(log: Transcript, message: _Message, text: str) -> _Share:
    """It decides where a new message goes. A question begins a turn."""
    position, role, remarks = _live(log), "other", 0
    if message.type in ("gemini", "model"):
        role = "other" if text == _SUMMARY_RECEIPT or position < 0 else "reply"
    elif message.type in _NOTICES:
        if text.startswith("Request cancelled") and position >= 0:
            log.turn(position).interrupted = True
    elif message.type != "user":
        log.unknown(message.type)
    elif text.startswith(_INJECTED):
        if not log.turns:
            _find_project(log, _FOLDERS(text))
    elif text.lstrip().startswith(_SUMMARY):
        log.compaction = text[:TEXT_LIMIT]
    elif text:
        key, time = f"gemini-cli:{message.id}:{message.timestamp}", moment(message.timestamp)
        position, role = log.ask(key, text, time, position, source_id=message.id), "question"
        log.session.leaf = None
    else:  # the results of tools, which carry what was typed while they ran
        for part in _parts(message.content):
            if (typed := _STEERING(part.text)) and typed[1].strip() and position >= 0:
                log.remark(position, typed[1])
                remarks += 1
    share = _Share(position, role, _digest(text), remarks=remarks)
    log.notes.setdefault("messages", {})[message.id] = list(share)
    return share


def _revise(log: Transcript, id: str, share: _Share, text: str, calls: list[_Call] | None) -> None:
    """Put a message's text, and its calls unless they are None, in place of those it had."""
    shares, digest = log.notes["messages"], _digest(text)
    if share.role == "question" and text and digest != share.digest:
        turn = log.turn(share.position)
        turn.question = text if len(text) <= TEXT_LIMIT else text[:TEXT_LIMIT] + CUT
        turn.truncated = turn.truncated or len(text) > TEXT_LIMIT
    elif share.role == "reply":
        turn = log.turn(share.position)
        later = _later_shares(log, id, share.position)
        said_end = len(turn.said) - sum(each.said for each in later)
        said_start, rest = said_end - share.said, turn.said[said_end:]
        del turn.said[said_start:]
        log.say(share.position, text)
        share = share._replace(said=len(turn.said) - said_start)
        calls_end = len(turn.calls) - sum(each.calls for each in later)
        calls_start, later_calls = calls_end - share.calls, turn.calls[calls_end:]
        del turn.calls[calls_end if calls is None else calls_start :]
        for call in calls or ():
            _read_call(log, share.position, call)
        share = share._replace(calls=len(turn.calls) - calls_start)
        # What came later keeps its place after this message.
        more_said, more_calls = len(turn.said) - said_end, len(turn.calls) - calls_end
        for own in turn.calls[calls_start:]:
            own.after = len(turn.said)
        for moved in later_calls:
            moved.after += more_said
        for remark in turn.remarks[len(turn.remarks) - sum(each.remarks for each in later) :]:
            remark.texts, remark.calls = remark.texts + more_said, remark.calls + more_calls
        turn.said += rest
        turn.calls += later_calls
    shares[id] = list(share._replace(digest=digest))


def _later_shares(log: Transcript, id: str, position: int) -> list[_Share]:
    later = []
    for other, share in reversed(log.notes["messages"].items()):
        if other == id:
            break
        later.append(_Share(*share))
    return [share for share in later if share.position == position]


def _accounts(turn: Turn) -> list[int]:
    """The log does not say when the model stopped, but it has whenever it calls no tool after a text."""
    followed = {call.after - 1 for call in turn.calls}
    finished = len(turn.said) - 1 if turn.interrupted else len(turn.said)
    return [place for place in range(finished) if place not in followed]


def _read_patch(log: Transcript, patch: _Patch) -> None:
    # Patches to calls only restate or mask their output; the first account of it stands.
    for update in patch.updates:
        text = _text(update.content)
        if update.content is None or f"{_digest(update.id)}:{_digest(text)}" in log.notes.get(
            "forgotten", ""
        ):
            continue
        if (share := _share(log, update.id)) and share.digest != _digest(text):
            _revise(log, update.id, share, text, None)
    # Taking off the newest questions is a rewind. Older ones go in a compaction, and did happen.
    removed = set(patch.remove_ids)
    while removed and _live(log) >= 0 and (turn := log.turn(_live(log))).source_id in removed:
        log.session.leaf = -1 if turn.parent is None else turn.parent


def _rewind(log: Transcript, id: str) -> None:
    """The message that is named is removed too."""
    if share := _share(log, id):
        position = log.turn(share.position).parent if share.role == "question" else share.position
        log.session.leaf = -1 if position is None else position


def _read_call(log: Transcript, position: int, call: _Call) -> None:
    given = _ARGUMENTS.decode_or(call.args or b"{}", _Arguments())
    made = log.call(
        position, "", call.name, given.command or given.pattern or given.query, _touches(call, given)
    )
    log.waiting.clear()
    if made is None:
        return
    made.subthread = call.agent_id
    if call.status in _OUTCOMES:
        _read_outcome(made, call)
    if log.detail:
        # Paths stay as the tool got them: the folder is known only once the log has been read.
        details.asked(made, details.decoded(call.args), "")
        display = call.result_display
        details.edited(made, display.file_diff if isinstance(display, _Display) else "", "")
        details.returned(made, _output(call))


def _read_outcome(made: ToolCall, call: _Call) -> None:
    made.ok, made.rejected = _OUTCOMES[call.status], call.status == "cancelled"
    shell = call.name == "run_shell_command"
    if shell and made.ok:
        result = bytes(call.result)
        made.rejected = _STOPPED in result[:400]
        made.ok = not made.rejected and not _FAILED_EXIT(result)
    elif call.name == "ask_user":
        output = _output(call)
        if isinstance(answers := details.at(details.decoded(output), "answers"), dict):
            made.words = details.text_of(list(answers.values()))[:TEXT_LIMIT]
        elif output.startswith("User dismissed"):
            made.ok, made.rejected = False, True
    elif call.name == "exit_plan_mode" and (refusal := _PLAN_REFUSAL(_output(call))):
        made.ok, made.rejected, made.words = False, True, (refusal[1] or "")[:TEXT_LIMIT]
    if outcomes.needs_output(made):
        outcomes.read_output(made, _SHELL_FRAME("", _output(call)).strip() if shell else _output(call))


def _output(call: _Call) -> str:
    parts, found = details.decoded(call.result), list[object]()
    for part in parts if isinstance(parts, list) else filter(None, [parts]):
        response = details.at(part, "functionResponse", "response")
        texts = [details.at(response, name) for name in ("output", "error")]
        found += [part] if response is None else [response] if texts == [None, None] else texts
        found += details.objects_at(part, "functionResponse", "parts")
    return details.text_of(found) or (call.result_display if isinstance(call.result_display, str) else "")


def _touches(call: _Call, given: _Arguments) -> list[Touch]:
    if call.name == "run_shell_command":
        return touches_of(given.command, given.dir_path or given.directory)
    if call.name == "web_fetch":
        return [touches.fetched(url) for url in dict.fromkeys(_URLS(f"{given.url} {given.prompt}"))]
    if not (path := given.file_path or given.absolute_path):
        return []
    if call.name not in ("replace", "write_file"):
        return [touches.read(path, "")] if call.name == "read_file" else []
    # The diff shows what was written, after any correction by the tool or the user.
    if isinstance(display := call.result_display, _Display) and display.file_diff:
        is_new = bytes(display.original_content) in (b'""', b"null", b"")
        return [touches.from_diff(path, "", display.file_diff.split("\n"), "create" if is_new else "edit")]
    new = given.new_string or given.content
    return [touches.replaced(path, "", given.old_string, new, "edit" if given.old_string else "create")]


def _parts(content: _Content) -> list[_Part]:
    parts = content if isinstance(content, list) else [content or ""]
    return [_Part(part) if isinstance(part, str) else part for part in parts]


def _text(content: _Content) -> str:
    """It is empty for a tool's result, and holds injected parts only if there are no others."""
    parts = _parts(content)
    if any(part.function_response for part in parts):
        return ""
    texts = [part.text for part in parts if part.text and not part.thought]
    own = [
        typed[1] if (typed := _STEERING(text)) else text for text in texts if not text.startswith(_INJECTED)
    ]
    text = "".join(own or texts).partition(_REFERENCED_FILES)[0]
    return text or ("[attachment]" if any(part.inline_data for part in parts) else "")


def _share(log: Transcript, id: str) -> _Share | None:
    if share := log.notes.get("messages", {}).get(id):
        return _Share(*share)
    if f"{_digest(id)}:" in log.notes.get("forgotten", ""):
        raise Reread
    return None


def _live(log: Transcript) -> int:
    return log.last if log.session.leaf is None else log.session.leaf


def _digest(text: str) -> str:
    return f"{crc32(text.encode()):08x}"


AGENT = GeminiCli()
