"""These dialogs connect a model or pick another. No endpoint is called before the user has picked it."""

import asyncio
import os
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.graph.model import Node
from ...core.models.catalogue import PRESETS, Preset, backend_of, installed_agents, list_models
from ...core.models.endpoint import Endpoint, Model, ModelInfo, public_url
from ...core.models.pins import model_for
from ...core.models.providers.program import Agent
from ..dialogs.pager import confirmed
from ..dialogs.picker import Menu, Picker
from ..page import Page
from ..widgets.cells import Pieces, progress_bar, short
from ..widgets.rows import Row
from .waits import waited_for


async def ensure_model(page: Page, node: Node | None = None) -> bool:
    """Whether there is a model to ask. With none, offer to connect one, but send nothing yet."""
    connections = page.services.connections
    if await page.take_up_model():
        page.say(f"{page.footer.message} Nothing was sent: ask again when you are ready.", "warning")
        return False
    if node and node.model and not node.model_suggested:
        model_for(connections, node)
        return True
    if connections.configured:
        connections.resolve()
        return True
    if await connect(page):
        page.say(f"{page.footer.message} Nothing else was sent: ask again when you are ready.")
    return False


async def connect(page: Page) -> bool:

    from ...services import models

    palette = page.palette
    rows: list[Row[Endpoint | Preset]] = [*_endpoint_rows(page)]
    rows = [Row([("Connected", palette.heading)]), *rows, Row([("New", palette.heading)])] if rows else []
    agents = await asyncio.to_thread(installed_agents)
    # An agent that is installed comes first, since it needs no setting up.
    for preset in sorted(PRESETS, key=lambda each: each.backend not in agents):
        if preset.backend in agents:
            where = "installed; uses its own login"
        elif issubclass(preset.backend, Agent):
            continue
        elif preset.backend.has_address:
            where = public_url(preset.as_configured().url)
        else:
            where = "runs here; needs no key and no server"
        rows.append(Row([(f"{preset.title:28}", palette.text), (where, palette.dim)], preset))
    chosen = await page.ask(Menu("Connect a model", rows, "Nothing is called until you pick it."))
    endpoint = await _set_up(page, chosen) if isinstance(chosen, Preset) else chosen
    if endpoint is None or not (
        name := await _pick_model(page, endpoint, "Choosing one tests it, with a few tokens.")
    ):
        return False
    model = Model(endpoint, name)

    if (tested := await waited_for(page, f"Testing {name}", models.test(page.services, model))) is None:
        return False
    report, window = tested
    if window is None:
        about = (
            "The server does not say. With a number, a request that is too long is refused before it is sent."
        )
        typed = await _line(page, "The model's window in tokens, or nothing", about=about, check=_window)
        window = _window(typed or "")
    await asyncio.to_thread(models.connect, page.services, model, window)
    await page.sync()
    page.say(f"Connected. {report}")
    return True


async def pick_other_model(page: Page, title: str) -> str | None:
    """Return the chosen model's spec. An empty spec means whichever model is connected."""
    if not (endpoints := _endpoint_rows(page)):
        raise Problem(f"No model is connected. {page.key('connect')} connects one.")
    rows: list[Row[Endpoint | str]] = [Row([("Whichever is connected", page.palette.text)], ""), *endpoints]
    chosen = await page.ask(Menu(title, rows))
    if not isinstance(chosen, Endpoint):
        return chosen
    name = await _pick_model(page, chosen)
    return name and Model(chosen, name).spec


def _endpoint_rows(page: Page) -> list[Row[Any]]:
    return [
        Row([(f"{name:28}", page.palette.text), (public_url(endpoint.url), page.palette.dim)], endpoint)
        for name, endpoint in page.services.connections.endpoints.items()
    ]


async def _line(
    page: Page,
    title: str,
    text: str = "",
    about: str = "",
    masked: bool = False,
    check: Callable[[str], object] = str,
) -> str | None:
    from ..dialogs.prompt import Prompt

    return await page.ask(Prompt(title, text, about, masked, check))


def _window(typed: str) -> int | None:
    digits = typed.lower().replace(",", "").replace("_", "").replace(" ", "")
    digits = digits[:-1] + "000" if digits.endswith("k") else digits
    if digits and not (digits.isdecimal() and 0 < len(digits.lstrip("0")) < 10):
        raise Problem("A window is a number of tokens, such as 8192 or 128k.")
    return int(digits) if digits else None


async def _set_up(page: Page, preset: Preset) -> Endpoint | None:
    endpoint, connections = preset.as_configured(), page.services.connections
    if issubclass(preset.backend, Agent):
        about = preset.backend.disclosure()
        if not await confirmed(page, f"Answer through {preset.title}?", about, deed="connect", key="enter"):
            return None
        endpoint = connections.named_apart(endpoint)
        return connections.endpoints.get(endpoint.name, endpoint)
    if not preset.backend.has_address:
        return endpoint
    if not preset.key_env:
        url = await _line(
            page,
            f"{preset.title}: the server's URL",
            endpoint.url,
            check=preset.backend.base_url,
        )
        if url is None:
            return None
        endpoint = replace(endpoint, url=preset.backend.base_url(url))
    endpoint = connections.named_apart(endpoint)
    # Setting a server up again keeps its settings.
    if (saved := connections.endpoints.get(endpoint.name)) and saved.url == endpoint.url:
        endpoint = saved
    if not preset.backend.takes_key:
        return endpoint

    usual = preset.endpoint.key_env
    ways = {
        "usual": usual and f"From ${usual}{'' if usual in os.environ else ', which is not set'}",
        "none": not usual and "It needs no key",
        "paste": "Paste one, to keep in a file that only you can read",
        "variable": "From an environment variable that I name",
    }
    rows = [
        Row([(text, page.palette.text)], way) for way, text in ways.items() if isinstance(text, str) and text
    ]
    way = await page.ask(
        Menu(f"{preset.title}: the key", rows, index=1 if usual and usual not in os.environ else 0)
    )
    if way == "paste":
        key = await _line(page, "The key", masked=True)
        return await asyncio.to_thread(connections.save_key, endpoint, key) if key else None
    if way == "variable":
        name = await _line(page, "The variable's name", about="Its name, not the key.")
        return replace(endpoint, key_env=name.lstrip("$"), key_file="") if name else None
    return replace(endpoint, key_env=usual, key_file="") if way else None


async def _pick_model(page: Page, endpoint: Endpoint, about: str = "") -> str | None:
    from ...core.models.failures import ModelError, Unreachable

    if backend_of(endpoint).runs_files:
        return await _pick_built_in(page, about)
    models: list[ModelInfo] | None
    try:
        models = await waited_for(page, f"Listing the models of {endpoint.name}", list_models(endpoint))
    except Unreachable:
        raise
    except ModelError as error:  # a server may answer questions and still list nothing
        models, about = [], str(error)
    if models is None:
        return None
    palette = page.palette
    rows = [
        Row(
            [(each.name, palette.text)], each.name, [(short(each.window) if each.window else "", palette.dim)]
        )
        for each in models
    ]
    rows.append(Row([("Type a model's name…", palette.muted)], ""))
    name = await page.ask(Picker(f"The models of {endpoint.name}", rows, about))
    return await _line(page, "The model's name") if name == "" else name


async def _pick_built_in(page: Page, about: str) -> str | None:
    from ...core.base.files import path_of
    from ...core.models import hub
    from ...core.models.providers import local
    from ..dialogs.prompt import PathPrompt

    local.require_runtime()
    paths, palette = page.workbench.paths, page.palette
    rows: list[Row[str]] = [Row([(path.name, palette.text)], str(path)) for path in hub.downloaded(paths)]
    if not hub.DEFAULT.path(paths).exists():
        size = [(f"{hub.DEFAULT.size // MEGABYTE:,} MB", palette.dim)]
        rows.append(Row([(f"Download {hub.DEFAULT.title}…", palette.text)], "default", size))
    rows += [
        Row([("A GGUF file on this machine…", palette.text)], "path"),
        Row([("Another GGUF from the Hugging Face hub…", palette.text)], "hub"),
    ]
    chosen = await page.ask(Menu("The built-in model", rows, about))
    if chosen == "path":
        typed = await page.ask(
            PathPrompt("The path of a GGUF file", check=lambda typed: local.check_file(path_of(typed)))
        )
        return typed and str(local.check_file(path_of(typed)))
    if chosen not in ("default", "hub"):
        return chosen
    spec = (
        hub.DEFAULT.spec
        if chosen == "default"
        else await _line(page, "OWNER/REPO/FILE.gguf", check=hub.parse_spec)
    )
    if not spec:
        return None
    file = hub.parse_spec(spec)
    amount = f" ({file.size // MEGABYTE:,} MB)" if file.size else ""
    about = f"This fetches {file.spec}{amount} from the Hugging Face hub."
    if not await confirmed(page, "Download?", about, deed="download", key="enter"):
        return None
    progress = [0, file.size]

    def note(done: int, total: int) -> None:
        progress[:] = done, total

    def bar() -> Pieces:
        done, total = progress
        amounts = f" {done // MEGABYTE:,} of {total // MEGABYTE:,} MB"
        return [*progress_bar(done, total, palette, 30), (amounts, palette.muted)]

    path = await waited_for(page, f"Downloading {file.title}", hub.download(file, paths, note), bar)
    return str(path) if path else None
