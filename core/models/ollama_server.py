"""Asking an Ollama server about itself: its version, its models, and whether it is Ollama at all."""

import re

from msgspec.structs import replace

from .endpoint import Endpoint, Model, server_root
from .failures import ImageRefused, ModelError
from .transport import Link
from .wire import pick

OLDEST = (0, 12, 6)  # the first to honour `truncate` and `shift`
USUAL_WINDOW = 4096  # what Ollama gives by default on a small machine
LOAD_SECONDS = 300  # as long as Ollama itself waits
ROOMY_WINDOW = 8192  # a trained maximum of 128k would take gigabytes

# OpenAI-style URLs that turned out to be Ollama's, where it truncates whatever it is told.
_recognised: set[str] = set()


def prefer_native(model: Model) -> Model:
    """The same model through Ollama's own API, if its server is known to be Ollama."""
    if model.endpoint.api == "openai" and model.endpoint.url in _recognised:
        return Model(replace(model.endpoint, api="ollama"), model.name)
    return model


async def recognise(link: Link) -> bool:
    """Whether an OpenAI-style server that showed signs of being Ollama has Ollama's API too."""
    if not await _version(link):
        return False
    _recognised.add(link.endpoint.url)
    return True


async def check_version(link: Link) -> None:
    version = await _version(link)
    if any(version) and version < OLDEST:  # a build from source says 0.0.0
        found, needed = (".".join(map(str, numbers)) for numbers in (version, OLDEST))
        raise ModelError(f"Ollama {found} silently cuts long prompts. Upgrade it to {needed} or newer.")


async def check_vision(link: Link, name: str) -> None:
    """Ollama can answer for a model without vision as if there had been no image."""
    shown = await link.fetch(_route(link.endpoint, "show"), {"model": name})
    if "vision" not in (pick(list, shown, "capabilities") or []):
        raise ImageRefused("Ollama does not list vision among its capabilities.")


async def list_names(link: Link) -> list[str]:
    listing = await link.fetch(_route(link.endpoint, "tags"))
    return [name for entry in pick(list, listing, "models") or [] if (name := pick(str, entry, "name"))]


async def find_window(link: Link, name: str) -> int | None:
    """The window to ask for. A call sends it as `num_ctx`, so it is the window that the call gets."""
    await check_version(link)
    shown = await link.probe(_route(link.endpoint, "show"), {"model": name})
    if shown is None:
        return link.endpoint.window
    architecture = pick(str, shown, "model_info", "general.architecture")
    trained = pick(int, shown, "model_info", f"{architecture}.context_length")
    parameter = re.search(r"^num_ctx\s+(\d{1,9})", pick(str, shown, "parameters") or "", re.MULTILINE)
    own = int(parameter[1]) if parameter else None
    if pick(str, shown, "remote_host") or name.endswith((":cloud", "-cloud")):
        return link.endpoint.window or trained  # a cloud model runs at its maximum, whatever it is told
    window = link.endpoint.window or await _local_window(link, name, own)
    return min(window, trained or window)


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


async def _version(link: Link) -> tuple[int, ...]:
    text = pick(str, await link.probe(_route(link.endpoint, "version")), "version") or ""
    return tuple(map(int, re.findall(r"\d{1,9}", text)[:3]))


def _route(endpoint: Endpoint, name: str) -> str:
    return f"{server_root(endpoint.url)}/api/{name}"
