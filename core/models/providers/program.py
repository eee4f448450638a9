"""This module runs a coding agent's program as a model, and explains how it failed.

The program signs in by itself. Its credentials are never read here.
"""

import asyncio
import json
import os
import re
import stat
import tempfile
from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from shutil import which
from typing import ClassVar

from ...base.errors import Problem
from ...base.json_values import Json
from ...base.text import one_line, storable
from ...text.masking import mask
from ..backend import Backend, Delta
from ..bodies import encode_body, join_roles, split, text_part
from ..failures import Misshapen, ModelError, Overflow, Transient, Unreachable, explain
from ..messages import Image, Message, Part, Text, ToolResult, ToolSpec, ToolUse
from ..tool_calls import as_json
from .process import Ended, Process

# Given no role, an agent would send its own long prompt about coding.
PLAIN_ROLE = "You are a helpful assistant."
ROLE_NOTE = f"A request with no role is given “{PLAIN_ROLE}”"
START_SECONDS = 60
LONGEST_LINE = 256 * 2**20  # an agent repeats the question, images included, on one line

_NO_LOGIN = re.compile(
    r"not logged in|/login|no api key|no model (selected|available)|unauthorized"
    r"|authentication_(failed|error)|(log|sign) in again|token.{0,30}(expired|revoked)"
)
_USED_UP = re.compile(
    r"usage.?limit|spend.?limit|hit your .{0,20}limit|out of (extra usage|credits)|insufficient_quota"
    r"|credit balance|billing_error"
)
_TOO_LONG = re.compile(r"prompt_too_long|contextwindowexceeded|input exceeds the maximum length")
_NO_MODEL = re.compile(r"model.{0,100}not.?found")
_NOT_UNDERSTOOD = re.compile(
    r"unknown (option|command|variant|field)|unexpected argument|unrecognized subcommand|method not found"
)

Version = tuple[int, ...]
_versions: dict[tuple[str, int], Version] = {}  # by the program's file and when it changed
_windows: dict[tuple[str, str], int] = {}  # an agent tells its model's window only while it answers


class Agent(Backend):
    has_address = takes_key = False
    takes_tools = False
    title: ClassVar[str]
    program: ClassVar[str]
    oldest: ClassVar[Version]  # an older one may ignore a switch, and then read files or run tools
    how_to_log_in: ClassVar[str]
    terms: ClassVar[str]
    retries_itself: ClassVar[bool] = True

    @classmethod
    def base_url(cls, typed: str) -> str:
        """Pinned turns and remembered windows tell endpoints apart by this."""
        url = f"program://{cls.program}"
        if typed not in ("", url):
            raise Problem(f"{cls.title} takes no URL, since it is the `{cls.program}` program on your PATH.")
        return url

    @classmethod
    def installed(cls) -> str | None:
        path = which(cls.program)
        return path and str(Path(path).absolute())

    @classmethod
    def disclosure(cls) -> str:
        return (
            f"This runs your own `{cls.program}`, with its login and its usage limits. "
            f"Your project's files are not sent, and no session is logged. {cls.adds} {cls.terms}"
        )

    @property
    def url(self) -> str:
        return self.base_url("")

    def describe(self, name: str) -> str:
        return f"{self.endpoint.name}/{name} through {self.path()}, with its own login"

    def path(self) -> str:
        if not (path := self.installed()):
            raise Unreachable(
                f"{self.title} is not installed: `{self.program}` is not on your PATH. "
                "Install it, or connect another model."
            )
        return path

    async def version(self) -> str:
        """Raises unless it is a version that is known to obey the switches that it is given."""
        path = await asyncio.to_thread(self.path)
        key = path, (await asyncio.to_thread(os.stat, path)).st_ctime_ns
        version = _versions.get(key) or await self._stated_version(path)
        shown, oldest = (".".join(map(str, each)) for each in (version, self.oldest))
        if version < self.oldest:
            raise Unreachable(f"{self.title}'s version, {shown}, is too old. Update it to {oldest} or later.")
        if version[0] > self.oldest[0]:
            raise Unreachable(
                f"{self.title}'s version, {shown}, is newer than those that thoughtdag knows. "
                "Update thoughtdag, or connect another model."
            )
        _versions[key] = version
        return shown

    async def _stated_version(self, path: str) -> Version:
        async with self.scratch() as scratch, self._started([path, "--version"], scratch, {}) as process:
            process.close_input()
            while line := await process.line(START_SECONDS):
                if found := re.search(rb"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", line):
                    return tuple(map(int, found.groups()))
            if (ending := await process.ending()).status:
                raise ending
        raise Unreachable(f"{path} does not tell its version. Check that it is {self.title}, and update it.")

    def body(
        self, name: str, messages: Sequence[Message], window: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Json:
        """It is what the program is handed. The program makes the provider's request from it."""
        turns = [
            {"role": "assistant" if each.role == "assistant" else "user", "content": parts}
            for each in messages
            if each.role != "system" and (parts := list(filter(None, map(_part, each.parts))))
        ]
        role = "\n\n".join(each.text for each in messages if each.role == "system")
        return {"model": name, "system": role if role.strip() else PLAIN_ROLE, "messages": join_roles(turns)}

    def mended(self, body: Json, refusal: Misshapen) -> Json:
        return body

    async def stream(self, name: str, body: Json) -> AsyncGenerator[Delta]:
        turns = [
            each | {"content": [text_part(each["content"])]} if isinstance(each["content"], str) else each
            for each in body["messages"]
        ]
        if not turns or turns[-1]["role"] != "user":
            raise ModelError(f"{self.title} answers only a request that ends in a question. Add one.")
        async with self.scratch() as scratch:
            answer = self.answer(name, body["system"], turns[:-1], turns[-1]["content"], scratch)
            async with aclosing(answer) as deltas:
                async for delta in deltas:
                    yield _fit_to_store(delta)

    @abstractmethod
    def answer(
        self, name: str, role: str, history: list[Json], question: list[Json], scratch: Path
    ) -> AsyncGenerator[Delta]:
        """The messages and their parts are in Anthropic's form."""

    async def window(self, name: str) -> int | None:
        await self.version()
        return self.endpoint.window or _windows.get((self.api, name))

    def note_window(self, name: str, window: int | None) -> None:
        if window and window > 0:
            _windows[self.api, name] = window

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """It is a private folder for one run. Text goes through it, since others can read a command line."""
        try:
            with tempfile.TemporaryDirectory(prefix="thoughtdag-", ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        except OSError as error:
            raise Unreachable(
                f"Cannot run {self.title}: {error.strerror} ({error.filename or tempfile.tempdir}). "
                "Check that file or folder, then ask again."
            ) from None

    @asynccontextmanager
    async def running(
        self, arguments: Sequence[str], scratch: Path, variables: Mapping[str, str] | None = None
    ) -> AsyncIterator[Process]:
        await self.version()
        async with self._started([self.path(), *arguments], scratch, variables or {}) as process:
            yield process

    @asynccontextmanager
    async def _started(
        self, command: Sequence[str], scratch: Path, variables: Mapping[str, str]
    ) -> AsyncIterator[Process]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TDAG_")}
        folder = self.folder(scratch)
        with (scratch / "errors").open("wb") as errors:
            child = await asyncio.create_subprocess_exec(
                *command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                cwd=folder,
                env={**inherited, "PWD": str(folder), **variables},
                start_new_session=True,
                limit=LONGEST_LINE,
            )
        process = Process(self.title, child, scratch / "errors")
        try:
            yield process
        except Ended as ended:
            raise self._crash(ended) from None
        finally:
            await process.stop()

    def folder(self, scratch: Path) -> Path:
        """The program works here, in no project. It sends the name, so a new one would miss every cache."""
        folder = scratch.parent / f"thoughtdag-{self.program}-{os.getuid()}"
        with suppress(OSError):
            folder.mkdir(0o700, exist_ok=True)
            found = folder.lstat()
            # Settings that someone else had put there would be obeyed.
            if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
                return folder
        return scratch

    def failure(self, said: str, code: str = "", status: int | None = None) -> ModelError:
        """`code` is the agent's own name for the error, and `status` is the provider's."""
        if known := self._known_failure(said, code, status):
            return known
        error = explain(self.endpoint, status or 200, f"{said} {code}", {}, mask, False, "")
        if isinstance(error, Overflow):
            return Overflow(f"The request is too long for {self.title}: {_quoted(said)}.", error.window)
        kind = Transient if isinstance(error, Transient) and not self.retries_itself else ModelError
        return kind(f"{self.title} failed: {_quoted(said)}. Check that it works by itself, then ask again.")

    def _known_failure(self, said: str, code: str = "", status: int | None = None) -> ModelError | None:
        clues, quoted = f"{said} {code}".lower(), _quoted(said)
        if _TOO_LONG.search(clues):
            limit = re.search(r"\(limit (\d{1,9})\)", clues)
            window = int(limit[1]) if limit else None
            return Overflow(f"The request is too long for {self.title}: {quoted.split(' · ')[0]}.", window)
        if _USED_UP.search(clues) or status in (402, 429):
            return ModelError(
                f"{self.title} has reached a usage limit: {quoted}. Wait, or choose another model."
            )
        if _NO_LOGIN.search(clues) or status == 401:
            return ModelError(f"{self.title} is not logged in. {self.how_to_log_in} It said: {quoted}.")
        if _NO_MODEL.search(clues) or status == 404:
            return ModelError(f"{self.title} does not have that model: {quoted}. Connect it with another.")
        if _NOT_UNDERSTOOD.search(clues) and not status:
            return self.unknown_version(quoted)
        return None

    def unknown_version(self, sign: str) -> ModelError:
        return ModelError(
            f"This version of {self.title} does not work as thoughtdag expects: {sign}. Update both."
        )

    def shortening(self) -> Overflow:
        return Overflow(f"The request is too long for {self.title}, which began to summarise it.")

    def repeating(self) -> ModelError:
        return ModelError(f"{self.title} lost its connection in the middle of the answer. Ask again.")

    def _crash(self, ended: Ended) -> ModelError:
        if known := self._known_failure(ended.said):
            return known
        if not ended.status:
            return self.unknown_version("it ended without an answer that could be read")
        how = f"exit status {ended.status}" if ended.status > 0 else f"signal {-ended.status}"
        return ModelError(
            f"{self.title} crashed with {how}: {_quoted(ended.said)}. "
            f"Check that `{self.program}` runs by itself, then ask again."
        )


async def write_lines(path: Path, records: Sequence[Json]) -> None:
    await asyncio.to_thread(lambda: path.write_bytes(b"".join(encode_body(each) + b"\n" for each in records)))


def _part(part: Part) -> Json | None:
    """A call and its result go as text, since the agent is offered no tools."""
    match part:
        case Text() if part.text.strip():
            return text_part(part.text)
        case Image():
            media_type, data = split(part.url)
            return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}
        case ToolUse():
            return text_part(f"[Called {part.name} with {part.arguments}]")
        case ToolResult():
            return text_part(f"[{part.name} {'failed' if part.failed else 'returned'}]\n{part.text}")
    return None


def _fit_to_store(delta: Delta) -> Delta:
    """The text is left as it is, since the next piece may bring the other half of a character."""
    return delta._replace(
        model=delta.model and storable(delta.model),
        request_id=delta.request_id and storable(delta.request_id),
        finish_reason=delta.finish_reason and one_line(storable(delta.finish_reason), 80),
        refusal=delta.refusal and storable(delta.refusal),
        usage=delta.usage and json.loads(storable(as_json(delta.usage))),
    )


def _quoted(said: str) -> str:
    return one_line(mask(said), 300).rstrip(".") or "it gave no reason"
