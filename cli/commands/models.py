"""Commands that connect models."""

import asyncio
import os
import sys

from msgspec.structs import replace

from ...core.base.errors import Problem
from ...core.base.files import MEGABYTE
from ...core.models import hub, local
from ...core.models.call import check_connection
from ...core.models.catalogue import find_window, list_models
from ...core.models.endpoint import (
    PRESETS,
    Endpoint,
    Model,
    as_configured,
    check_url,
    deployment_in,
    public_url,
)
from ...core.usage.spending import check_counter
from .. import output
from ..grammar import Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..output import bar
from ..stdin import require_approval

_PRESETS = {each.endpoint.name: each.endpoint for each in PRESETS}
_NAMES = ", ".join(name for name in _PRESETS if name != "custom")


@command(
    value("target", f"{_NAMES}; a saved endpoint; or an OpenAI-compatible URL", metavar="PRESET_OR_URL"),
    value("--model", "its name; for `local`, a GGUF's path or OWNER/REPO/FILE.gguf", metavar="M"),
    value("--url", "where the server is, if not at the preset's usual address"),
    value("--name", "the name to save the endpoint under"),
    one_of(
        value("--key-env", "the environment variable that holds the key", metavar="VAR"),
        value("--key-file", "a file, private to you, that holds the key", metavar="FILE"),
    ),
    value("--window", "the context window in tokens, if the server does not say", type=int, metavar="N"),
    flag("--yes", "download the built-in model without asking"),
)
def run_connect(run: Invocation, args: Args) -> None:
    if args.window is not None and args.window < 1:
        raise UsageError("--window must be above 0")
    endpoint = _endpoint(run, args)
    name = _model_file(run, args.model, args.yes) if endpoint.api == "local" else args.model
    name = name or deployment_in(args.url or args.target)
    if not name:
        _offer_models(run, endpoint)
        return
    model = Model(endpoint, name)
    verdict, window = asyncio.run(_try(run, model))
    run.connections.choose(model)
    run.connections.remember_window(model, window)
    size = f"a window of {window:,} tokens" if window else "an unknown window (--window sets it)"
    run.report({"model": model.spec, "window": window}, verdict, f"Connected {model.spec}, with {size}.")
    if os.environ.get("TDAG_BASE_URL") or os.environ.get("TDAG_MODEL"):
        output.tell("warning: TDAG_BASE_URL and TDAG_MODEL come first while they are set.")


@command(value("--remove", "forget a saved endpoint", metavar="ENDPOINT"))
def run_models(run: Invocation, args: Args) -> None:
    connections = run.connections
    if args.remove is not None:
        connections.remove(args.remove)
    try:
        model = connections.resolve()
        default, window, headline = model.spec, connections.window(model), f"Default: {model.spec}"
        headline += f" (window {window:,})" if window else " (window unknown)"
    except Problem as problem:
        default, window, headline = None, None, str(problem)
    endpoints = [
        {"name": each.name, "api": each.api, "url": public_url(each.url)}
        for each in connections.endpoints.values()
    ]
    files = list(map(str, hub.downloaded(run.paths)))
    run.report(
        {"default": default, "window": window, "endpoints": endpoints, "downloaded": files},
        headline,
        *output.section("Endpoints", "\n".join(output.table([tuple(each.values()) for each in endpoints]))),
        *output.section("Downloaded", "\n".join(files)),
    )


def _endpoint(run: Invocation, args: Args) -> Endpoint:
    url = args.url
    saved, preset = run.connections.endpoints.get(args.target), _PRESETS.get(args.target.lower())
    if preset and not url and (configured := as_configured(preset)) != preset:
        url = None if saved and saved.url == configured.url else configured.url
    # A saved key belongs to its server, and does not follow the name to another address.
    endpoint = (preset or (saved and Endpoint(saved.name, saved.api))) if url else (saved or preset)
    if endpoint is None:
        # A mistyped preset must not be looked up as a host.
        if ":" not in args.target:
            raise Problem(
                f"That is neither a URL nor a preset. Give a URL with http://, or one of: {_NAMES}."
            )
        endpoint, url = _PRESETS["custom"], args.target
    if endpoint.api != "local":
        endpoint = replace(endpoint, url=check_url(url or endpoint.url, endpoint.api))
    if args.key_env or args.key_file:
        endpoint = replace(endpoint, key_env=args.key_env or "", key_file=args.key_file or "")
    endpoint = replace(endpoint, window=args.window or endpoint.window)
    return replace(endpoint, name=args.name) if args.name else run.connections.named_apart(endpoint)


def _offer_models(run: Invocation, endpoint: Endpoint) -> None:
    models = asyncio.run(list_models(endpoint))
    run.report(
        {"models": [{"name": each.name, "window": each.window} for each in models]},
        *output.table([(each.name, f"window {each.window:,}" if each.window else "") for each in models]),
    )
    found = "Nothing is connected yet" if models else "The server lists no models"
    output.tell(f"{found}. Run this again with --model NAME.")


async def _try(run: Invocation, model: Model) -> tuple[str, int | None]:
    return await check_connection(model, check_counter(run.store)), await find_window(model)


def _model_file(run: Invocation, name: str | None, approved: bool) -> str:
    """The path of the built-in model's GGUF, downloaded if need be."""
    if not local.available():  # before a download, not after it
        raise Problem(
            "The built-in model's runtime is not installed. `thoughtdag doctor` says how to add it."
        )
    if name and (os.path.lexists(name) or name.startswith(("/", ".", "~")) or name.count("/") < 2):
        return str(local.check_file(name))
    file = hub.parse_spec(name) if name else hub.DEFAULT
    if not file.path(run.paths).exists():
        size = f" ({file.size // MEGABYTE:,} MB)" if file.size else ""
        require_approval(f"This downloads {file.spec}{size} from the Hugging Face hub.", approved)
        try:
            asyncio.run(hub.download(file, run.paths, _show_progress))
        finally:
            if output.is_terminal(sys.stderr):
                output.tell("")
    return str(file.path(run.paths))


def _show_progress(done: int, total: int) -> None:
    if output.is_terminal(sys.stderr):
        output.tell(bar(done, total), end="\r")
