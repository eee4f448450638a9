"""This backend answers through the user's own Codex, by the JSON-RPC of its app server."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from ...base.json_values import Json, pick, present
from ..backend import Delta
from ..endpoint import DEFAULT_MODEL, ModelInfo
from ..failures import ModelError
from .process import Process
from .program import ROLE_NOTE, START_SECONDS, Agent

_FEATURES_OFF = (
    *("shell_tool", "shell_snapshot", "unified_exec", "view_image", "image_generation", "sleep_tool"),
    *("apps", "plugins", "hooks", "goals", "memories", "multi_agent", "tool_suggest"),
    *("browser_use", "computer_use", "model_catalog_lookup", "unbounded_connection_retries"),
)
_CONFIG = {
    "project_doc_max_bytes": 0,
    "web_search": "disabled",
    "notify": [],
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "include_apps_instructions": False,
    "skills.include_instructions": False,
    "agents.enabled": False,
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
_REASONING = ("item/reasoning/summaryTextDelta", "item/reasoning/textDelta")


class Codex(Agent):
    api = program = "codex"
    title = "Codex"
    oldest = (0, 177, 3)
    how_to_log_in = "Run `codex login`, then ask again."
    adds = (
        "Codex adds your global AGENTS.md, and descriptions of a few tools that cannot be switched off. "
        f"They reach no file, and a call to one stops the answer. {ROLE_NOTE}"
    )
    terms = "OpenAI's terms apply."

    async def answer(
        self, name: str, role: str, history: list[Json], question: list[Json], scratch: Path
    ) -> AsyncGenerator[Delta]:
        async with self._server(scratch) as server:
            started = await self._start_thread(server, name, role)
            thread = {"threadId": pick(str, started, "thread", "id")}
            # The question goes in as history too. As input, a $word in it would send the skill of that name.
            items = [_item(each) for each in (*history, {"role": "user", "content": question})]
            await self._call(server, "thread/inject_items", thread | {"items": items})
            turn = await self._call(server, "turn/start", thread | {"input": []})
            yield Delta(model=pick(str, started, "model"), request_id=pick(str, turn, "turn", "id"))
            streamed: set[str | None] = set()
            while (event := await server.event()).get("method") != "turn/completed":
                yield self._delta(name, event, streamed)
            ending = pick(dict, event, "params", "turn")
            if "max_output_tokens" in (pick(str, ending, "error", "message") or "") and streamed:
                yield Delta(finish_reason="length", last=True)
            elif (status := pick(str, ending, "status")) == "completed":
                yield Delta(finish_reason="stop", last=True)
            else:
                raise self._turn_failure(pick(dict, ending, "error") or {"message": f"the turn was {status}"})

    def _delta(self, name: str, event: Json, streamed: set[str | None]) -> Delta:
        """`streamed` holds the ids of the messages whose text has begun."""
        method, params = event.get("method"), event.get("params")
        kind = pick(str, params, "item", "type")
        if method == "item/agentMessage/delta":
            return _text(pick(str, params, "itemId"), pick(str, params, "delta"), streamed)
        if method == "item/completed" and kind == "agentMessage":
            if (id := pick(str, params, "item", "id")) not in streamed:
                return _text(id, pick(str, params, "item", "text"), streamed)
        elif method in _REASONING:
            return Delta(reasoning=pick(str, params, "delta"))
        elif method == "thread/tokenUsage/updated":
            self.note_window(name, pick(int, params, "tokenUsage", "modelContextWindow"))
            return Delta(usage=pick(dict, params, "tokenUsage", "total"))
        elif method == "error" and pick(bool, params, "willRetry"):
            if streamed:
                raise self.repeating()
        elif kind == "contextCompaction":
            raise self.shortening()
        elif (kind or "").endswith("_call") or (method and "id" in event):
            raise ModelError("Codex's model tried to use a tool, so it was stopped. Ask again.")
        return Delta()

    def _turn_failure(self, error: Json) -> ModelError:
        info = error.get("codexErrorInfo")
        details = next(iter(info.values()), None) if isinstance(info, dict) else None
        return self.failure(
            pick(str, error, "message") or "", str(info), pick(int, details, "httpStatusCode")
        )

    @asynccontextmanager
    async def _server(self, scratch: Path) -> AsyncIterator[Process]:
        async with self.running(["app-server"], scratch) as server:
            client = {"name": "thoughtdag", "version": "1"}
            await self._call(
                server, "initialize", {"clientInfo": client, "capabilities": {"experimentalApi": True}}
            )
            server.send({"method": "initialized"})
            yield server

    async def _start_thread(self, server: Process, name: str, role: str) -> Json:
        account = await self._call(server, "account/read", {})
        if account.get("requiresOpenaiAuth") and not account.get("account"):
            raise ModelError(f"Codex is not logged in. {self.how_to_log_in}")
        # No one switch turns the user's MCP servers off, so each has to be named.
        names = pick(dict, await self._call(server, "config/read", {}), "config", "mcp_servers") or {}
        settings = present(
            model=None if name == DEFAULT_MODEL else name,
            ephemeral=True,
            experimentalRawEvents=True,  # only these show a call to `exec`
            baseInstructions=role,
            developerInstructions="",
            sandbox="read-only",
            approvalPolicy="never",
            environments=[],
            config=_CONFIG | {"mcp_servers": {each: {"enabled": False} for each in names}},
        )
        return await self._call(server, "thread/start", settings)

    async def _call(self, server: Process, method: str, params: Json) -> Json:
        server.send({"id": method, "method": method, "params": params})
        while (event := await server.event(START_SECONDS)).get("id") != method:
            pass
        if "error" in event:
            raise self.failure(pick(str, event, "error", "message") or "")
        return pick(dict, event, "result") or {}

    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        return pick(int, usage, "inputTokens"), pick(int, usage, "outputTokens")

    def cached(self, usage: Json | None) -> tuple[int | None, int | None]:
        return pick(int, usage, "cachedInputTokens"), None

    async def models(self) -> list[ModelInfo]:
        async with self.scratch() as scratch, self._server(scratch) as server:
            listed = pick(list, await self._call(server, "model/list", {}), "data") or []
        names = filter(None, (pick(str, each, "model") for each in listed))
        return [ModelInfo(name) for name in (DEFAULT_MODEL, *names)]


def _text(id: str | None, text: str | None, streamed: set[str | None]) -> Delta:
    gap = "\n\n" if streamed and id not in streamed else ""
    streamed.add(id)
    return Delta(text=gap + (text or ""))


def _data_url(part: Json) -> str:
    return f"data:{part['source']['media_type']};base64,{part['source']['data']}"


def _item(message: Json) -> Json:
    kind = "output_text" if message["role"] == "assistant" else "input_text"
    content = [
        {"type": kind, "text": part["text"]}
        if "text" in part
        else {"type": "input_image", "image_url": _data_url(part)}
        for part in message["content"]
    ]
    return {"type": "message", "role": message["role"], "content": content}
