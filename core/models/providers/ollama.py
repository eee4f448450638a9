"""This backend speaks Ollama's own API, the only one on which Ollama can be told not to cut a prompt."""

import os
import re
from collections.abc import Sequence

from ...base.errors import Problem
from ...base.json_values import Json, pick, present
from ..backend import Delta
from ..bodies import has_images, split
from ..endpoint import Endpoint, ModelInfo, check_url, server_root
from ..failures import ImageRefused, ModelError
from ..http_backend import HttpBackend
from ..messages import Message, Signed, ToolSpec, ToolUse
from ..tool_calls import Gatherer, arguments_object, as_json, function_spec, result_text
from ..transport import Link

OLDEST = (0, 12, 6)  # the first to honour `truncate` and `shift`
USUAL_WINDOW = 4096  # what Ollama gives by default on a small machine
LOAD_SECONDS = 300  # as long as Ollama itself waits
ROOMY_WINDOW = 8192  # a trained maximum of 128k would take gigabytes


class _WholeCalls(Gatherer):
    def __init__(self, api: str) -> None:
        super().__init__(api)
        self._calls: list[ToolUse] = []
        self._thoughts: list[str] = []

    def add(self, event: Json) -> None:
        self._thoughts.append(pick(str, event, "message", "thinking") or "")
        for each in pick(list, event, "message", "tool_calls") or ():
            function = pick(dict, each, "function") or {}
            arguments = as_json(function.get("arguments"))
            self._calls.append(self.call(pick(str, each, "id"), pick(str, function, "name"), arguments))

    def take(self) -> tuple[list[ToolUse], list[Signed]]:
        calls, thinking = self._calls, "".join(self._thoughts)
        self._calls, self._thoughts = [], []
        return calls, self.signed([{"thinking": thinking}] if calls and thinking else ())


class Ollama(HttpBackend):
    api = "ollama"
    gatherer = _WholeCalls
    takes_key = False
    if_not_found = "Check the URL and the model's name, or fetch the model with `ollama pull`."

    @classmethod
    def base_url(cls, typed: str) -> str:
        """By Ollama's own rules, an address with no scheme is HTTP, on port 11434 unless one is given."""
        if not (text := typed.strip()) or "://" in text:
            return check_url(text)
        address, slash, path = text.partition("/")
        if address.count(":") > 1 and "[" not in address and "@" not in address:
            address = f"[{address}]"
        address = re.sub(r"^(0\.0\.0\.0)?(?=:|$)", "127.0.0.1", address)
        port = "" if re.search(r":\d+$", address) else ":11434"
        return check_url(f"http://{address}{port}{slash}{path}")

    @classmethod
    def usual_url(cls, preset: Endpoint) -> str:
        """It follows OLLAMA_HOST, so that we ask the server that `ollama list` does."""
        host = os.environ.get("OLLAMA_HOST", "").strip("\"' ")
        try:
            return cls.base_url(host) if host else preset.url
        except Problem as problem:
            raise Problem(f"OLLAMA_HOST: {problem}") from None

    def chat_url(self, base: str) -> str:
        return f"{server_root(base)}/api/chat"

    def body(
        self, name: str, messages: Sequence[Message], window: int | None, tools: Sequence[ToolSpec] = ()
    ) -> Json:
        cap, temperature = self.endpoint.max_tokens, self.endpoint.temperature
        return {
            "model": name,
            "messages": [each for message in messages for each in _messages(message)],
            **present(tools=list(map(function_spec, tools)) or None),
            "stream": True,
            "truncate": False,  # or it drops old messages to fit
            "shift": False,  # or it forgets the prompt's start during a long answer
            "options": present(num_ctx=window, num_predict=cap, temperature=temperature),
        }

    async def check_request(self, link: Link, name: str, body: Json) -> None:
        await _check_version(link)
        if has_images(body):
            # A model without vision can answer as if there had been no image.
            shown = await link.fetch(_route(link.endpoint, "show"), {"model": name})
            if "vision" not in (pick(list, shown, "capabilities") or []):
                raise ImageRefused("Ollama does not list vision among its capabilities.")

    def read_event(self, event: Json) -> Delta:
        return Delta(
            text=pick(str, event, "message", "content"),
            reasoning=pick(str, event, "message", "thinking"),
            finish_reason=pick(str, event, "done_reason"),
            usage={name: value for name, value in event.items() if name.endswith(("_count", "_duration"))},
            model=pick(str, event, "model"),
            last=event.get("done") is True,
        )

    def tokens(self, usage: Json | None) -> tuple[int | None, int | None]:
        return pick(int, usage, "prompt_eval_count"), pick(int, usage, "eval_count")

    async def models(self) -> list[ModelInfo]:
        async with self.link() as link:
            await _check_version(link)
            entries = pick(list, await link.fetch(_route(link.endpoint, "tags")), "models") or []
            return [ModelInfo(link.redact(name)) for entry in entries if (name := pick(str, entry, "name"))]

    async def window(self, name: str) -> int | None:
        """A call sends this as `num_ctx`, so it is the window that the call gets."""
        async with self.link() as link:
            await _check_version(link)
            shown = await link.probe(_route(link.endpoint, "show"), {"model": name})
            if shown is None:
                return self.endpoint.window
            architecture = pick(str, shown, "model_info", "general.architecture")
            trained = pick(int, shown, "model_info", f"{architecture}.context_length")
            if pick(str, shown, "remote_host") or name.endswith((":cloud", "-cloud")):
                return self.endpoint.window or trained  # a cloud model runs at its maximum anyway
            own = re.search(r"^num_ctx\s+(\d{1,9})", pick(str, shown, "parameters") or "", re.MULTILINE)
            window = self.endpoint.window or await _local_window(link, name, int(own[1]) if own else None)
            return min(window, trained or window)


def _messages(message: Message) -> list[Json]:
    if message.role == "tool":
        return [
            {"role": "tool", "tool_name": each.name, "tool_call_id": each.id, "content": result_text(each)}
            for each in message.results
        ]
    calls = [
        {"id": call.id, "function": {"index": index, "name": call.name, "arguments": arguments_object(call)}}
        for index, call in enumerate(message.calls)
    ]
    written = present(
        role=message.role,
        content=message.text,
        images=[split(image.url)[1] for image in message.images] or None,
        thinking=pick(str, message.signed(Ollama.api), 0, "thinking"),
        tool_calls=calls or None,
    )
    return [written]


async def _check_version(link: Link) -> None:
    version = await version_of(link)
    if any(version) and version < OLDEST:  # a build from source says 0.0.0
        found, needed = (".".join(map(str, numbers)) for numbers in (version, OLDEST))
        raise ModelError(f"Ollama {found} silently cuts long prompts. Upgrade it to {needed} or newer.")


async def _local_window(link: Link, name: str, own: int | None) -> int:
    """The server's own choice, raised if it is cramped. Any other size reloads the model."""
    if loaded := await _loaded_window(link, name):
        return loaded if loaded >= (own or USUAL_WINDOW) else own or ROOMY_WINDOW
    # Only a loaded model shows what the server was set to. With no prompt, this generates nothing.
    await link.probe(_route(link.endpoint, "generate"), {"model": name, "stream": False}, LOAD_SECONDS)
    return max(await _loaded_window(link, name), own or ROOMY_WINDOW)


async def _loaded_window(link: Link, name: str) -> int:
    for entry in pick(list, await link.probe(_route(link.endpoint, "ps")), "models") or []:
        if pick(str, entry, "name") in (name, f"{name}:latest"):
            return pick(int, entry, "context_length") or 0
    return 0


async def version_of(link: Link) -> tuple[int, ...]:
    text = pick(str, await link.probe(_route(link.endpoint, "version")), "version") or ""
    return tuple(map(int, re.findall(r"\d{1,9}", text)[:3]))


def _route(endpoint: Endpoint, name: str) -> str:
    return f"{server_root(endpoint.url)}/api/{name}"
