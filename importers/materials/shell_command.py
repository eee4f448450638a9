"""This runs a command that the user typed, and keeps what it printed and how it ended."""

import asyncio
import hashlib
import os
import re
import signal
from contextlib import suppress

from ...core.base.errors import Problem
from ...core.base.text import one_line, storable
from ...core.jobs.job import Job
from ...core.materials.extract import Extract
from ...core.text.masking import mask
from . import limits

GRACE_SECONDS = 1.0  # between asking a command to end and killing it
_LINGER_SECONDS = 0.2  # for output after the shell has ended, since a server may keep the pipe open
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class _Output(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.head, self.tail, self.size = bytearray(), bytearray(), 0
        self.exited, self.closed, self.flooded = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        room = limits.OUTPUT_HEAD_BYTES - len(self.head)
        self.head += data[:room]
        self.tail += data[room:]
        del self.tail[: -limits.OUTPUT_TAIL_BYTES]
        self.size += len(data)
        if self.size > limits.OUTPUT_BYTES:
            self.flooded.set()

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.closed.set()

    def process_exited(self) -> None:
        self.exited.set()

    @property
    def text(self) -> str:
        head, tail = self.head, self.tail
        if self.size > len(head) + len(tail):
            # Whole lines are left out, so that no secret is cut off from the name that gives it away.
            head, tail = head.rpartition(b"\n")[0], tail.partition(b"\n")[2]
            head += f"\n[… {self.size - len(head) - len(tail):,} bytes left out …]\n".encode()
        text = (head + tail).decode(errors="replace").replace("\0", "␀")
        return _COLOURS.sub("", text).replace("\r\n", "\n")


class ShellCommand(Job[Extract]):
    """A stop ends its whole process group, and keeps the output so far."""

    def __init__(self, command: str) -> None:
        super().__init__()
        self.command = storable(command.strip())
        self.doing = f"running {one_line(self.command, 24)}"
        self.ending = ""
        self.succeeded = False
        self._output = _Output()
        self._stopping = asyncio.Event()

    @property
    def printed(self) -> str:
        return self._output.text

    @property
    def size(self) -> int:
        return self._output.size

    def stop(self) -> None:
        super().stop()
        self._stopping.set()

    async def run(self) -> Extract:
        output, shell = self._output, os.environ.get("SHELL") or "/bin/sh"
        try:
            process, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: output,
                *(shell, "-c", self.command),
                stdin=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise Problem(f"Cannot start {shell}: {error}. Check $SHELL and the command.") from None
        try:
            await _first(output.exited, output.flooded, self._stopping)
            if output.exited.is_set():
                await _first(output.closed, seconds=_LINGER_SECONDS)
                self._ended(process.get_returncode() or 0)
            else:
                self.ending = "stopped by the user" if self.stopped else "stopped, as it printed too much"
                _signal(process.get_pid(), signal.SIGTERM)
                await _first(output.closed, seconds=GRACE_SECONDS)
                _signal(process.get_pid(), signal.SIGKILL)
                await _first(output.exited, seconds=GRACE_SECONDS)
        finally:
            if not output.exited.is_set():
                _signal(process.get_pid(), signal.SIGKILL)
            process.close()
        lines = (f"$ {self.command}", output.text.removesuffix("\n"), f"[{self.ending}]")
        text = "\n".join(filter(None, lines))
        # A name is sent unmasked, and a command may hold a key.
        name = f"$ {one_line(mask(self.command), 80)}"
        checksum = hashlib.sha256(text.encode()).hexdigest()
        return Extract("text", name, "text/plain", text, sha256=checksum, total=text.count("\n") + 1)

    def _ended(self, status: int) -> None:
        self.succeeded = status == 0
        self.ending = f"exit status {status}" if status >= 0 else f"killed by signal {-status}"


async def _first(*events: asyncio.Event, seconds: float | None = None) -> None:
    waits = [asyncio.create_task(each.wait()) for each in events]
    try:
        await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for each in waits:
            each.cancel()


def _signal(group: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
