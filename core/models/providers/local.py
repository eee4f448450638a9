"""This backend runs the built-in model with llama.cpp, in a child process that starts on first use.

A process of its own keeps llama.cpp's output off the terminal, and its crashes away from the canvas.
"""

import asyncio
import atexit
import importlib.util
import json
import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from ...base.json_values import Json
from ..backend import Delta
from ..bodies import has_images
from ..endpoint import ModelInfo
from ..failures import ImageRefused, Unreachable
from ..transport import Link, connect
from .openai import OpenAI

DEFAULT_WINDOW = 8192
SERVER_SCRIPT = Path(__file__).with_name("local_server.py")


def available() -> bool:
    return importlib.util.find_spec("xllamacpp") is not None


def how_to_install() -> str:
    # An environment of pipx or uv has no pip of its own.
    if "/pipx/" in sys.prefix:
        return "Run: pipx inject thoughtdag-tui xllamacpp"
    if "/uv/tools/" in sys.prefix:
        return "Repeat your `uv tool install`, and add: --with xllamacpp"
    return f"Run: {shlex.quote(sys.executable)} -m pip install xllamacpp"


def require_runtime() -> None:
    if not available():
        raise Unreachable(f"The built-in model's runtime is not installed. {how_to_install()}")


def check_file(name: str | Path) -> Path:
    """The absolute path of a GGUF file."""
    try:
        path = Path(name).expanduser().resolve()
        with path.open("rb") as file:
            magic = file.read(4)
    except (OSError, RuntimeError):
        raise Unreachable(f"Cannot read the model file {name}. Check the path, or connect again.") from None
    if magic != b"GGUF":
        raise Unreachable(f"{name} is not a GGUF file. Choose a model in that format.")
    return path


class _Engine:
    def __init__(self, path: Path, window: int) -> None:
        self.path = path
        self.key = secrets.token_urlsafe(32)
        self.calls = 0
        self._url = b""
        self.process = subprocess.Popen(
            [sys.executable, "-P", SERVER_SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # Ctrl-C is for the application to handle
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        os.set_blocking(self._output.fileno(), False)
        # Through the pipe, since other users can read a command line.
        self._input.write(json.dumps([str(path), window, self.key]).encode() + b"\n")

    async def url(self) -> str:
        """Where it listens, once the model has loaded."""
        while not self._url.endswith(b"\n"):
            if self.process.poll() is not None:
                raise Unreachable(
                    f"The built-in runtime could not load {self.path.name}. "
                    "Check that the file is whole and fits in memory, or choose another model."
                )
            self._url += self._output.read() or b""
            await asyncio.sleep(0.02)
        return self._url.decode().strip()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._input.close()
        self._output.close()


_engines: dict[tuple[Path, int], _Engine] = {}


class BuiltIn(OpenAI):
    api = "local"
    has_address = takes_key = False
    runs_files = is_free = True

    @classmethod
    def base_url(cls, typed: str) -> str:
        return ""

    @property
    def url(self) -> str:
        return ""

    def saved_name(self, name: str, folder: Path) -> str:
        return name if name.startswith("~") else str(folder / name)

    def describe(self, name: str) -> str:
        require_runtime()
        return f"The built-in model, {check_file(name)}"

    def link(self, name: str = "") -> AbstractAsyncContextManager[Link]:
        return _serve(self, name)

    def stream(self, name: str, body: Json) -> AsyncGenerator[Delta]:
        if has_images(body):
            raise ImageRefused("The built-in model reads only text.")
        return super().stream(name, body)

    async def models(self) -> list[ModelInfo]:
        """Its models are files, which `hub.downloaded` lists."""
        return []


@asynccontextmanager
async def _serve(backend: BuiltIn, name: str) -> AsyncIterator[Link]:
    require_runtime()
    wanted = check_file(name), backend.endpoint.window or DEFAULT_WINDOW
    # Models are large, so an idle one makes room for the next.
    spent = [
        _engines.pop(settings)
        for settings, engine in list(_engines.items())
        if engine.process.poll() is not None or (settings != wanted and not engine.calls)
    ]
    if wanted not in _engines:
        _engines[wanted] = _Engine(*wanted)
    engine = _engines[wanted]
    engine.calls += 1
    try:
        await asyncio.gather(*(asyncio.to_thread(old.stop) for old in spent))
        endpoint = replace(backend.endpoint, url=await engine.url())
        async with connect(endpoint, backend.headers, backend.if_not_found, engine.key) as link:
            yield link
    finally:
        engine.calls -= 1


@atexit.register
def stop() -> None:
    """Unload every model. The next call loads its own again."""
    while _engines:
        _engines.popitem()[1].stop()
