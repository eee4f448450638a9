"""This backend answers through the user's own Pi, in its RPC mode."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from ...base.files import write_text
from ...base.json_values import Json, pick
from ..backend import Delta, dollars
from ..endpoint import DEFAULT_MODEL, ModelInfo
from ..failures import ImageRefused
from .process import Process
from .program import ROLE_NOTE, START_SECONDS, Agent, write_lines

_SWITCHES = (
    *("--mode", "rpc", "--offline", "--no-tools", "--no-mcp", "--no-extensions", "--no-skills"),
    *("--no-prompt-templates", "--no-context-files", "--append-system-prompt", ""),
)
# They are set for our own folder, since the commands that set them would change the user's settings.
_SETTINGS = {"compaction": {"enabled": False}, "retry": {"enabled": False}, "cacheWarming": "off"}
_NO_USAGE = {"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0, "cost": {"total": 0}}
_ANSWERED = {"api": "", "provider": "", "model": "", "stopReason": "stop", "usage": _NO_USAGE}


class Pi(Agent):
    api = program = "pi"
    title = "Pi"
    oldest = (1, 10, 0)
    how_to_log_in = "Run `pi`, type /login, then ask again."
    adds = f"Pi adds the names of the model and of its scratch folder. {ROLE_NOTE}"
    terms = "The terms of the provider that Pi uses apply, and it may bill each token even under a plan."
    retries_itself = False

    async def answer(
        self, name: str, role: str, history: list[Json], question: list[Json], scratch: Path
    ) -> AsyncGenerator[Delta]:
        folder = self.folder(scratch)
        await asyncio.to_thread(write_text, folder / ".pi" / "settings.json", json.dumps(_SETTINGS))
        await asyncio.to_thread((scratch / "role").write_bytes, role.encode())
        await write_lines(scratch / "history.jsonl", _session(history, folder))
        arguments = [*_SWITCHES, "--approve", "--system-prompt", str(scratch / "role")]
        arguments += ["--session", str(scratch / "history.jsonl"), "--session-dir", str(scratch)]
        if name != DEFAULT_MODEL:
            arguments += ["--model", name]
        async with self.running(arguments, scratch) as process:
            model = pick(dict, await self._call(process, "get_state"), "model")
            self.note_window(name, pick(int, model, "contextWindow"))
            parts = [*question, *(part for message in history for part in message["content"])]
            if any("source" in part for part in parts) and "image" not in (pick(list, model, "input") or []):
                raise ImageRefused("Pi would leave images out for this model.")
            text = "\n\n".join(part["text"] for part in question if "text" in part)
            images = [_part(part) for part in question if "source" in part]
            process.send({"type": "prompt", "message": text, "images": images})
            while not (delta := self._delta(await process.event())).last:
                yield delta
            yield delta

    def _delta(self, event: Json) -> Delta:
        kind, message = event.get("type"), event.get("message")
        if kind == "response":
            self._check(event)
        elif kind == "compaction_start":
            raise self.shortening()
        elif kind == "message_update":
            update = pick(dict, event, "assistantMessageEvent") or {}
            if update.get("type") == "text_delta":
                return Delta(text=pick(str, update, "delta"))
            if update.get("type") == "thinking_delta":
                return Delta(reasoning=pick(str, update, "delta"))
        elif kind == "message_end" and pick(str, message, "role") == "assistant":
            if (reason := pick(str, message, "stopReason")) in ("error", "aborted"):
                said = pick(str, message, "errorMessage") or ""
                status = re.match(r"(?:[\w ]{0,40}\()?([45]\d\d)\b", said)
                raise self.failure(_provider_words(said), said, int(status[1]) if status else None)
            return Delta(
                finish_reason=reason,
                usage=pick(dict, message, "usage"),
                model=pick(str, message, "model"),
                request_id=pick(str, message, "responseId"),
                last=True,
            )
        elif kind == "agent_settled":
            raise self.unknown_version("it ended without an answer that could be read")
        return Delta()

    async def _call(self, process: Process, command: str) -> Json:
        process.send({"type": command})
        while (event := await process.event(START_SECONDS)).get("command") != command:
            pass
        self._check(event)
        return pick(dict, event, "data") or {}

    def _check(self, response: Json) -> None:
        if not response.get("success"):
            raise self.failure(pick(str, response, "error") or "")

    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        sent = sum(pick(int, usage, kind) or 0 for kind in ("input", "cacheRead", "cacheWrite"))
        return sent or None, pick(int, usage, "output")

    def cached(self, usage: Json | None) -> tuple[int | None, int | None]:
        return pick(int, usage, "cacheRead"), pick(int, usage, "cacheWrite")

    def cost(self, usage: Json | None) -> float | None:
        return dollars(usage, "cost", "total")

    async def models(self) -> list[ModelInfo]:
        arguments = [*_SWITCHES, "--no-approve", "--no-session"]
        async with self.scratch() as scratch, self.running(arguments, scratch) as process:
            listed = pick(list, await self._call(process, "get_available_models"), "models") or []
        return [ModelInfo(DEFAULT_MODEL)] + [
            ModelInfo(f"{provider}/{id}", pick(int, each, "contextWindow"))
            for each in listed
            if (provider := pick(str, each, "provider")) and (id := pick(str, each, "id"))
        ]


def _provider_words(said: str) -> str:
    """Pi passes on the provider's whole JSON, after the status."""
    try:
        return pick(str, json.loads(said[said.index("{") :]), "error", "message") or said
    except (ValueError, RecursionError):
        return said


def _session(history: list[Json], folder: Path) -> list[Json]:
    time = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    lines: list[Json] = [
        {"type": "session", "version": 3, "id": str(uuid4()), "timestamp": time, "cwd": str(folder)}
    ]
    parent = None
    for number, turn in enumerate(history, 1):
        message = {"role": turn["role"], "content": list(map(_part, turn["content"])), "timestamp": number}
        if turn["role"] == "assistant":
            message |= _ANSWERED
        id = f"{number:08x}"
        lines.append({"type": "message", "id": id, "parentId": parent, "timestamp": time, "message": message})
        parent = id
    return lines


def _part(part: Json) -> Json:
    if "text" in part:
        return part
    return {"type": "image", "mimeType": part["source"]["media_type"], "data": part["source"]["data"]}
