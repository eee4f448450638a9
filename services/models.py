"""These connect a model: they make its endpoint, test it, and save it."""

import os
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..core.base.errors import Problem
from ..core.models import hub
from ..core.models.call import check_connection
from ..core.models.catalogue import CUSTOM, PRESETS, backend_class, find_window
from ..core.models.endpoint import Endpoint, Model
from ..core.models.providers import local
from ..core.usage.spending import check_counter
from .home import Services

PRESET_NAMES = ", ".join(each.name for each in PRESETS if each is not CUSTOM)


class Tested(NamedTuple):
    report: str
    window: int | None


def endpoint_named(services: Services, target: str, url: str | None = None) -> Endpoint:
    """`target` is a saved endpoint, a preset or a URL. `url` gives one of the first two another address."""
    saved = services.connections.endpoints.get(target)
    preset = next((each for each in PRESETS if each.name == target.lower()), None)
    if preset and not url and (usual := preset.as_configured().url) != preset.url:
        url = None if saved and saved.url == usual else usual
    if saved and not url:
        return at_address(saved, saved.url)
    if preset:
        return at_address(preset.endpoint, url or preset.url)
    if saved and url:  # a saved key belongs to its server, and does not follow the name to another address
        return at_address(Endpoint(saved.name, saved.api), url)
    if ":" not in target:  # a mistyped preset must not be looked up as a host
        raise Problem(
            f"That is neither a URL nor a preset. Give a URL with http://, or one of: {PRESET_NAMES}."
        )
    return at_address(CUSTOM.endpoint, target)


def at_address(endpoint: Endpoint, typed: str) -> Endpoint:
    return replace(endpoint, url=backend_class(endpoint.api).base_url(typed))


async def test(services: Services, model: Model) -> Tested:
    """It sends the model a real request, which spends a few tokens."""
    return Tested(await check_connection(model, check_counter(services.store)), await find_window(model))


def connect(services: Services, model: Model, window: int | None) -> None:
    services.connections.choose(model)
    services.connections.remember_window(model, window)


def model_file(name: str | None) -> Path | hub.HubFile:
    """It is a file on this machine, or one on the hub that may still have to be downloaded."""
    local.require_runtime()  # before a download, not after it
    if name and (os.path.lexists(name) or name.startswith(("/", ".", "~")) or name.count("/") < 2):
        return local.check_file(name)
    return hub.parse_spec(name) if name else hub.DEFAULT
