"""This talks to a running program in JSON lines, and ends it with all that it started."""

import asyncio
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from ...base.json_values import Json
from ...base.text import storable
from ...text.masking import mask
from ..failures import ModelError
from ..framing import parse
from ..tool_calls import as_json

SILENCE_SECONDS = 600
GRACE_SECONDS = 1.0


class Process:
    """It is one run of a program, in a process group of its own."""

    def __init__(self, title: str, child: asyncio.subprocess.Process, errors: Path) -> None:
        assert child.stdin and child.stdout
        self._title, self._child, self._errors = title, child, errors
        self._input, self._output = child.stdin, child.stdout

    def send(self, message: Json) -> None:
        # It is not drained, since the program may write a lot before it reads.
        self._input.write(storable(as_json(message)).encode() + b"\n")

    def close_input(self) -> None:
        self._input.close()

    async def line(self, seconds: float) -> bytes:
        """It is empty once the program has ended."""
        try:
            async with asyncio.timeout(seconds):
                while True:
                    with suppress(TimeoutError):
                        return await asyncio.wait_for(self._output.readline(), GRACE_SECONDS)
                    if self._child.returncode is not None:  # only a child of its own holds the pipe
                        return b""
        except TimeoutError:
            raise ModelError(f"{self._title} said nothing for {seconds:g} seconds. Ask again.") from None
        except ValueError:
            raise ModelError(f"{self._title} wrote a line that is too long to read. Send less.") from None

    async def event(self, seconds: float = SILENCE_SECONDS) -> Json:
        """Raises `Ended` if there are no more. A line that is not a JSON object is passed over."""
        while line := await self.line(seconds):
            if isinstance(event := parse(line), dict):
                return event
        raise await self.ending()

    async def ending(self) -> "Ended":
        await self._wait()
        return Ended(self._child.returncode, await asyncio.to_thread(_last_words, self._errors))

    async def stop(self) -> None:
        # It is asked first, since it may be saving a renewed login.
        try:
            self._input.close()
            self._signal(signal.SIGTERM)
            await self._wait()
        finally:
            self._signal(signal.SIGKILL)
        with suppress(TimeoutError):
            async with asyncio.timeout(GRACE_SECONDS):
                await self._output.read()
                await self._child.wait()

    async def _wait(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._child.wait(), GRACE_SECONDS)

    def _signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, number)


class Ended(Exception):
    """The program ended before it had answered."""

    def __init__(self, status: int | None, said: str) -> None:
        self.status, self.said = status, said


def _last_words(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - 20_000))
        text = mask(file.read().decode(errors="replace"))
    lines = [line for line in re.sub(r"\x1b\[[\d;]*m", "", text).splitlines() if line.strip()]
    # A stack trace ends far below the line that says what went wrong.
    causes = [line for line in lines if re.match(r"\s*(\w*error\b|fatal|panic)", line, re.IGNORECASE)]
    return causes[-1] if causes else " ".join(lines[-3:])
