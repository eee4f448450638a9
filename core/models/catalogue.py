"""Which models an endpoint serves, and how large their windows are."""

from typing import Any
from urllib.parse import quote

from . import local, ollama_server
from .endpoint import Endpoint, Model, ModelInfo, server_root
from .failures import ModelError
from .transport import Link, connect
from .wire import pick

_WINDOW_FIELDS = (
    ("meta", "n_ctx"),  # llama.cpp
    ("max_model_len",),  # vLLM
    ("context_length",),  # OpenRouter
    ("max_input_tokens",),  # Anthropic
    ("context_window",),
    ("max_context_length",),  # Mistral
)


async def list_models(endpoint: Endpoint) -> list[ModelInfo]:
    """Empty for the built-in model, whose files `hub.downloaded` lists."""
    if endpoint.api == "local":
        return []
    async with connect(endpoint) as link:
        if endpoint.api == "ollama":
            await ollama_server.check_version(link)
            return [ModelInfo(link.redact(name)) for name in await ollama_server.list_names(link)]
        listing = await link.fetch(_listing_url(endpoint))
        if not isinstance(listing, dict | list):
            raise ModelError(
                f"{endpoint.name} sent no list of models. Check the URL, or type a model's name."
            )
        return await _describe(link, _entries(listing))


async def find_window(model: Model) -> int | None:
    """The window that a call gets when it is given this number; None if the server does not say."""
    model = ollama_server.prefer_native(model)
    endpoint = model.endpoint
    if endpoint.window and endpoint.api != "ollama":
        return endpoint.window
    async with local.serve(model) if endpoint.api == "local" else connect(endpoint) as link:
        if endpoint.api == "ollama":
            return await ollama_server.find_window(link, model.name)
        entries = _entries(await link.probe(_listing_url(link.endpoint)))
        if "library" in _owners(entries) and await ollama_server.recognise(link):
            return await ollama_server.find_window(link, model.name)
        windows = {info.name: info.window for info in await _describe(link, entries)}
        if len(windows) == 1 and "llamacpp" in _owners(entries):
            return next(iter(windows.values()))  # it answers to any name
        # OpenRouter's routing variants, such as NAME:nitro, are not listed.
        for name in (model.name, model.name.rpartition(":")[0]):
            if name in windows:
                return windows[name]
        if endpoint.api != "anthropic":
            return None
        # The list has only dated names, and this route resolves an alias.
        return _window_of(
            await link.probe(f"{server_root(endpoint.url)}/v1/models/{quote(model.name, safe='')}")
        )


def _listing_url(endpoint: Endpoint) -> str:
    if endpoint.api == "anthropic":
        return f"{server_root(endpoint.url)}/v1/models?limit=1000"
    return f"{endpoint.url.rstrip('/')}/models"


def _entries(listing: Any) -> list[Any]:
    return pick(list, listing, "data") or pick(list, listing) or []


def _owners(entries: list[Any]) -> set[str | None]:
    """Servers give themselves away by the owner that they name for their models."""
    return {pick(str, entry, "owned_by") for entry in entries}


async def _describe(link: Link, entries: list[Any]) -> list[ModelInfo]:
    lm_studio = link.endpoint.name == "lmstudio" or "organization_owner" in _owners(entries)
    loaded = await _lm_studio_windows(link) if lm_studio else {}
    models = []
    for entry in entries:
        if name := pick(str, entry, "id"):
            window = loaded.get(name) if lm_studio else _window_of(entry)
            models.append(ModelInfo(link.redact(name), window or None))
    return models


def _window_of(entry: Any) -> int | None:
    return next(filter(None, (pick(int, entry, *field) for field in _WINDOW_FIELDS)), None)


async def _lm_studio_windows(link: Link) -> dict[str | None, int | None]:
    """Only a loaded model has a window; its trained maximum says nothing about what a call gets."""
    listing = await link.probe(f"{server_root(link.endpoint.url)}/api/v1/models")
    return {
        name: pick(int, instance, "config", "context_length")
        for entry in pick(list, listing, "models") or []
        for instance in pick(list, entry, "loaded_instances") or []
        for name in (pick(str, entry, "key"), pick(str, instance, "id"))
    }
