"""This runs the user's MCP servers for one answer, through the official SDK."""

import asyncio
import hashlib
import json
import logging
import os
import re
import signal
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from ...core.base.errors import Problem
from ...core.base.json_values import Json
from ...core.base.text import excerpt, storable
from ...core.models.messages import ToolSpec
from ...core.models.network import certificates_for, proxy_for
from ...core.text.masking import mask
from ...core.tools.tool import Tool
from .mcp_config import Server, server_of

START_SECONDS: float = 30
CALL_SECONDS: float = 120
END_SECONDS: float = 2  # for a server to end by itself
TOOLS = 100  # OpenAI takes 128 in a request, ours included
_NAME_LIMIT = 64
_LOG_BYTES = 4096
# The SDK leaves a server's children running if the server ends by itself, and does not tell its id.
_TELL_ID = 'echo $$ >"$1"; shift; exec "$@"'

# Without a handler, the SDK's tracebacks would be printed over the workspace.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class _Connection:
    """One task holds it from start to end, so that a failure in the SDK cannot cancel the answer."""

    def __init__(self, name: str, entry: object, folder: Path, withheld: set[str], id_file: Path) -> None:
        self._id_file = id_file
        self.name, self.listed = name, list[types.Tool]()
        self.failure = f"it took more than {START_SECONDS:g} seconds"
        self.settled = asyncio.Event()
        self.client: Client | None = None
        self.task = asyncio.create_task(self._hold(entry, folder, withheld))

    async def _hold(self, entry: object, folder: Path, withheld: set[str]) -> None:
        with tempfile.TemporaryFile("a+") as log:
            try:
                async with AsyncExitStack() as stack:
                    transport = await _transport(
                        server_of(entry, withheld), folder, log, self._id_file, stack
                    )
                    # A server's schema may hold a pattern that never ends, and a result is only text to us.
                    client = await stack.enter_async_context(Client(transport, validate_tool_results=False))
                    self.listed = await _listed(client)
                    self.client = client
                    self.settled.set()
                    await asyncio.Future()
            except Exception as error:
                self.failure = _last_words(log) or _cause(error)
            finally:
                self.client = None
                self.settled.set()

    def kill(self) -> None:
        with suppress(OSError, ValueError):
            os.killpg(int(self._id_file.read_text()), signal.SIGKILL)

    async def call(self, tool: str, arguments: Json) -> str:
        server = f"The MCP server {excerpt(self.name, 60)}"
        if not self.client:
            raise Problem(f"{server} has ended: {self.failure}.")
        try:
            async with asyncio.timeout(CALL_SECONDS):
                result = await self.client.call_tool(tool, arguments)
        except TimeoutError:
            raise Problem(f"{server} did not answer in {CALL_SECONDS:g} seconds.") from None
        except Exception as error:
            raise Problem(f"{server} failed: {_cause(error)}.") from None
        text = await asyncio.to_thread(_text_of, result)
        if result.is_error:
            raise Problem(f"The tool failed: {excerpt(text, 2000)}")
        return text


@asynccontextmanager
async def opened(
    servers: Json, folder: Path, withheld: set[str], allowed: list[str], tell: Callable[[str], object]
) -> AsyncIterator[list[Tool]]:
    """A server that does not start is left out with a note, unless it leaves no tool at all."""
    ids = tempfile.TemporaryDirectory()
    connections = [
        _Connection(name, servers[name], folder, withheld, Path(ids.name, str(number)))
        for number, name in enumerate(sorted(servers))
    ]
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                for each in connections:
                    await each.settled.wait()
        tools: dict[str, Tool] = {}
        notes = []
        for each in connections:
            if not each.client:
                notes.append(f"The MCP server {excerpt(each.name, 60)} did not start: {each.failure}.")
                continue
            for tool in each.listed:
                name = name_of(each.name, tool.name)
                schema = {"type": "object", "properties": {}} | tool.input_schema
                spec = ToolSpec(name, storable(tool.description or tool.name), schema)
                tools[name] = Tool(spec, partial(each.call, tool.name), name not in allowed)
        if not tools:
            raise Problem(" ".join(notes) or "The MCP servers offer no tool. Check their configuration.")
        if len(tools) > TOOLS:
            raise Problem(f"The MCP servers offer more than the limit of {TOOLS} tools. Disable a server.")
        for note in notes:
            tell(note)
        yield list(tools.values())
    finally:
        with ids:
            await _end(connections)


async def _end(connections: list[_Connection]) -> None:
    tasks = [each.task for each in connections]
    for task in tasks:
        task.cancel()
    try:
        await asyncio.wait(tasks, timeout=END_SECONDS)
    finally:
        for each in connections:
            each.kill()
            each.task.cancel()
    await asyncio.wait(tasks, timeout=END_SECONDS)


def name_of(server: str, tool: str) -> str:
    """Every provider takes this name, and no other tool has it, since the user allows a tool by it."""
    name = f"mcp__{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and len(name) <= _NAME_LIMIT and "__" not in f"{server}_":
        return name
    digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    return f"{plain[: _NAME_LIMIT - 9]}_{digest}"


async def _transport(server: Server, folder: Path, log: TextIO, id_file: Path, stack: AsyncExitStack) -> Any:
    if server.command:
        # The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to this environment.
        parameters = StdioServerParameters(
            command="/bin/sh",
            args=["-c", _TELL_ID, "sh", str(id_file), server.command, *map(str, server.args)],
            env={name: str(value) for name, value in server.env.items()},
            cwd=folder / server.cwd,
        )
        return stdio_client(parameters, log)
    proxy = proxy_for(server.url)
    http = httpx2.AsyncClient(
        headers=server.headers,
        timeout=httpx2.Timeout(START_SECONDS, read=None),
        trust_env=False,
        proxy=httpx2.Proxy(str(proxy.url), auth=proxy.auth) if proxy else None,
        verify=await asyncio.to_thread(certificates_for, server.url),
    )
    if server.type == "sse":
        return sse_client(server.url, httpx_client_factory=lambda headers=None, timeout=None, auth=None: http)
    await stack.enter_async_context(http)
    return streamable_http_client(server.url, http_client=http, keep_open_on_network_error=True)


async def _listed(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor and len(tools) <= TOOLS:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _text_of(result: types.CallToolResult) -> str:
    parts = []
    for part in result.content:
        if isinstance(part, types.TextContent):
            parts.append(part.text)
        elif isinstance(part, types.ResourceLink):
            parts.append(f"{part.name}: {part.uri}")
        elif isinstance(part, types.EmbeddedResource) and isinstance(
            part.resource, types.TextResourceContents
        ):
            parts.append(part.resource.text)
        else:
            parts.append(f"[Left out: a part of the kind {part.type}, which is not text.]")
    if not parts and result.structured_content is not None:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return storable(mask("\n".join(parts))) or "The tool returned nothing."


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return excerpt(mask(str(error) or type(error).__name__), 300).rstrip(".")


def _last_words(log: TextIO) -> str:
    """Returns the end of what a server wrote to stderr."""
    start = max(os.fstat(log.fileno()).st_size - _LOG_BYTES, 0)
    text = os.pread(log.fileno(), _LOG_BYTES, start).decode(errors="replace")
    if start:
        text = text.partition("\n")[2]  # a piece of a secret cannot be masked
    return excerpt(" ".join(mask(text).split())[-300:], 300).rstrip(".")
