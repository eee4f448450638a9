"""This reads Cursor's transcripts, which hold messages and tool calls but no ids, folder or results."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from zlib import crc32

from msgspec import Raw, Struct, field

from .. import details, touches
from ..agent import Agent
from ..transcript import Transcript, moment
from ..typed_json import LenientRecords
from .plain_steps import Tool, add_call, first_lines, neighbour, note_account


class _Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    input: Raw = Raw()


class _Message(Struct, gc=False):
    content: str | list[_Block] | None = None


class _Record(Struct, gc=False):
    role: str = ""
    message: _Message = field(default_factory=_Message)
    type: str = ""
    status: str = ""


_RECORDS = LenientRecords(_Record)
_OPENING = re.compile(rb'\{\s*"role":\s*"(?:user|assistant)",\s*"message":\s*\{\s*"content":').match
_TOOLS: dict[str, Tool] = {
    "Shell": "shell",
    "WebFetch": "fetch",
    "Read": "read",
    "ReadFile": "read",
    "Write": "create",
    "StrReplace": "edit",
    "ApplyPatch": "patch",
    "Delete": "delete",
}
# Cursor's own tags have an underscore, which tells them from markup that the user pasted.
_CONTEXT = re.compile(
    r"\s*(?:\[Image\]|<(?!user_query>)(timestamp|rules|[a-z]+_[a-z_]+)(?: [^<>\n]*)?>.*?</\1>)", re.DOTALL
).match
_FOLLOW_UPS = ("Briefly inform the user about the task result", "Perform any necessary follow-up actions")
_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?), (\d{4}), (\d\d?):(\d\d)\s([AP])M \(UTC(?:([+-])(\d\d?):?(\d\d)?)?\)"
).search
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_HIDDEN_THOUGHT = "[REDACTED]"


class CursorCli(Agent):
    runner = "cursor-cli"
    variables = ("CURSOR_DATA_DIR",)
    program = "cursor-agent"
    resuming = ("--resume",)

    def folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return [Path(environ.get("CURSOR_DATA_DIR") or home / ".cursor") / "projects"]

    def recognises(self, path: Path, head: bytes) -> bool:
        return any(map(_OPENING, first_lines(head)))

    def read_line(self, log: Transcript, line: bytes) -> None:
        record = _RECORDS.decode(line)
        content = record.message.content
        if record.type == "turn_ended":
            _settle(log, record.status == "success")
            if record.status == "aborted" and log.turns:
                log.turns[-1].interrupted = True
        elif record.role not in ("user", "assistant"):
            log.unknown(record.type or record.role)
        elif content is None:
            raise ValueError("a message without content")
        else:
            blocks = [_Block("text", content)] if isinstance(content, str) else content
            for block in blocks:
                if block.type not in ("text", "tool_use", "thinking", "image"):
                    log.unknown(f"{record.role}/{block.type}")
            _settle(log, record.role == "assistant")
            if record.role == "user":
                _ask(log, "\n".join(block.text for block in blocks if block.type == "text"))
            else:
                _answer(log, blocks)

    def finish(self, log: Transcript, path: Path) -> None:
        session = log.session
        session.id = path.name.partition(".")[0]
        if path.parent.name == "subagents":
            session.kind, session.parent = "subthread", path.parent.parent.name
        if project := next((each.parent for each in path.parents if each.name == "agent-transcripts"), None):
            chats = (project.parent.parent / "chats").glob(f"*/{glob.escape(session.id)}/meta.json")
            chat = next((details.decoded(neighbour(each)) for each in chats), None)
            session.title = details.text_at(chat, "title")
            session.cwd = session.cwd or details.text_at(chat, "cwd") or _workspace(project)
        # Only now are the session and its folder known.
        for position, turn in enumerate(log.turns, log.first):
            turn.key = f"{session.id}:{position}:{crc32(turn.question.encode()):08x}"
            for touch in (touch for call in turn.calls for touch in call.touches if touch.kind != "fetch"):
                touch.path = touches.absolute(touch.path, session.cwd)
                if touch.kind == "move":
                    touch.before = touches.absolute(touch.before, session.cwd)

    def project_memory_files(self, project: Path, logs: Iterable[Path]) -> Iterator[Path]:
        yield project / "AGENTS.md"


def _workspace(project: Path) -> str:
    trusted = details.decoded(neighbour(project / ".workspace-trusted"))
    return details.text_at(trusted, "workspacePath") or _folder_named(_dashed(project.name), "/")


def _dashed(name: str) -> str:
    return "".join(f"{word}-" for word in re.findall(r"[A-Za-z0-9]+", name))


def _folder_named(dashed: str, start: str) -> str:
    """A project is named after its path with a dash for any punctuation, which only the disk can undo."""
    with suppress(OSError):
        for name in sorted(os.listdir(start)):  # noqa: PTH208  (a Path for each entry is slow)
            if (words := _dashed(name)) and dashed.startswith(words) and Path(start, name).is_dir():
                path, rest = str(Path(start, name)), dashed.removeprefix(words)
                if found := _folder_named(rest, path) if rest else path:
                    return found
    return ""


def _ask(log: Transcript, text: str) -> None:
    start = 0
    while found := _CONTEXT(text, start):
        start = found.end()
    before, tag, query = text[start:].partition("<user_query>")
    question = ((query.rpartition("</user_query>")[0] or query) if tag else before).strip()
    if not question and "[Image]" in text:
        question = "[image]"
    if not question or question.startswith(_FOLLOW_UPS):
        note_account(log, log.last)
        return
    time = _time(text[: start + len(before)])
    log.session.started = log.session.started or time
    log.ask("", question, time)


def _time(context: str) -> str:
    if (found := _TIME(context)) is None or found[1] not in _MONTHS:
        return ""
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = found.groups("")
    day_hour = int(hour) % 12 + (12 if half == "P" else 0)
    zone = f"{sign or '+'}{zone_hours:0>2}:{zone_minutes:0>2}"
    return moment(f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}T{day_hour:02}:{minute}{zone}")


def _answer(log: Transcript, blocks: list[_Block]) -> None:
    for place, block in enumerate(blocks):
        if block.type == "text":
            log.say(log.last, block.text.rstrip().removesuffix(_HIDDEN_THOUGHT).rstrip())
        elif block.type == "tool_use":
            position = log.last if log.turns else log.ask("", "", "")
            add_call(log, position, str(place), block.name, _TOOLS.get(block.name), block.input, "")


def _settle(log: Transcript, went_on: bool) -> None:
    """No result is logged, so a call on a file is taken to have worked if the agent went on from it.

    Nothing is assumed of a command, since a test that is shown as passing must have passed.
    """
    for id in log.waiting if went_on else ():
        if (call := log.pending(id)) and call.touches and _TOOLS.get(call.name) != "shell":
            call.ok = True
    log.waiting.clear()


AGENT = CursorCli()
