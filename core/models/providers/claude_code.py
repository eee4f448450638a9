"""This backend answers through the user's own Claude Code."""

import asyncio
from collections.abc import AsyncGenerator
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from ...base.json_values import Json, pick, present
from ..backend import Delta, dollars
from ..endpoint import DEFAULT_MODEL, ModelInfo
from .anthropic import Anthropic
from .program import ROLE_NOTE, Agent, write_lines

_SWITCHES = (
    *("-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--include-partial-messages", "--no-session-persistence"),
    *("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
)
_VARIABLES = {
    "DISABLE_COMPACT": "1",  # or it would answer from a summary of a long history
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_MAX_RETRIES": "2",
    "DISABLE_AUTOUPDATER": "1",
}


class ClaudeCode(Agent):
    api = "claude-code"
    title = "Claude Code"
    program = "claude"
    oldest = (2, 1, 358)
    how_to_log_in = "Run `claude`, type /login, then ask again."
    adds = (
        "Claude Code adds a billing line, a line that names it, and a note of its scratch folder, "
        f"your system, the model and the date. {ROLE_NOTE}"
    )
    terms = "Anthropic's terms apply, and it bills ANTHROPIC_API_KEY in place of your plan if that is set."

    async def answer(
        self, name: str, role: str, history: list[Json], question: list[Json], scratch: Path
    ) -> AsyncGenerator[Delta]:
        await asyncio.to_thread((scratch / "role").write_bytes, role.encode())
        arguments = [*_SWITCHES, "--system-prompt-file", str(scratch / "role")]
        if name != DEFAULT_MODEL:
            arguments.append(f"--model={name}")
        if history:
            await write_lines(scratch / "history.jsonl", _session(history))
            arguments += ["--resume", str(scratch / "history.jsonl")]
        async with self.running(arguments, scratch, _VARIABLES) as process:
            # Without `client_composed`, it would read and send any file that the text names with an @.
            process.send(
                {"type": "user", "client_composed": True, "message": {"role": "user", "content": question}}
            )
            process.close_input()
            api, code, begun, billed = Anthropic(self.endpoint), "", False, False
            while (event := await process.event()).get("type") != "result":
                code = pick(str, event, "error") or code
                if event.get("subtype") == "init":
                    billed = event.get("apiKeySource") not in (None, "none")
                    if event.get("tools") or event.get("mcp_servers"):
                        raise self.unknown_version("it kept its tools")
                elif event.get("status") == "compacting" or event.get("subtype") == "compact_boundary":
                    raise self.shortening()
                elif inner := pick(dict, event, "event"):
                    if begun and inner.get("type") == "message_start":
                        raise self.repeating()
                    delta = api.read_event(inner)
                    begun = begun or bool(delta.text)
                    # After any other ending it would ask the model to go on, in words of its own.
                    yield delta._replace(last=delta.finish_reason not in (None, "end_turn"))
            if event.get("is_error"):
                said = pick(str, event, "result") or pick(str, event, "errors", 0) or ""
                code += f" {pick(str, event, 'terminal_reason')}"
                raise self.failure(said, code, pick(int, event, "api_error_status"))
            for each in (pick(dict, event, "modelUsage") or {}).values():
                self.note_window(name, pick(int, each, "contextWindow"))
            yield Delta(
                text=None if begun else pick(str, event, "result"),
                finish_reason=pick(str, event, "stop_reason"),
                # It states a list price under a plan too, where nobody pays it.
                usage=(pick(dict, event, "usage") or {})
                | present(cost=pick(float, event, "total_cost_usd") if billed else None),
                last=True,
            )

    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        return Anthropic(self.endpoint).tokens(usage)

    def cached(self, usage: Json | None) -> tuple[int | None, int | None]:
        return Anthropic(self.endpoint).cached(usage)

    def cost(self, usage: Json | None) -> float | None:
        return dollars(usage, "cost")

    async def models(self) -> list[ModelInfo]:
        await self.version()
        return [ModelInfo(name) for name in (DEFAULT_MODEL, "opus", "sonnet", "haiku")]


def _session(history: list[Json]) -> list[Json]:
    """A history on stdin would be reordered, and each of its questions answered."""
    shared = {"sessionId": str(uuid4()), "timestamp": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z"}
    ids = [str(uuid4()) for _ in history]
    return [
        {"type": message["role"], "uuid": id, "parentUuid": parent, **shared, "message": message}
        for message, id, parent in zip(history, ids, [None, *ids], strict=False)
    ]
